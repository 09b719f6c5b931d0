package gnmi

import (
	"errors"
	"math"
	"strconv"

	"railscope/fabric"
)

var (
	textTrue, textFalse = []byte("true"), []byte("false")

	errOpaque = errors.New("a value is neither a scalar, a list of scalars nor JSON")
)

// walkValue takes an encoded TypedValue.
func (d *decoder) walkValue(id nodeID, val []byte) error {
	tag, number, body, rest := nextField(val)
	switch {
	case len(rest) > 0:
		return errUnusual
	case tag == tagUint:
		d.add(id, fabric.Uint, number, nil)
	case tag == tagJSON || tag == tagJSONIETF:
		d.walkJSON(id, body)
	case tag == tagLeafList:
		return d.walkLeafList(id, body)
	default:
		r, err := scalar(tag, number, body)
		if err != nil {
			return d.skipOpaque(err)
		}
		d.add(id, r.Kind, r.Bits, r.Data)
	}
	return nil
}

func (d *decoder) skipOpaque(err error) error {
	if errors.Is(err, errOpaque) {
		d.note.skipped = err
		return nil
	}
	return err
}

func scalar(tag, number uint64, body []byte) (r fabric.Reading, err error) {
	switch tag {
	case tagUint:
		r.Bits = number
	case tagInt:
		r = signed(int64(number))
	case tagString, tagASCII:
		r = fabric.Reading{Kind: fabric.Text, Data: body}
	case tagBytes:
		r = fabric.Reading{Kind: fabric.Binary, Data: body}
	case tagBool:
		r = fabric.Reading{Kind: fabric.Text, Data: textTrue}
		if number == 0 {
			r.Data = textFalse
		}
	case tagDouble:
		r = fabric.Reading{Kind: fabric.Float, Bits: number}
	case tagFloat:
		r = fabric.FloatReading(fabric.NoSlot, widen(math.Float32frombits(uint32(number))))
	case tagDecimal:
		return decimal(body)
	case tagAny, tagProto, tagLeafList, tagJSON, tagJSONIETF:
		err = errOpaque
	default:
		err = errUnusual
	}
	return r, err
}

func signed(n int64) fabric.Reading {
	if n < 0 {
		return fabric.FloatReading(fabric.NoSlot, float64(n))
	}
	return fabric.UintReading(fabric.NoSlot, uint64(n))
}

// widen gives the number that the device meant: 36.66, not 36.659999847.
func widen(x float32) float64 {
	var digits [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], float64(x), 'g', -1, 32)), 64) // it reads all that it writes
	return wide
}

func decimal(b []byte) (fabric.Reading, error) {
	var digits int64
	var precision uint32
	for len(b) > 0 {
		tag, number, _, rest := nextField(b)
		b = rest
		switch tag {
		case tagDigits:
			digits = int64(number)
		case tagPrecision:
			precision = uint32(number)
		default:
			return fabric.Reading{}, errUnusual
		}
	}
	if precision == 0 {
		return signed(digits), nil
	}
	return fabric.FloatReading(fabric.NoSlot, float64(digits)/math.Pow10(int(precision))), nil
}

// walkLeafList takes a list of scalars as one text, joined by commas.
func (d *decoder) walkLeafList(id nodeID, b []byte) error {
	start := len(d.note.text)
	for len(b) > 0 {
		tag, _, element, rest := nextField(b)
		b = rest
		if tag != tagElement {
			return errUnusual
		}
		if len(element) == 0 {
			continue
		}
		tag, number, body, rest := nextField(element)
		if len(rest) > 0 {
			return errUnusual
		}
		r, err := scalar(tag, number, body)
		if err != nil {
			return d.skipOpaque(err)
		}
		d.note.text = append(appendText(d.note.text, r), ',')
	}
	d.addJoined(id, start)
	return nil
}

// addJoined takes the comma-terminated items from start on in the notification's text.
func (d *decoder) addJoined(id nodeID, start int) {
	d.add(id, fabric.Text, 0, d.note.text[start:max(start, len(d.note.text)-1)])
}

func appendText(b []byte, r fabric.Reading) []byte {
	switch r.Kind {
	case fabric.Uint:
		return strconv.AppendUint(b, r.Bits, 10)
	case fabric.Float:
		return strconv.AppendFloat(b, math.Float64frombits(r.Bits), 'g', -1, 64)
	}
	return append(b, r.Data...)
}
