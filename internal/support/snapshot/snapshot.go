// Package snapshot hands whole readings of a host to a fabric.Sink. It resolves each path
// once, and deletes the leaves that a reading no longer has.
package snapshot

import (
	"math"
	"strconv"
	"time"

	"railscope/fabric"
)

// Leaf is a path that is cheap to make and to compare.
type Leaf struct {
	pattern string
	keys    [3]string
}

// At names the leaf at pattern, such as /nics/nic[name=*]/state/mtu, with keys for its stars in order.
// The keys may hold any text.
func At(pattern string, keys ...string) Leaf {
	l := Leaf{pattern: pattern}
	copy(l.keys[:], keys)
	return l
}

// Path spells the leaf out. It is empty if the pattern is no path.
func (l Leaf) Path() fabric.Path {
	path, _ := fabric.ParsePath(l.pattern)
	keys := l.keys[:]
	for _, e := range path {
		for i := range e.Keys {
			if e.Keys[i].Value == "*" {
				e.Keys[i].Value, keys = keys[0], keys[1:]
			}
		}
	}
	return path
}

// Values is one reading. The zero value is empty.
type Values struct {
	leaves   []Leaf
	readings []fabric.Reading
	kept     []Leaf
}

// Len counts the values.
func (v *Values) Len() int { return len(v.leaves) }

// Reset empties v and keeps its memory.
func (v *Values) Reset() { v.leaves, v.readings, v.kept = v.leaves[:0], v.readings[:0], v.kept[:0] }

// Keep says that a leaf is still there, though it was not read this time.
func (v *Values) Keep(l Leaf) { v.kept = append(v.kept, l) }

func (v *Values) add(l Leaf, r fabric.Reading) {
	v.leaves, v.readings = append(v.leaves, l), append(v.readings, r)
}

// Uint adds a whole number.
func (v *Values) Uint(l Leaf, n uint64) { v.add(l, fabric.UintReading(fabric.NoSlot, n)) }

// Float adds a measure, to four decimal places.
func (v *Values) Float(l Leaf, x float64) {
	v.add(l, fabric.FloatReading(fabric.NoSlot, math.Round(x*1e4)/1e4))
}

// Text adds text, unless it is empty.
func (v *Values) Text(l Leaf, text string) {
	if text != "" {
		v.add(l, fabric.TextReading(fabric.NoSlot, text))
	}
}

// Digits adds the whole number that text spells, if it spells one.
func (v *Values) Digits(l Leaf, text string) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err == nil {
		v.Uint(l, n)
	}
}

// Writer writes one part of a host, reading after reading. It is not safe for concurrent use.
type Writer struct {
	sink  fabric.Sink
	epoch uint64
	round uint64
	known map[Leaf]*entry
	batch []fabric.Reading
	// kept counts the known leaves that the last Write had without a value.
	kept int
}

type entry struct {
	slot  fabric.Slot
	epoch uint64
	round uint64
}

// NewWriter returns a Writer to sink.
func NewWriter(sink fabric.Sink) *Writer { return &Writer{sink: sink, known: map[Leaf]*entry{}} }

// Write passes on values that were read at one time, which is zero if unknown.
// Of several values of one leaf, the first holds.
func (w *Writer) Write(at time.Time, v *Values) {
	var stamp int64
	if !at.IsZero() {
		stamp = at.UnixNano()
	}
	// A path or a value can make the sink choose a profile, which voids the slots so far.
	for range 4 {
		w.epoch = w.sink.Epoch()
		w.resolve(v)
		if len(w.batch) > 0 && w.sink.Epoch() == w.epoch {
			w.sink.Write(stamp, w.batch)
		}
		if w.sink.Epoch() == w.epoch {
			return
		}
	}
}

func (w *Writer) resolve(v *Values) {
	w.round++
	w.batch = w.batch[:0]
	for i, l := range v.leaves {
		e := w.known[l]
		if e == nil || e.epoch != w.epoch {
			e = &entry{slot: w.sink.Resolve(l.Path()), epoch: w.epoch}
			w.known[l] = e
		}
		if e.round != w.round {
			e.round = w.round
			r := v.readings[i]
			r.Slot = e.slot
			w.batch = append(w.batch, r)
		}
	}
	w.kept = 0
	for _, l := range v.kept {
		e := w.known[l]
		if e != nil && e.round != w.round {
			e.round = w.round
			w.kept++
		}
	}
}

// Sweep deletes the leaves that the last Write did not have.
func (w *Writer) Sweep() {
	if len(w.known) == len(w.batch)+w.kept {
		return
	}
	for l, e := range w.known {
		if e.round != w.round {
			w.sink.Delete(l.Path())
			delete(w.known, l)
		}
	}
}

// Clear deletes every leaf that was written.
func (w *Writer) Clear() {
	w.resolve(new(Values))
	w.Sweep()
}
