package store

import (
	"context"
	"fmt"

	"railscope/fabric"
	"railscope/internal/site/topology"
	"railscope/internal/support/spans"
)

// heldCable is the cable of a host port that a run claimed, for a time in which its labels stayed the same.
type heldCable struct {
	host, leaf portKey
	lane
	fabric.Interval
	roceQueue  fabric.Index
	sharesRDMA bool
	// holdings are the claims of every run on the port, and run stands for this one among them.
	holdings []fabric.Holding
	run      *fabric.Run
	series   []storedSeries
}

type storedSeries struct {
	id   seriesKey
	port portKey
	fabric.Series
}

// held is when the run held the cable.
func (c *heldCable) held() (held spans.Set) {
	for _, h := range c.holdings {
		if h.Run == c.run {
			held = append(held, h.Interval)
		}
	}
	return spans.Union(held).Within(c.Interval)
}

// cablesOf lists the cables that a run held during a time.
func (w *writer) cablesOf(ctx context.Context, run runKey, during fabric.Interval) ([]*heldCable, error) {
	overlaps := func(table string) string {
		return fmt.Sprintf("%[1]s.start_ms < %[2]d AND %[1]s.end_ms > %[3]d", table, during.End, during.Start)
	}
	claimed := fmt.Sprintf("(SELECT port_id FROM claims c WHERE run = %d AND %s)", run, overlaps("c"))
	labelled := " FROM port_history h WHERE h.port_id IN " + claimed + " AND " + overlaps("h")
	cables, err := list(ctx, w.querier, fmt.Sprintf(`SELECT port_id, peer_id, rail, plane, start_ms, end_ms, coalesce(nullif(roce_queue, -1), %d),
		EXISTS (SELECT 1 FROM fact_history f WHERE f.port_id = h.port_id AND f.name = '%s' AND f.value = 'on' AND %s)`,
		topology.DefaultRoCEQueue, fabric.NICSharedRDMA, overlaps("f"))+labelled, nil,
		func(c *heldCable) args {
			return args{&c.host, &c.leaf, &c.rail, &c.plane, &c.Start, &c.End, &c.roceQueue, &c.sharesRDMA}
		})
	if err != nil {
		return nil, err
	}
	claims, err := list(ctx, w.querier, "SELECT port_id, function, start_ms, end_ms, run, port_id FROM claims c WHERE port_id IN "+
		claimed+" AND "+overlaps("c")+" ORDER BY start_ms, run, function", nil, (*holding).targets)
	if err != nil {
		return nil, err
	}
	series, err := list(ctx, w.querier, fmt.Sprintf("SELECT id, port_id, scope, number, function FROM series WHERE scope <> %d AND port_id IN "+
		"(SELECT h.port_id %[2]s UNION SELECT h.peer_id %[2]s)", fabric.ScopeOptic, labelled), nil,
		func(s *storedSeries) args { return args{&s.id, &s.port, &s.Scope, &s.Index, &s.Function} })
	if err != nil {
		return nil, err
	}
	_, claimsOn := groupBy(claims, func(h *holding) portKey { return h.port })
	_, seriesOf := groupBy(series, func(s *storedSeries) portKey { return s.port })
	runs := map[runKey]*fabric.Run{run: new(fabric.Run)}
	var all []*heldCable
	for i := range cables {
		c := &cables[i]
		c.Interval, _ = spans.Overlap(c.Interval, during)
		c.run = runs[run]
		for _, h := range claimsOn[c.host] {
			if runs[h.run] == nil {
				runs[h.run] = new(fabric.Run)
			}
			c.holdings = append(c.holdings, fabric.Holding{Run: runs[h.run], Allocation: &fabric.Allocation{Interval: h.Interval, Function: h.function}})
		}
		c.addSeries(seriesOf[c.host])
		c.addSeries(seriesOf[c.leaf])
		all = append(all, c)
	}
	return all, nil
}

func (c *heldCable) addSeries(series []*storedSeries) {
	for _, s := range series {
		if s.Scope != fabric.ScopeQueue || s.Index == c.roceQueue {
			c.series = append(c.series, *s)
		}
	}
}
