package normalize

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

// A history is what a track has closed but not yet yielded, and what live gauges need of the past.
type history struct {
	// row gathers quiet samples; it is empty while its End is 0.
	row  sample
	peak [2]float64
	// owed is estimated time that waits to be cut into rows.
	owed          []sample
	storedThrough fabric.Time
	// activeAt is the end of the last sample in which anything happened.
	activeAt fabric.Time
	// up and speed are those of the last closed sample, to notice a change.
	up, speed float64
	hasLink   bool
	recent    recent
}

// known reports whether a closed sample's zero for a counter means that nothing happened.
func (c *counter) known(s *sample) bool {
	if !c.active || c.since == 0 || c.since >= s.End-(s.End-s.Start)/2 {
		return false
	}
	return c.through >= s.End || !c.inDoubt && !c.unbound && c.feed.err == nil && s.End-c.feed.clock.latest <= c.feed.clock.patience()
}

// awaited reports whether a counter's value for an open sample is probably still to come.
func (k *track) awaited(c *counter, s *sample) bool {
	if c.through < s.End {
		return c.inDoubt || s.End-c.through <= 2*(s.End-s.Start)+c.feed.clock.pace()
	}
	return c.changed < s.End && c.total > 0 && c.through-c.changed < k.refreshOf(c)
}

// settle marks what a closing sample does not know.
func (k *track) settle(s *sample) {
	shown := s.shown
	for _, c := range k.counters {
		if cell := k.cell(s, c); c.kind == fabric.Increase && *cell == 0 && !c.known(s) {
			*cell = notAvailable
		}
	}
	s.shown = shown
}

// values converts a sample to base units. For an open one it leaves out what is not known yet, or cannot be true.
func (k *track) values(s *sample, open bool, out *fabric.Values) (partial bool) {
	*out = fabric.Values{}
	for _, c := range k.counters {
		v := s.value(c)
		if open && s.mayOverflow {
			excess, slight := c.excess(s)
			if !slight {
				continue
			}
			v -= excess
		}
		switch {
		case v == notAvailable:
		case c.kind != fabric.Increase:
			c.mergeLevel(out, math.Float64frombits(v))
		case v == 0 && open && !c.known(s):
			partial = partial || c.active
		case open && k.awaitsReadTime(c, s), v == 0 && open && k.awaited(c, s):
			partial = true
		case c.rule.Scale == 1:
			out.Merge(c.rule.Counter, float64(v))
		default:
			out.Merge(c.rule.Counter, c.rule.InBaseUnits(float64(v)))
		}
	}
	return partial
}

// mergeLevel lets the highest part of a level stand for the whole, as the worst lane does for its link.
func (c *counter) mergeLevel(out *fabric.Values, level float64) {
	if other, ok := out.Get(c.rule.Counter); ok && c.part != 0 {
		level = max(level, other)
	}
	out.Merge(c.rule.Counter, level)
}

// troubled reports whether a sample must keep a row of its own.
func (k *track) troubled(v *fabric.Values, seconds float64) bool {
	h, scope := k.history, k.series.Scope
	lossy := scope == fabric.ScopeQueue && k.series.Index != k.port.queues.roce
	trouble := false
	for _, c := range scope.Counters() {
		if v.OrZero(c) > 0 && c.Spec().Trouble && (!lossy || c == fabric.QueueWatchdogEvents || c == fabric.QueueWatchdogDrops) {
			trouble = true
		}
	}
	switch scope {
	case fabric.ScopeQueue:
		shares := k.pausedShares(v, seconds)
		return trouble || max(shares[fabric.Rx], shares[fabric.Tx]) > fabric.TroubleShare
	case fabric.ScopePort:
		linkPaused := max(v.OrZero(fabric.PortLinkPauseRxSeconds), v.OrZero(fabric.PortLinkPauseTxSeconds))
		trouble = trouble || linkPaused > fabric.TroubleShare*seconds
		if v.Has(fabric.PortUp) || v.Has(fabric.PortSpeed) {
			up, speed := v.OrZero(fabric.PortUp), v.OrZero(fabric.PortSpeed)
			trouble = trouble || h.hasLink && (up != h.up || speed != h.speed)
			h.up, h.speed, h.hasLink = up, speed, true
		}
	}
	return trouble
}

func (k *track) pausedShares(v *fabric.Values, seconds float64) (shares [2]float64) {
	for _, d := range [...]fabric.Direction{fabric.Rx, fabric.Tx} {
		shares[d], _ = fabric.PausedShare(v, d, seconds, k.port.speed)
	}
	return shares
}

// addRates gives a port's sample its rates as peaks.
func (k *track) addRates(v *fabric.Values, seconds float64) {
	if k.series.Scope != fabric.ScopePort {
		return
	}
	for d := range fabric.Counter(2) {
		if bytes, ok := v.Get(fabric.PortRxBytes + d); ok {
			fastest := cmp.Or(max(k.port.speed, k.port.formerSpeed), fastestLink) // rounding must not pass it
			v.Set(fabric.PortRxPeak+d, min(math.Round(bytes*8/seconds), fastest))
		}
	}
}

func (k *track) idle(s *sample) bool {
	return !slices.ContainsFunc(s.values, func(v uint64) bool { return v != 0 && v != notAvailable })
}

// gather adds a closed sample to the track's rows. Rows end at whole minutes and where a job starts or ends.
func (w *sweeper) gather(k *track, s *sample, v *fabric.Values) {
	h := k.history
	alone := k.troubled(v, s.Seconds()) || w.n.config.Resolution == Full && k.series.Scope != fabric.ScopeOptic
	if h.row.End != 0 && (alone || h.row.End != s.Start) {
		w.finishRow(k)
	}
	for s.Start < s.End {
		from := s.Start
		if h.row.End != 0 {
			from = h.row.Start
		}
		cut := k.port.nextCut(from, fabric.Minute)
		// A job that became known late has its boundary inside what is already merged.
		if cut > s.Start {
			k.move(s, &h.row, min(cut, s.End))
			h.peak = [2]float64{max(h.peak[0], v.OrZero(fabric.PortRxPeak)), max(h.peak[1], v.OrZero(fabric.PortTxPeak))}
		}
		if alone || h.row.End >= cut {
			w.finishRow(k)
		}
	}
}

// move takes the time up to end, with its share of each increase, from s into row.
func (k *track) move(s, row *sample, end fabric.Time) {
	if row.End == 0 {
		row.Start, row.values = s.Start, row.values[:0]
	}
	for i, v := range s.values {
		if i == len(row.values) {
			row.values = append(row.values, notAvailable)
		}
		switch old := row.values[i]; {
		case v == notAvailable:
		case k.counters[i].kind == fabric.Increase:
			part := share(v, end-s.Start, s.End-s.Start)
			s.values[i] -= part
			if old != notAvailable {
				part += old
			}
			row.values[i] = part
		case k.counters[i].kind == fabric.Level || old == notAvailable || math.Float64frombits(v) > math.Float64frombits(old):
			row.values[i] = v
		}
	}
	s.Start, row.End = end, end
}

func (w *sweeper) finishRow(k *track) {
	h := k.history
	if h.row.End == 0 {
		return
	}
	row := w.yield(k, &h.row)
	if row != nil && k.series.Scope == fabric.ScopePort {
		for d, peak := range h.peak {
			if row.Values.Has(fabric.PortRxBytes + fabric.Counter(d)) {
				row.Values.Set(fabric.PortRxPeak+fabric.Counter(d), peak)
			}
		}
	}
	h.row.End, h.peak = 0, [2]float64{}
}

// yield adds a row to the batch, unless it is that of an idle queue or holds nothing.
func (w *sweeper) yield(k *track, s *sample) *fabric.Row {
	k.history.storedThrough = max(k.history.storedThrough, s.End)
	if k.series.Scope == fabric.ScopeQueue && k.idle(s) || s.estimated && w.stored(k, s) {
		return nil
	}
	row := fabric.Row{Series: &k.series, Interval: s.Interval, Estimated: s.estimated}
	k.values(s, false, &row.Values)
	if row.Values.Empty() {
		return nil
	}
	k.unsaved, w.out.Batch.Rows = true, append(w.out.Batch.Rows, row)
	return &w.out.Batch.Rows[len(w.out.Batch.Rows)-1]
}

// owe notes an increase of one counter over time that is already closed.
func (k *track) owe(over fabric.Interval, c *counter, increase uint64) {
	if k.history == nil {
		k.history = &history{storedThrough: k.end}
	}
	h := k.history
	over = c.longEnough(over, increase)
	if len(h.owed) == 0 || h.owed[len(h.owed)-1].Interval != over {
		h.owed = append(h.owed, sample{Interval: over, estimated: true})
	}
	last := &h.owed[len(h.owed)-1]
	for len(last.values) < len(k.counters) {
		last.values = append(last.values, notAvailable)
	}
	if last.values[c.position] != notAvailable {
		increase += last.values[c.position]
	}
	last.values[c.position] = increase
}

const (
	// estimatedRowsASweep keeps a long outage of a large fabric from filling the memory at once.
	estimatedRowsASweep = 50_000
	// longestByMinute is the longest gap that gets a row a minute; the time before that gets one an hour.
	longestByMinute = 24 * fabric.Hour
)

// repay cuts estimated time into rows, as far as this sweep has room.
func (w *sweeper) repay(k *track) {
	h := k.history
	for len(h.owed) > 0 {
		if w.estimatedRows >= estimatedRowsASweep {
			w.out.More = true
			return
		}
		s, step := &h.owed[0], fabric.Minute
		if s.End-s.Start > longestByMinute {
			step = fabric.Hour
		}
		w.piece.End, w.piece.estimated = 0, true
		k.move(s, &w.piece, min(k.port.nextCut(s.Start, step), s.End))
		w.yield(k, &w.piece)
		w.estimatedRows++
		if s.Start == s.End {
			h.owed = h.owed[1:]
		}
	}
	h.owed = nil
}
