package gnmi

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"railscope/fabric"
)

// keyNames are the leaves that key the lists of native models, the likeliest first.
var keyNames = []string{
	"name", "interface-id", "queue-name", "cmapName", "peer-address", "neighbor-address",
	"id", "index", "pg-id", "priority", "queue-number", "lane", "lane-number", "lane_number", "upper-boundary",
}

// walkJSON takes a JSON value, a scalar or a whole subtree. One that is damaged gives no readings.
func (d *decoder) walkJSON(id nodeID, data []byte) {
	before := len(d.note.readings)
	s := scanner{data: data}
	d.jsonValue(&s, id, 0)
	s.peek()
	if s.pos < len(data) {
		s.fail(errBadJSON)
	}
	if s.err != nil {
		d.note.readings, d.note.skipped = d.note.readings[:before], s.err
	}
}

func (d *decoder) jsonValue(s *scanner, id nodeID, depth int) {
	switch c := s.peek(); {
	case !opensContainer(c):
		if r, ok := s.scalar(); ok {
			d.add(id, r.Kind, r.Bits, r.Data)
		}
	case depth >= maxJSONDepth:
		s.fail(errDeepJSON)
	case c == '{':
		for more := s.open('}'); more; more = s.more('}') {
			d.jsonChild(s, id, memberStep, s.name(), depth)
		}
	default:
		d.jsonArray(s, id, depth)
	}
}

func (d *decoder) jsonChild(s *scanner, parent nodeID, kind stepKind, text []byte, depth int) {
	id, ok := d.step(parent, kind, text)
	if ok {
		d.jsonValue(s, id, depth+1)
	} else {
		s.fail(d.note.skipped)
	}
}

// jsonArray takes a list of entries, or a list of scalars as one text joined by commas.
func (d *decoder) jsonArray(s *scanner, id nodeID, depth int) {
	if !s.open(']') {
		return
	}
	if opensContainer(s.peek()) {
		for position, more := 0, true; more; position, more = position+1, s.more(']') {
			d.jsonChild(s, id, entryStep, d.entryKeys(*s, position), depth)
		}
		return
	}
	start := len(d.note.text)
	for more := true; more; more = s.more(']') {
		r, ok := s.scalar()
		if !ok {
			r = fabric.Reading{Kind: fabric.Text, Data: textTrue} // [null] is YANG's empty type, which is set
		}
		d.note.text = append(appendText(d.note.text, r), ',')
	}
	d.addJoined(id, start)
}

// scalar reads a scalar other than null. JSON_IETF quotes 64-bit integers, so digits are a number either way.
func (s *scanner) scalar() (r fabric.Reading, ok bool) {
	text, quoted := s.token()
	r.Bits, ok = wholeNumber(text)
	if ok {
		return r, true
	}
	switch {
	case quoted && bytes.IndexByte(text, '\\') >= 0:
		var plain string
		err := json.Unmarshal(s.data[s.pos-len(text)-2:s.pos], &plain)
		if err != nil {
			s.fail(errBadJSON)
		}
		return fabric.TextReading(fabric.NoSlot, plain), true
	case quoted || string(text) == "true" || string(text) == "false":
		return fabric.Reading{Kind: fabric.Text, Data: text}, true
	case string(text) == "null":
		return r, false
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		s.fail(errBadJSON)
	}
	return fabric.FloatReading(fabric.NoSlot, x), true
}

// entryKeys looks ahead in a list entry for its keys, which JSON does not mark. OpenConfig keeps
// all else under state and config, so there every scalar member is a key. In other models it is the
// likeliest of keyNames, else the first scalar, else the entry's position.
func (d *decoder) entryKeys(s scanner, position int) []byte {
	d.keys = d.keys[:0]
	var best []byte
	bestRank, openConfig := len(keyNames)+1, false
	for more := s.peek() == '{' && s.open('}'); more; more = s.more('}') {
		name := s.name()
		local := name[bytes.IndexByte(name, ':')+1:]
		if opensContainer(s.peek()) {
			openConfig = openConfig || string(local) == "state" || string(local) == "config"
			s.skipContainer()
			continue
		}
		value, _ := s.token()
		start := len(d.keys)
		d.keys = appendKey(d.keys, name, value)
		rank := slices.IndexFunc(keyNames, func(key string) bool { return key == string(local) })
		if rank < 0 {
			rank = len(keyNames)
		}
		if rank < bestRank {
			best, bestRank = d.keys[start:], rank
		}
	}
	switch {
	case best == nil:
		var digits [20]byte
		d.keys = appendKey(d.keys, []byte("position"), strconv.AppendInt(digits[:0], int64(position), 10))
		best = d.keys
	case openConfig:
		best = d.keys
	}
	return best[:len(best)-1]
}

// appendKey appends "name":"value" and a comma.
func appendKey(b, name, value []byte) []byte {
	b = append(append(append(b, '"'), name...), `":"`...)
	return append(append(b, value...), `",`...)
}
