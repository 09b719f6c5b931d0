package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"railscope/fabric"
)

var (
	errNotMessage  = errors.New("JSON that is not a gNMI message")
	errEventFormat = errors.New("this is gnmic's event format, which loses the places of list keys; save it with --format json")
	errLayout      = errors.New("the updates are in a layout that railscope does not read")
)

// unreadMember says where a message keeps what may be its values.
func unreadMember(name string) error {
	return fmt.Errorf(`%w: it looks for one value under "values" in each of "updates", and finds %.40q`, errLayout, name)
}

// decoder turns one framed object into a Record, reusing its memory.
type decoder struct {
	table  *pathTable
	json   jsontext.Decoder
	input  bytes.Buffer
	record Record

	message
	// text holds the unquoted strings that message and the readings point into.
	text []byte
}

// message is a record's fields as written. They come in any order, so paths are parsed last.
type message struct {
	source, kind, prefix []byte
	stamp, stampText     int64
	received             int64
	updates              []update
	deletes, prunes      [][]byte
	known                bool
	// tags and values are the members of gnmic's event format.
	tags, values bool
	// unread names an object or array that is no member of a known layout, and layout is the fault of an update.
	unread string
	layout error
}

type update struct {
	path, value []byte
	// form is set by a Recorder for a value that JSON cannot tell from text.
	form []byte
}

func (d *decoder) decode(data []byte) error {
	d.input = *bytes.NewBuffer(data)
	d.json.Reset(&d.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	d.message, d.text = message{updates: d.updates[:0]}, d.text[:0]
	r := &d.record
	*r = Record{Source: r.Source, Kind: r.Kind, Time: r.Time, paths: r.paths[:0], readings: r.readings[:0]}
	err := d.members(d.field)
	if err != nil {
		return fmt.Errorf("the record is damaged: %w", plainError(err))
	}
	switch {
	case d.tags && d.values:
		return errEventFormat
	case !d.known:
		return errNotMessage
	case d.layout != nil:
		return d.layout
	case d.unread != "" && len(d.updates)+len(d.deletes) == 0:
		return unreadMember(d.unread)
	}
	return d.build()
}

func plainError(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		return syntax.Err
	}
	return err
}

func (d *decoder) field(name []byte) (err error) {
	switch string(name) {
	case "source":
		d.source, err = d.string()
	case "source-kind":
		d.kind, err = d.string()
		d.known = true
	case "prefix":
		d.prefix, err = d.string()
	case "timestamp":
		d.stamp, err = d.instant()
	case "time":
		d.stampText, err = d.instant()
	case "recv-timestamp":
		d.received, err = d.instant()
	case "updates":
		d.known, err = true, d.elements(d.update)
	case "deletes":
		d.deletes, err = d.strings()
		d.known = true
	case "prunes":
		d.prunes, err = d.strings()
	case "models":
		var models [][]byte
		models, err = d.strings()
		for _, model := range models {
			d.record.models = append(d.record.models, string(model))
		}
	case "down":
		var cause []byte
		cause, err = d.string()
		d.record.down = string(cause)
	case "sync-response", "subscription-name", "extensions":
		d.known, err = true, d.json.SkipValue()
	case "tags":
		d.tags, err = true, d.json.SkipValue()
	case "values":
		d.values, d.unread = true, "values"
		err = d.json.SkipValue()
	default:
		member := string(name) // peeking may move the bytes of the name
		kind := d.json.PeekKind()
		if kind == '{' || kind == '[' {
			d.unread = member
		}
		err = d.json.SkipValue()
	}
	return err
}

func (d *decoder) update() error {
	var u update
	var unread string
	err := d.members(func(name []byte) (err error) {
		switch string(name) {
		case "Path", "path":
			u.path, err = d.string()
		case "form":
			u.form, err = d.string()
		case "values":
			// Its one member is named for the path less its keys, which says nothing new.
			err = d.members(func(name []byte) error {
				if u.value != nil {
					d.layout = unreadMember(string(name))
				}
				value, err := d.json.ReadValue()
				u.value = d.keep(value)
				return err
			})
		default:
			unread = string(name)
			err = d.json.SkipValue()
		}
		return err
	})
	switch {
	case u.value != nil:
		d.updates = append(d.updates, u)
	case unread != "":
		d.layout = unreadMember(unread)
	}
	return err
}

func (d *decoder) build() (err error) {
	r, recorded := &d.record, len(d.kind) > 0
	if r.Source != string(d.source) || r.Kind != string(d.kind) {
		r.Source, r.Kind = string(d.source), string(d.kind)
	}
	r.stamp = cmp.Or(d.stamp, d.stampText)
	if at := cmp.Or(d.received, r.stamp); at > 0 {
		r.Time = timeOfStamp(at) // else the time of the record before
	}
	r.prefix, err = d.table.parse(d.prefix, recorded)
	if err != nil {
		return err
	}
	r.deletes, err = d.parseAll(d.deletes, recorded)
	if err != nil {
		return err
	}
	r.prunes, err = d.parseAll(d.prunes, recorded)
	if err != nil {
		return err
	}
	for _, u := range d.updates {
		err := d.addUpdate(u, recorded)
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) parseAll(texts [][]byte, recorded bool) (paths []*knownPath, err error) {
	for _, text := range texts {
		path, err := d.table.parse(text, recorded)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// timeOfStamp also reads the seconds, milliseconds and microseconds that some devices send
// against the specification: for any date since 1973 the magnitude tells the unit.
func timeOfStamp(stamp int64) fabric.Time {
	switch {
	case stamp < 1e11:
		return fabric.Time(stamp * 1e3)
	case stamp < 1e14:
		return fabric.Time(stamp)
	case stamp < 1e17:
		return fabric.Time(stamp / 1e3)
	}
	return fabric.Time(stamp / 1e6)
}

// instant reads a number, quoted or not, or RFC 3339 as Unix nanoseconds.
func (d *decoder) instant() (int64, error) {
	value, err := d.json.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return 0, err
	}
	text := bytes.Trim(value, `"`)
	if len(text) > 4 && text[4] == '-' {
		var t time.Time
		err := t.UnmarshalText(text)
		if err != nil || t.Unix() <= 0 {
			return 0, nil // "time" only repeats "timestamp" for people, who may have restyled it
		}
		return t.UnixNano(), nil
	}
	n, err := strconv.ParseInt(string(withoutPointZero(text)), 10, 64)
	if err == nil {
		return n, nil
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err == nil && x >= 0 && x < 1<<63 {
		return int64(x), nil
	}
	return 0, nil
}
