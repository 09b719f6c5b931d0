package sim

import (
	"math"
	"strings"

	"railscope/fabric"
)

// readingList gathers readings that come in the same order each time, so that only the first time looks at their paths.
type readingList struct {
	sink   fabric.Sink
	places []place
	next   int
	// key stands for each $ in a path.
	key string
	// absent says that what is being written is not there at present, and only keeps its place.
	absent bool

	readings []fabric.Reading
	// deletes are the subtrees that were there the last time, and are gone.
	deletes []fabric.Path
}

// place is a reading's or a subtree's place in the order.
type place struct {
	slot fabric.Slot
	// known says that a reading has its slot, or that a subtree was there the last time.
	known bool
}

func (w *readingList) restart() { w.next, w.readings, w.deletes = 0, w.readings[:0], nil }

func (w *readingList) nextPlace() *place {
	if w.next == len(w.places) {
		w.places = append(w.places, place{})
	}
	w.next++
	return &w.places[w.next-1]
}

func (w *readingList) parse(path string) fabric.Path {
	parsed, err := fabric.ParsePath(strings.ReplaceAll(path, "$", w.key))
	if err != nil {
		panic(err) // the paths are this package's own
	}
	return parsed
}

// subtree writes what fill does if it exists, and deletes the path when it has ceased to.
func (w *readingList) subtree(path string, exists bool, fill func()) {
	at, outer := w.nextPlace(), w.absent
	if at.known && !exists && !outer {
		w.deletes = append(w.deletes, w.parse(path))
	}
	w.absent = outer || !exists
	at.known = !w.absent
	fill()
	w.absent = outer
}

func (w *readingList) add(path string, reading fabric.Reading) {
	at := w.nextPlace()
	if w.absent {
		return
	}
	if !at.known {
		at.slot, at.known = w.sink.Resolve(w.parse(path)), true
	}
	reading.Slot = at.slot
	w.readings = append(w.readings, reading)
}

func (w *readingList) count(path string, n float64) {
	w.add(path, fabric.UintReading(fabric.NoSlot, uint64(n)))
}

// count32 is for a counter that wraps at 32 bits.
func (w *readingList) count32(path string, n float64) { w.count(path, float64(uint32(uint64(n)))) }

// countOnceMoved is for a counter that is left out while it is 0.
func (w *readingList) countOnceMoved(path string, n float64) {
	w.subtree(path, n >= 1, func() { w.count(path, n) })
}

func (w *readingList) measure(path string, x float64) {
	w.add(path, fabric.FloatReading(fabric.NoSlot, math.Round(x*1e3)/1e3))
}

func (w *readingList) text(path, text string) { w.add(path, fabric.TextReading(fabric.NoSlot, text)) }
