package recording

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// members calls read with each name of an object, to read that member's value.
// The name is valid only until then.
func (d *decoder) members(read func(name []byte) error) error {
	return d.enclosed('{', '}', func() error {
		name, err := d.json.ReadValue()
		if err != nil {
			return err
		}
		return read(name[1 : len(name)-1])
	})
}

func (d *decoder) elements(read func() error) error { return d.enclosed('[', ']', read) }

// enclosed calls read up to the closing bracket. It takes null for empty.
func (d *decoder) enclosed(opening, closing jsontext.Kind, read func() error) error {
	token, err := d.json.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != opening {
		return errors.New("expected " + opening.String() + ", found " + token.Kind().String())
	}
	for d.json.PeekKind() != closing {
		err := read()
		if err != nil {
			return err
		}
	}
	_, err = d.json.ReadToken()
	return err
}

func (d *decoder) string() ([]byte, error) {
	value, err := d.json.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return nil, err
	}
	if value.Kind() != '"' {
		return nil, errors.New("expected a string, found " + value.Kind().String())
	}
	return d.keep(unquote(value)), nil
}

func (d *decoder) strings() (all [][]byte, err error) {
	err = d.elements(func() error {
		text, err := d.string()
		all = append(all, text)
		return err
	})
	return all, err
}

// keep copies data to where it lasts until the next record.
func (d *decoder) keep(data []byte) []byte {
	start := len(d.text)
	d.text = append(d.text, data...)
	return d.text[start:len(d.text):len(d.text)]
}

// unquote takes a JSON string that has been checked.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // fails only on bad UTF-8, which it replaces
	return text
}
