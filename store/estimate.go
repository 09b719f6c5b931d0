package store

import (
	"context"
	"math"
	"slices"

	"railscope/fabric"
)

// cableGap is one host's cable during a part of a minute that has no job samples.
type cableGap struct {
	host portKey
	lane
	gap fabric.Interval
}

// endTotals is what one end of a cable counted in a gap, by scope.
type endTotals struct {
	values [fabric.ScopeRDMA + 1]fabric.Values
	// seconds is the time that rows cover, and measured the part of it that is not estimated.
	seconds, measured [fabric.ScopeRDMA + 1]float64
}

// cableTotals holds both ends of a cable.
type cableTotals struct{ host, leaf endTotals }

// estimateMinute makes a job sample of each cable and gap, from the share of each row that falls in it.
func (w *writer) estimateMinute(ctx context.Context, minute fabric.Interval, cables []cableEnd, gaps map[lane][]fabric.Interval) ([]fabric.JobSample, error) {
	open := map[lane][]fabric.Interval{}
	for l := range gaps {
		for _, gap := range gaps[l] {
			if part, ok := overlap(gap, minute); ok {
				open[l] = append(open[l], part)
			}
		}
	}
	if len(open) == 0 {
		return nil, nil
	}
	totals := map[cableGap]*cableTotals{}
	for _, scope := range jobScopes {
		ends := slices.DeleteFunc(slices.Clone(cables), func(c cableEnd) bool { return c.scope != scope || open[c.lane] == nil })
		ids, endsOf := groupBy(ends, func(c *cableEnd) seriesKey { return c.series })
		if len(ids) == 0 {
			continue
		}
		var id seriesKey
		var row fabric.Row
		scanner := newValueScanner(scope)
		query := w.rowsQuery(RowQuery{Scope: scope, During: minute}, ids)
		err := w.each(ctx, query, nil, scanner.after(&id, &row.Start, &row.End, &row.Estimated), func() error {
			row.Values = scanner.values()
			for _, end := range endsOf[id] {
				shareOut(totals, &row, end, open[end.lane])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var samples []fabric.JobSample
	for key, cable := range totals {
		samples = append(samples, cable.sample(key))
	}
	return samples, nil
}

func shareOut(totals map[cableGap]*cableTotals, row *fabric.Row, end *cableEnd, gaps []fabric.Interval) {
	owned, _ := overlap(row.Interval, end.Interval)
	for _, gap := range gaps {
		part, ok := overlap(owned, gap)
		if !ok {
			continue
		}
		key := cableGap{end.host, end.lane, gap}
		if totals[key] == nil {
			totals[key] = &cableTotals{}
		}
		t := &totals[key].leaf
		if end.atHost {
			t = &totals[key].host
		}
		t.seconds[end.scope] += part.Seconds()
		if !row.Estimated {
			t.measured[end.scope] += part.Seconds()
		}
		for _, c := range end.scope.Counters() {
			if x, ok := row.Values.Get(c); ok && c.Spec().Kind == fabric.Increase {
				t.values[end.scope].Merge(c, x*(part.Seconds()/row.Seconds()))
			} else if ok {
				t.values[end.scope].Merge(c, x)
			}
		}
	}
}

// first returns the first of the counters that the end has, or NaN.
func (t *endTotals) first(counters ...fabric.Counter) float64 {
	for _, c := range counters {
		if x, ok := t.values[c.Scope()].Get(c); ok {
			return x
		}
	}
	return math.NaN()
}

func (t *endTotals) paused(d fabric.Direction) float64 {
	seconds := t.seconds[fabric.ScopeQueue]
	share, ok := fabric.PausedShare(&t.values[fabric.ScopeQueue], d, seconds, t.values[fabric.ScopePort].OrZero(fabric.PortSpeed))
	if !ok {
		return math.NaN()
	}
	return share * seconds
}

func (t *endTotals) sample() fabric.JobSample {
	s := fabric.JobSample{
		MeasuredSeconds: slices.Max(t.measured[:]),
		RxBytes:         t.first(fabric.PortRxBytes, fabric.RDMARxBytes),
		TxBytes:         t.first(fabric.PortTxBytes, fabric.RDMATxBytes),
		PauseRxSeconds:  t.paused(fabric.Rx), PauseTxSeconds: t.paused(fabric.Tx),
		ECNReceived: t.first(fabric.RDMAECNReceived), CNPSent: t.first(fabric.RDMACNPSent), CNPHandled: t.first(fabric.RDMACNPHandled),
		Retransmits: t.first(fabric.RDMARetransmits), AckTimeouts: t.first(fabric.RDMAAckTimeouts),
		SequenceErrors: t.first(fabric.RDMASequenceErrors), Drops: t.first(fabric.QueueRxDrops),
	}
	addKnown(&s.Drops, t.first(fabric.QueueTxDrops))
	return s
}

// sample counts one end of the cable, as live job samples do: the host's, or else the leaf's
// seen from the host's side.
func (c *cableTotals) sample(key cableGap) fabric.JobSample {
	s := c.host.sample()
	if c.host == (endTotals{}) {
		s = c.leaf.sample()
		s.RxBytes, s.TxBytes = s.TxBytes, s.RxBytes
		s.PauseRxSeconds, s.PauseTxSeconds = s.PauseTxSeconds, s.PauseRxSeconds
		s.ECNReceived = c.leaf.first(fabric.QueueECNMarked)
	}
	s.Rail, s.Plane, s.Interval, s.Ports = key.rail, key.plane, key.gap, 1
	s.MeasuredSeconds = min(s.MeasuredSeconds, key.gap.Seconds())
	return s
}
