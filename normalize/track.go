package normalize

import (
	"math"
	"math/bits"
	"slices"

	"railscope/fabric"
)

const (
	// longestRefresh is the longest that a counter is taken to stand still while it really grows.
	longestRefresh = 15 * fabric.Second
	// maxOpen bounds the samples that a flooding device can make a track hold.
	maxOpen = 256
)

// A track is the life of one series. Its samples follow the device's own readings, and stay
// open for a few seconds, so that an increase that shows late can be spread over the time it took.
type track struct {
	series   fabric.Series
	port     *port
	counters []*counter
	// feed is the source that opened the last sample.
	feed *Feed
	// end is where the newest sample ends, and the next begins.
	end  fabric.Time
	open []sample
	// asleep spares an idle queue its samples; awoke says that it has ever had any.
	asleep, awoke bool
	// unsaved says that the saved values are out of date.
	unsaved bool
	// refresh is how often the device really refreshes these counters, where that has shown, and
	// statedRefresh the longest that their rules give.
	refresh, statedRefresh fabric.Time
	// stillFor is how long the bytes stood still before they last grew; briskAt is when they last did not.
	stillFor, briskAt fabric.Time

	restored *restored
	history  *history // nil while the track has never had a sample
}

// A sample holds each counter's raw increase, or the bits of its level, by the counter's position.
type sample struct {
	fabric.Interval
	values    []uint64
	estimated bool
	// shown says that Output.Samples has had this version, and partial that it lacked counters.
	shown, partial bool
	// mayOverflow says that it may hold more than its link could carry.
	mayOverflow bool
}

func (s *sample) value(c *counter) uint64 {
	if int(c.position) < len(s.values) {
		return s.values[c.position]
	}
	return c.blank()
}

func (k *track) cell(s *sample, c *counter) *uint64 {
	for len(s.values) <= int(c.position) {
		s.values = append(s.values, k.counters[len(s.values)].blank())
	}
	s.shown = false
	return &s.values[c.position]
}

// blank is the value of a sample in which the counter was not read.
func (c *counter) blank() uint64 {
	if c.kind == fabric.Increase {
		return 0
	}
	return notAvailable
}

func (k *track) maySleep() bool {
	return k.series.Scope == fabric.ScopeQueue && k.series.Index != k.port.queues.roce && k.series.Index != k.port.queues.cnp
}

// wake starts samples again, at from.
func (k *track) wake(from fabric.Time) { k.asleep, k.end = false, max(k.end, from) }

// sampleAt returns the sample that a reading belongs to, opening one when the reading starts a new round.
// It returns nil when there is none: for a baseline, or an idle queue.
func (k *track) sampleAt(c *counter, t fabric.Time) *sample {
	if k.asleep {
		return nil
	}
	clock := &c.feed.clock
	if k.end == 0 {
		k.end = t
		if k.series.Scope == fabric.ScopeOptic {
			k.end -= clock.interval // levels need no baseline
		}
	}
	// The counters of one series are not all read at the same instant. One that was read just after
	// another keeps joining its sample, and one that had its own keeps that: changing over would bend a rate.
	tolerance := clock.interval / 2
	if c.stamp != 0 && c.stamp == c.through {
		tolerance = clock.interval / 20
	}
	readAgain := t > c.stamp && c.stamp != 0 && c.stamp >= k.end-tolerance && c.through >= k.end
	if t > k.end+tolerance || t > k.end && readAgain {
		k.extend(c.feed, t)
	}
	i := len(k.open) - 1
	for i > 0 && k.open[i-1].End >= t && k.open[i-1].End > c.through {
		i--
	}
	if i < 0 {
		return nil
	}
	return &k.open[i]
}

func (k *track) extend(f *Feed, t fabric.Time) {
	if k.history == nil {
		k.history = &history{storedThrough: k.end}
	}
	k.feed, k.awoke = f, true
	switch clock := &f.clock; {
	case len(k.open) >= maxOpen:
		last := &k.open[len(k.open)-1]
		last.End, last.shown, k.end = t, false, t
	case len(k.open) > 0 && f.device.unswept(clock.received):
		last := &k.open[len(k.open)-1]
		last.End, last.estimated, k.end = t, true, t
	case k.series.Scope == fabric.ScopeOptic:
		k.end = max(k.end, t-slowestPace) // light is not estimated across a gap
		k.push(t, false)
	case t-k.end <= clock.patience():
		k.push(t, false)
	case clock.resumed > k.end:
		k.push(t, true)
	default: // the source went on, and only this series was silent
		k.push(t-clock.pace(), false)
		k.push(t, false)
	}
}

func (k *track) push(end fabric.Time, estimated bool) {
	if len(k.open) == cap(k.open) {
		k.open = append(make([]sample, 0, len(k.open)+max(1, len(k.open)-4)), k.open...) // no spare room at the usual length
	}
	k.open = k.open[:len(k.open)+1]
	s := &k.open[len(k.open)-1]
	*s = sample{Interval: fabric.Interval{Start: k.end, End: end}, estimated: estimated, values: slices.Grow(s.values[:0], len(k.counters))}
	for _, c := range k.counters {
		if c.kind == fabric.Level && c.active && !estimated {
			s.values = append(s.values, c.raw)
		} else {
			s.values = append(s.values, c.blank())
		}
	}
	k.end = end
}

func (k *track) setLevel(s *sample, c *counter, bits uint64) {
	cell := k.cell(s, c)
	if c.kind == fabric.Level || *cell == notAvailable || math.Float64frombits(bits) > math.Float64frombits(*cell) {
		*cell = bits
	}
}

// account gives the increase that a counter showed at t to the samples in which it happened.
func (k *track) account(c *counter, increase uint64, t fabric.Time) {
	if k.restored != nil {
		increase += k.takeRestored()
	}
	from, gap := c.through, false
	_, timed := c.readAt()
	if increase > 0 {
		from, gap = k.began(c, increase, t)
		if k.asleep {
			k.wake(from)
		}
	}
	s := k.sampleAt(c, t)
	if increase > 0 && c.feed.clock.shortened(c.through, t) {
		k.estimateSince(from)
	}
	c.period = uint8(min((t-c.stamp)/fabric.Second, math.MaxUint8))
	c.stamp = t
	if s != nil {
		if !timed || t > s.End {
			t = s.End
		}
		s.shown = s.shown && !s.partial
	}
	if increase > 0 {
		k.spread(c, increase, fabric.Interval{Start: min(from, t-1), End: t}, gap || timed)
		c.total, c.changed = c.total+increase, t
	}
	if c.rule.Refresh != 0 && s != nil {
		k.evenOutBeat(c)
	}
	if !c.inDoubt {
		c.through, c.moving = t, increase > 0
	}
}

// estimateSince marks the open samples after a time, whose increases cannot be dated.
func (k *track) estimateSince(from fabric.Time) {
	for i := len(k.open) - 1; i >= 0 && (i == len(k.open)-1 || k.open[i].End > from); i-- {
		k.open[i].estimated = true
	}
}

// began says when an increase started, and whether it came across a gap.
func (k *track) began(c *counter, increase uint64, t fabric.Time) (from fabric.Time, gap bool) {
	clock := &c.feed.clock
	if silence := t - c.through; silence > clock.patience() {
		switch {
		case clock.resumed > c.through:
			return c.through, true
		case silence <= 3*fabric.Time(c.period)*fabric.Second: // it is polled more slowly than the rest
			return c.through, false
		case (c.feed.repeats && c.moving) || !c.fits(increase, clock.pace()):
			return c.through, true
		}
		return t - clock.pace(), false // the device left out a value that had not changed
	}
	if c.rule.Counter.Spec().Unit == fabric.Bytes {
		k.watchRefresh(c, t)
	}
	if c.changed >= c.through {
		return c.through, false
	}
	// The counter stood still. Either nothing happened, or the device had not refreshed it.
	back := k.refreshOf(c)
	if back > 0 {
		back += clock.pace() / 2
	}
	if !c.fits(increase, max(back, t-c.through)) {
		back = longestRefresh
	}
	return min(c.through, max(c.changed, t-back)), false
}

// spread shares an increase among the open samples that it overlaps, to the last unit. The share of
// time that is already closed becomes estimated rows, if the open samples cannot have held it.
func (k *track) spread(c *counter, increase uint64, over fabric.Interval, gap bool) {
	openFrom := over.End
	if len(k.open) > 0 {
		openFrom = min(max(k.open[0].Start, over.Start), over.End)
	}
	if over.Start < openFrom && (gap || openFrom == over.End || !c.fits(increase, over.End-openFrom)) {
		if early := share(increase, openFrom-over.Start, over.End-over.Start); early > 0 {
			k.owe(fabric.Interval{Start: over.Start, End: openFrom}, c, early)
			increase -= early
		}
	}
	for i := len(k.open) - 1; i >= 0 && increase > 0; i-- {
		s := &k.open[i]
		if s.Start >= over.End {
			continue
		}
		end := min(s.End, over.End)
		part := share(increase, end-max(s.Start, openFrom), end-openFrom)
		*k.cell(s, c) += part
		s.estimated = s.estimated || gap && s.End-s.Start > c.feed.clock.patience()
		increase -= part
	}
	for i := range k.open {
		if s := &k.open[i]; s.End > over.Start && c.mayOverflow(s) {
			s.mayOverflow = true
			k.shiftBack(c, i)
		}
	}
}

// share is amount × part / whole, rounded, without overflow.
func share(amount uint64, part, whole fabric.Time) uint64 {
	if part >= whole {
		return amount
	}
	high, low := bits.Mul64(amount, uint64(part))
	quotient, rest := bits.Div64(high, low, uint64(whole))
	if 2*rest >= uint64(whole) {
		quotient++
	}
	return quotient
}
