package store

import (
	"math/rand/v2"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestRowsOfFewPortsAtCrowdedAndLonelyTimes(t *testing.T) {
	h := openHistory(t, Config{})
	random, series := rand.New(rand.NewPCG(1, 1)), switchPorts(20)
	h.put(*busyMinute(random, series, minute), *busyMinute(random, series[:4], minute+7), *busyMinute(random, series, 2*minute), *busyMinute(random, series, 3*minute))
	q := RowQuery{Ports: []fabric.PortID{series[2].PortID}, During: span(0, 2*minute)}
	found, err := h.reader.Rows(h.ctx, q)
	h.must(err)
	var ends []fabric.Time
	for _, row := range found {
		equal(t, row.Series.PortID, series[2].PortID)
		ends = append(ends, row.End-t0)
	}
	equal(t, ends, []fabric.Time{minute, minute + 7, 2 * minute})

	q.Only = []fabric.Counter{fabric.PortTxBytes}
	few, err := h.reader.Rows(h.ctx, q)
	h.must(err)
	var want fabric.Values
	want.Set(fabric.PortTxBytes, found[0].Values.OrZero(fabric.PortTxBytes))
	equal(t, few[0].Values, want)

	plan, err := h.reader.Query(h.ctx, "EXPLAIN QUERY PLAN "+h.db.rowsQuery(q, []seriesKey{1}))
	h.must(err)
	searches := 0
	for _, step := range plan.Rows {
		if detail, _ := step[3].(string); strings.Contains(detail, "USING PRIMARY KEY (time_ms") {
			searches++
		}
	}
	equal(t, searches, 5) // as often as the query names the table
}
