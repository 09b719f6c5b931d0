package recording

import (
	"errors"

	"railscope/fabric"
)

// Record is one message from one device. It is valid until the Reader's next call of Next.
type Record struct {
	// Source is gnmic's name for the target, often host:port, or the device's name in a Recorder's file.
	Source string
	// Kind is the source that a Recorder saved, such as gnmi or nvue. It is empty in gnmic's output.
	Kind string
	// Time is when the message was received or, where the file does not say, when the device stamped it.
	Time fabric.Time

	stamp    int64
	prefix   *knownPath
	paths    []*knownPath
	readings []fabric.Reading // of paths, with slots still to fill in
	deletes  []*knownPath
	prunes   []*knownPath
	models   []string
	down     string

	slots slotCaches
}

// Send hands the record to sink as its source did. Slots are remembered by sink, so
// use the same one, of a comparable type such as a pointer, for all records of a source.
func (r *Record) Send(sink fabric.Sink) {
	if len(r.models) > 0 {
		sink.Plan(r.models)
	}
	for _, path := range r.deletes {
		sink.Delete(join(r.prefix, path))
	}
	if len(r.readings) > 0 {
		r.resolve(sink)
		sink.Write(r.stamp, r.readings)
	}
	for _, path := range r.prunes {
		sink.Prune(join(r.prefix, path))
	}
	if r.down != "" {
		sink.Down(errors.New(r.down))
	}
}

func (r *Record) empty() bool {
	return len(r.readings)+len(r.deletes)+len(r.prunes)+len(r.models)+len(r.down) == 0
}

type slotCaches map[fabric.Sink]*slotCache

// slotCache holds a sink's slots for one epoch, by prefix and then path.
type slotCache struct {
	epoch    uint64
	size     int
	byPrefix map[*knownPath]map[*knownPath]fabric.Slot
}

// resolve fills in the slots. A path can itself show the sink what kind of device this
// is and so end the epoch, which voids the slots of the paths before it.
func (r *Record) resolve(sink fabric.Sink) {
	const attempts = 4
	for range attempts {
		epoch, cache := sink.Epoch(), r.slots[sink]
		if cache == nil || cache.epoch != epoch || cache.size > maxPaths {
			cache = &slotCache{epoch: epoch, byPrefix: map[*knownPath]map[*knownPath]fabric.Slot{}}
			r.slots[sink] = cache
		}
		slots := cache.byPrefix[r.prefix]
		if slots == nil {
			slots = make(map[*knownPath]fabric.Slot, len(r.paths))
			cache.byPrefix[r.prefix] = slots
		}
		for i, path := range r.paths {
			slot, ok := slots[path]
			if !ok {
				slot = sink.Resolve(join(r.prefix, path))
				slots[path] = slot
				cache.size++
			}
			r.readings[i].Slot = slot
		}
		if sink.Epoch() == epoch {
			return
		}
	}
}
