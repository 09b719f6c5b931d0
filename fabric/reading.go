package fabric

import "math"

// Slot stands for a path that a Sink has resolved, so that the path is looked at only once.
type Slot uint32

// NoSlot is a path that means nothing to the Sink.
const NoSlot Slot = 0

// ValueKind is the form in which a device sent a value.
type ValueKind uint8

// The forms. A boolean is the Text "true" or "false", and an integer that is not negative is a Uint.
const (
	Uint ValueKind = iota
	Float
	Text
	Binary
)

// Reading is one raw value, in the device's own unit.
type Reading struct {
	Slot Slot
	Kind ValueKind
	// Bits is a Uint, or the IEEE 754 bits of a Float.
	Bits uint64
	// Data is Text or Binary. It is borrowed for the length of Sink.Write.
	Data []byte
}

// UintReading makes a Reading of a whole number.
func UintReading(slot Slot, n uint64) Reading { return Reading{Slot: slot, Bits: n} }

// FloatReading makes a Reading of a negative or fractional number.
func FloatReading(slot Slot, x float64) Reading {
	return Reading{Slot: slot, Kind: Float, Bits: math.Float64bits(x)}
}

// TextReading makes a Reading of text, which may spell a number with or without a unit.
func TextReading(slot Slot, text string) Reading {
	return Reading{Slot: slot, Kind: Text, Data: []byte(text)}
}
