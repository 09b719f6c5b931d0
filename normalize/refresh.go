package normalize

import (
	"math"

	"railscope/fabric"
)

// This file deals with devices that refresh a counter on a clock of their own, whenever they send it.

func (k *track) refreshOf(c *counter) fabric.Time {
	if c.rule.Counter.Spec().Trouble && c.rule.Refresh == 0 {
		return 0 // an error is a single event
	}
	return max(k.refresh, fabric.Span(c.rule.Refresh))
}

// watchRefresh recognises a slow refresh that no profile states: bytes that never grow in two readings
// running, and stand still equally long each time. Bursts of real traffic soon straddle two readings.
func (k *track) watchRefresh(c *counter, t fabric.Time) {
	still, pace := t-c.changed, c.feed.clock.pace()
	switch {
	case c.changed >= c.through:
		k.briskAt, k.refresh, k.stillFor = t, 0, 0
	case t-k.briskAt < fabric.Minute || still > longestRefresh:
		k.refresh, k.stillFor = 0, 0
	default:
		if k.stillFor > 0 && max(still-k.stillFor, k.stillFor-still) <= pace*3/2 {
			k.refresh = max(still, k.stillFor)
		}
		k.stillFor = still
	}
}

// evenOutBeat undoes the spike that steady traffic shows when a device refreshes a counter about as often as it
// sends it: now and then one sample holds two refreshes, and the next one or none.
func (k *track) evenOutBeat(c *counter) {
	n, refresh, pace := len(k.open), fabric.Span(c.rule.Refresh), c.feed.clock.pace()
	if n < 3 || refresh > pace*3/2 || refresh < pace/2 || k.open[0].Start < c.since || c.inDoubt {
		return
	}
	const (
		tolerance = 0.05
		// A handful of events doubles by chance.
		leastSteady = 1000
	)
	before, spike, after := float64(k.open[n-3].value(c)), float64(k.open[n-2].value(c)), float64(k.open[n-1].value(c))
	// A refresh that came after a sample with none is already shared between the two.
	steady := func(x float64) bool { return x >= spike/4*(1-tolerance) && x <= spike/2*(1+tolerance) }
	if spike < leastSteady || !steady(before) || after != 0 && math.Abs(2*after/spike-1) > tolerance {
		return
	}
	first := n - 3
	for first > 0 && steady(float64(k.open[first-1].value(c))) {
		first--
	}
	var total uint64
	for i := first; i < n; i++ {
		total += k.open[i].value(c)
	}
	for i := first; i < n; i++ {
		s := &k.open[i]
		part := share(total, s.End-s.Start, k.open[n-1].End-s.Start)
		*k.cell(s, c), total, s.mayOverflow = part, total-part, true
	}
	if after == 0 {
		c.changed = k.open[n-1].End
	}
}
