package normalize

import (
	"errors"
	"math"
	"strconv"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// A counter is one path of one source, feeding one column of a track.
// The large fabric has two million, so the fields are packed.
type counter struct {
	*mapping
	track *track

	// raw is the last accepted total, or the bits of a level.
	raw uint64
	// total is every increase so far, in the device's unit.
	total uint64
	// stamp is the placed time of the last reading, and through the end of the last sample that it is accounted in.
	stamp, through fabric.Time
	// since is the time of the baseline, and changed when the total last grew.
	since, changed fabric.Time

	slot fabric.Slot
	// period is the seconds between the last two readings.
	period   uint8
	position uint8
	kind     fabric.Kind
	// active marks the counter that speaks for its column and part.
	active, unbound, inDoubt bool
	// moving says that the total grew in the last reading.
	moving bool
	// linkDown is the state of the link as a count of transitions implies it.
	linkDown bool
}

// doubted is a total that fell or leapt, held until the next reading shows what it meant.
func (c *counter) doubted() uint64 { return c.feed.device.doubts[c] }

const maxCountersInTrack = math.MaxUint8

// bind finds or adds the counter of a rule and part.
func (tr *track) bind(f *Feed, rule *profile.Rule, partName string) fabric.Slot {
	tr.statedRefresh = max(tr.statedRefresh, fabric.Span(rule.Refresh))
	m := f.mapping(rule, partName)
	for _, c := range tr.counters {
		if c.origin == m.origin && (c.feed == f || c.feed.closed) {
			if c.feed != f {
				f.counters++
			}
			c.mapping, c.unbound = m, false
			return c.slot
		}
	}
	if len(tr.counters) == maxCountersInTrack || f.full() {
		return fabric.NoSlot
	}
	c := f.device.counters.add()
	c.mapping, c.track, c.position, c.kind = m, tr, uint8(len(tr.counters)), rule.Counter.Spec().Kind
	f.counters, tr.counters = f.counters+1, append(tr.counters, c)
	return c.slot
}

// rivals reports whether two counters would count the same thing twice.
func (c *counter) rivals(o *counter) bool {
	wholeAgainstPart := (c.part == 0 || o.part == 0) && c.rule.Fallback != o.rule.Fallback
	return c.rule.Counter == o.rule.Counter && (c.feed != o.feed || c.part == o.part || wholeAgainstPart)
}

// outranks reports whether c should speak in place of the active counter o. A better source keeps
// its counters while it is down, since it will account for that time when it returns.
func (c *counter) outranks(o *counter) bool {
	switch {
	case o.feed.closed || o.unbound && c.feed == o.feed:
		return true
	case c.feed != o.feed:
		return c.feed.rank < o.feed.rank
	}
	// A path that has gone silent may have moved in an upgrade.
	silent := c.feed.repeats && c.feed.clock.latest-max(o.stamp, c.feed.clock.resumed) > slowestPace+c.feed.clock.gapThreshold()
	return c.rule.Fallback < o.rule.Fallback || silent
}

// selectSource makes c speak for its column if it should.
func (c *counter) selectSource() bool {
	k := c.track
	if !c.rule.Applies(c.feed.device.factOf(k.port)) || k.awaitsOther(c) {
		return false
	}
	for _, o := range k.counters {
		if o.active && c.rivals(o) && !c.outranks(o) {
			return false
		}
	}
	for _, o := range k.counters {
		if o.active && c.rivals(o) {
			o.active = false
		}
	}
	c.active, c.since, c.inDoubt = true, 0, false
	return true
}

var (
	errOutOfOrder = errors.New("the reading is older than one already taken")
	errImpossible = errors.New("the value is physically impossible")
)

func (c *counter) read(reading *fabric.Reading) error {
	if c.unbound {
		return nil
	}
	if c.kind != fabric.Increase {
		return c.readLevel(reading)
	}
	raw := reading.Bits
	if reading.Kind != fabric.Uint {
		var err error
		raw, err = c.rule.Count(reading)
		if err != nil {
			return err
		}
	}
	lacksSpeed := c.rule.ByteTimes && c.track.port.speed == 0
	if raw == notAvailable || lacksSpeed || !c.active && !c.selectSource() {
		return nil
	}
	return c.readTotal(raw)
}

func (c *counter) readLevel(reading *fabric.Reading) error {
	level, err := c.rule.Level(reading)
	if err != nil {
		return err
	}
	repeated := c.since != 0 && math.Float64bits(level) == c.raw
	if !repeated && !possibleLevel(c.rule.Counter, level) {
		return errImpossible
	}
	if !c.active && !c.selectSource() {
		return nil
	}
	k, clock := c.track, &c.feed.clock
	// A stamp long past is that of the last change; one just past is a reading that was overtaken.
	if clock.at < c.stamp && c.stamp-clock.at < clock.gapThreshold() && c.since != 0 && clock.received-clock.anchored > maxAhead {
		return errOutOfOrder
	}
	bits, t := math.Float64bits(level), clock.at
	if clock.latest-t > clock.gapThreshold() {
		t = clock.latest
	}
	first, changed := c.since == 0, bits != c.raw
	if first {
		c.since = t
	}
	if first || changed {
		c.noteLevel(level, t)
	}
	fresh := !c.rule.Sticky || changed && !first
	if k.asleep && fresh && level != 0 {
		k.wake(c.through)
	}
	s := k.sampleAt(c, t)
	c.raw, c.stamp, c.through = bits, t, t
	if s != nil {
		c.through = s.End
		if fresh {
			k.setLevel(s, c, bits)
		}
	} else if !k.asleep {
		c.through = k.end
	}
	return nil
}

// noteLevel keeps what the arithmetic needs to know of the port.
func (c *counter) noteLevel(level float64, t fabric.Time) {
	switch p := c.track.port; c.rule.Counter {
	case fabric.PortUp:
		p.down, p.stateSince = level == 0, t
	case fabric.PortSpeed:
		if level > 0 {
			p.setSpeed(level, t-c.feed.clock.interval/2) // its sample may end a little earlier
			c.feed.device.setFact(p.entry(fabric.LinkSpeed, ""), strconv.FormatFloat(level, 'f', -1, 64), t)
		}
	}
}
