package recording

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"

	"railscope/fabric"
)

// The forms that a Recorder names, because JSON has no way to write them.
const (
	formBinary = "binary" // in base64
	formFloat  = "float"  // NaN or an infinity
)

func (d *decoder) addUpdate(u update, recorded bool) error {
	path, err := d.table.parse(u.path, recorded)
	if err != nil {
		return err
	}
	switch first := u.value[0]; {
	case first == 'n':
	case first == '{' || first == '[':
		return d.addTree(path, u.value)
	case first == '"' && len(u.form) > 0:
		reading, err := specialReading(string(u.form), string(unquote(u.value)))
		d.add(path, reading)
		return err
	case recorded:
		d.add(path, scalarReading(u.value))
	default:
		d.add(path, scalarReading(withoutPointZero(u.value)))
	}
	return nil
}

func (d *decoder) add(path *knownPath, reading fabric.Reading) {
	d.record.paths = append(d.record.paths, path)
	d.record.readings = append(d.record.readings, reading)
}

// withoutPointZero keeps a 64-bit integer exact after a tool has written it as a decimal.
func withoutPointZero(number []byte) []byte { return bytes.TrimSuffix(number, []byte(".0")) }

// scalarReading borrows a JSON string, number or boolean.
func scalarReading(value []byte) fabric.Reading {
	if value[0] == '"' {
		return fabric.Reading{Kind: fabric.Text, Data: unquote(value)}
	}
	n, err := strconv.ParseUint(string(value), 10, 64)
	if err == nil {
		return fabric.UintReading(fabric.NoSlot, n)
	}
	x, err := strconv.ParseFloat(string(value), 64)
	if err == nil {
		return fabric.FloatReading(fabric.NoSlot, x)
	}
	return fabric.Reading{Kind: fabric.Text, Data: value}
}

func specialReading(form, text string) (fabric.Reading, error) {
	switch form {
	case formBinary:
		data, err := base64.StdEncoding.DecodeString(text)
		return fabric.Reading{Kind: fabric.Binary, Data: data}, err
	case formFloat:
		x, err := strconv.ParseFloat(text, 64)
		return fabric.FloatReading(fabric.NoSlot, x), err
	}
	return fabric.Reading{}, fmt.Errorf("a value has the unknown form %.20q; a newer railscope may read it", form)
}
