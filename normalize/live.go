package normalize

import (
	"math"
	"slices"

	"railscope/fabric"
)

// The gauge window is three buckets and the one being filled.
const buckets = 4

// recent keeps a track's closed samples in a few buckets, for live gauges.
type recent struct {
	number    [buckets]int64
	seconds   [buckets]float32
	pausePeak [buckets][2]float32
	// columns has only the counters that have been other than zero.
	columns []recentColumn
}

type recentColumn struct {
	counter fabric.Counter
	buckets [buckets]float32
}

func (r *recent) column(c fabric.Counter) *recentColumn {
	for i := range r.columns {
		if r.columns[i].counter == c {
			return &r.columns[i]
		}
	}
	r.columns = append(slices.Clip(r.columns), recentColumn{counter: c})
	return &r.columns[len(r.columns)-1]
}

func (n *Normalizer) bucketWidth() fabric.Time {
	return max(1, fabric.Span(n.config.GaugeWindow)/(buckets-1))
}

func (r *recent) add(tr *track, over fabric.Interval, v *fabric.Values, width fabric.Time) {
	if tr.series.Scope == fabric.ScopeOptic {
		return
	}
	number := int64(over.End / width)
	b := int(uint64(number) % buckets)
	if r.number[b] != number {
		r.number[b], r.seconds[b], r.pausePeak[b] = number, 0, [2]float32{}
		for i := range r.columns {
			r.columns[i].buckets[b] = 0
		}
	}
	r.seconds[b] += float32(over.Seconds())
	for _, c := range tr.series.Scope.Counters() {
		switch x := float32(v.OrZero(c)); {
		case x == 0:
		case c.Spec().Kind == fabric.Increase:
			r.column(c).buckets[b] += x
		case c.Spec().Kind == fabric.Peak:
			peak := &r.column(c).buckets[b]
			*peak = max(*peak, x)
		}
	}
	if tr.series.Scope == fabric.ScopeQueue {
		for d, share := range tr.pausedShares(v, over.Seconds()) {
			r.pausePeak[b][d] = max(r.pausePeak[b][d], float32(share))
		}
	}
}

// VisitOwn calls visit with the present state of each device's series. It holds that device's lock
// meanwhile, and uses the slice again, so visit must copy what it needs and return. What a lost source
// reported is left out, and so is a queue that has never carried anything.
func (n *Normalizer) VisitOwn(now fabric.Time, visit func(device []fabric.Live)) {
	n.visitOwn(now, true, visit)
}

// VisitTotals is VisitLive for a caller that needs only totals and levels. It takes a third of the time.
func (n *Normalizer) VisitTotals(now fabric.Time, visit func(device []fabric.Live)) {
	n.visitOwn(now, false, visit)
	if n.peers != nil {
		n.peers.VisitLive(visit)
	}
}

func (n *Normalizer) visitOwn(now fabric.Time, withRecent bool, visit func(device []fabric.Live)) {
	var live []fabric.Live
	for _, d := range n.allDevices() {
		d.mu.Lock()
		live = live[:0]
		for _, k := range d.tracks {
			if k.asleep && !k.awoke {
				continue
			}
			live = append(live, fabric.Live{Series: &k.series})
			if state := &live[len(live)-1]; !k.totals(now, &state.Totals) {
				live = live[:len(live)-1]
			} else if withRecent {
				k.addRates(&state.Totals, math.Inf(1)) // an idle port's peaks are zero
				k.addRecent(now, n.bucketWidth(), state)
			}
		}
		if len(live) > 0 {
			visit(live)
		}
		d.mu.Unlock()
	}
}

func (tr *track) totals(now fabric.Time, totals *fabric.Values) bool {
	var feed *Feed
	var up bool
	for _, c := range tr.counters {
		if c.feed != feed {
			feed, up = c.feed, c.feed.up(now)
		}
		switch {
		case !up || !c.active || c.unbound || c.since == 0:
		case c.kind == fabric.Increase:
			totals.Merge(c.rule.Counter, c.rule.InBaseUnits(float64(c.total)))
		default:
			c.mergeLevel(totals, math.Float64frombits(c.raw))
		}
	}
	return !totals.Empty()
}

func (tr *track) addRecent(now, width fabric.Time, state *fabric.Live) {
	if tr.buffer == nil || tr.series.Scope == fabric.ScopeOptic {
		return
	}
	columns, r := tr.series.Scope.Counters(), &tr.buffer.recent
	add := func(c fabric.Counter, x float64) {
		switch kind := c.Spec().Kind; {
		case kind == fabric.Increase && state.Totals.Has(c):
			state.Recent.Merge(c, x)
		case kind == fabric.Peak && state.Totals.Has(c):
			state.Totals.Merge(c, x)
		}
	}
	for b := range buckets {
		if r.number[b] <= int64(now/width)-buckets {
			continue
		}
		state.RecentSeconds += float64(r.seconds[b])
		for _, column := range r.columns {
			add(column.counter, float64(column.buckets[b]))
		}
		state.PausePeak = [2]float64{max(state.PausePeak[0], float64(r.pausePeak[b][0])), max(state.PausePeak[1], float64(r.pausePeak[b][1]))}
	}
	var v fabric.Values
	for i := range tr.open {
		s := &tr.open[i]
		if s.estimated {
			continue
		}
		tr.values(s, true, &v)
		tr.addRates(&v, s.Seconds())
		state.RecentSeconds += s.Seconds()
		for _, c := range columns {
			add(c, v.OrZero(c))
		}
		if tr.series.Scope == fabric.ScopeQueue {
			shares := tr.pausedShares(&v, s.Seconds())
			state.PausePeak = [2]float64{max(state.PausePeak[0], shares[0]), max(state.PausePeak[1], shares[1])}
		}
	}
	if state.RecentSeconds == 0 && tr.asleep {
		state.RecentSeconds = ((buckets - 1) * width).Seconds()
	}
	if state.RecentSeconds > 0 {
		for _, c := range columns {
			add(c, 0)
		}
	}
}
