package normalize

import (
	"math"

	"railscope/fabric"
)

// This file deals with devices that refresh a counter on a clock of their own, whenever they send it.

func (tr *track) refreshOf(c *counter) fabric.Time {
	if c.rule.Counter.Spec().Trouble && c.rule.Refresh == 0 {
		return 0 // an error is a single event
	}
	return max(tr.refresh, fabric.Span(c.rule.Refresh))
}

// watchRefresh recognises a slow refresh that no profile states: bytes that stand still equally long each time,
// and then grow by more than the link could have carried since the last reading. Bursts of real traffic cannot do that.
func (tr *track) watchRefresh(c *counter, increase uint64, t fabric.Time) {
	still, pace := t-c.changed, c.feed.clock.pace()
	switch {
	case c.changed >= c.through:
		tr.lastGrewAt, tr.refresh, tr.stillFor = t, 0, 0
	case t-tr.lastGrewAt < fabric.Minute || still > longestRefresh:
		tr.refresh, tr.stillFor = 0, 0
	case tr.refresh == 0 && c.fits(increase, t-c.through+pace/2):
		tr.stillFor = 0
	default:
		if tr.stillFor > 0 && max(still-tr.stillFor, tr.stillFor-still) <= pace*3/2 {
			tr.refresh = max(still, tr.stillFor)
		}
		tr.stillFor = still
	}
}

// evenOutBeat undoes the spike that steady traffic shows when a device refreshes a counter about as often as it
// sends it: now and then one sample holds two refreshes, and the next one or none.
func (tr *track) evenOutBeat(c *counter) {
	n, refresh, pace := len(tr.open), fabric.Span(c.rule.Refresh), c.feed.clock.pace()
	if n < 3 || refresh > pace*3/2 || refresh < pace/2 || tr.open[0].Start < c.since || c.inDoubt {
		return
	}
	const (
		tolerance = 0.05
		// A handful of events doubles by chance.
		leastSteady = 1000
	)
	before, spike, after := float64(tr.open[n-3].value(c)), float64(tr.open[n-2].value(c)), float64(tr.open[n-1].value(c))
	// A refresh that came after a sample with none is already shared between the two.
	steady := func(x float64) bool { return x >= spike/4*(1-tolerance) && x <= spike/2*(1+tolerance) }
	uneven := after != 0 && math.Abs(2*after/spike-1) > tolerance
	if spike < leastSteady || !steady(before) || uneven {
		return
	}
	first := n - 3
	for first > 0 && steady(float64(tr.open[first-1].value(c))) {
		first--
	}
	var total uint64
	for i := first; i < n; i++ {
		total += tr.open[i].value(c)
	}
	for i := first; i < n; i++ {
		s := &tr.open[i]
		part := share(total, s.End-s.Start, tr.open[n-1].End-s.Start)
		*tr.cell(s, c), total, s.mayOverflow = part, total-part, true
	}
	if after == 0 {
		c.changed = tr.open[n-1].End
	}
}
