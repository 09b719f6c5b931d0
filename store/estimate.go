package store

import (
	"context"
	"slices"

	"railscope/fabric"
	"railscope/internal/site/jobtraffic"
	"railscope/internal/support/spans"
)

// estimateMinute makes a job sample of each cable and gap, from the share of each row that falls in it.
func (w *writer) estimateMinute(ctx context.Context, minute fabric.Interval, cables []*heldCable, gaps map[lane][]fabric.Interval) ([]fabric.JobSample, error) {
	open := func(c *heldCable) spans.Set { return spans.Set(gaps[c.lane]).Within(minute).Within(c.Interval) }
	cables = slices.DeleteFunc(slices.Clone(cables), func(c *heldCable) bool { return len(open(c)) == 0 })
	rows, err := w.rowsOfCables(ctx, cables, minute)
	if err != nil {
		return nil, err
	}
	var samples []fabric.JobSample
	for _, c := range cables {
		for _, gap := range open(c) {
			sample, found := c.sample(rows, gap)
			if found {
				samples = append(samples, sample)
			}
		}
	}
	return samples, nil
}

// rowsOfCables gives the rows of both ends of each cable, by port.
func (w *writer) rowsOfCables(ctx context.Context, cables []*heldCable, during fabric.Interval) (map[portKey]jobtraffic.Rows, error) {
	rows := map[portKey]jobtraffic.Rows{}
	for _, scope := range jobtraffic.Scopes {
		var ids []seriesKey
		byID := map[seriesKey]*storedSeries{}
		for _, c := range cables {
			for i, s := range c.series {
				if s.Scope == scope && byID[s.id] == nil {
					ids, byID[s.id] = append(ids, s.id), &c.series[i]
				}
			}
		}
		if len(ids) == 0 {
			continue
		}
		var id seriesKey
		var row fabric.Row
		scanner := newValueScanner(scope)
		query := w.rowsQuery(RowQuery{Scope: scope, During: during}, ids)
		err := w.each(ctx, query, nil, scanner.after(&id, &row.Start, &row.End, &row.Estimated), func() error {
			row.Series, row.Values = &byID[id].Series, scanner.values()
			rows[byID[id].port] = append(rows[byID[id].port], row)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// sample counts the host's end of the cable, or the leaf's if the host has no row in the gap.
func (c *heldCable) sample(byPort map[portKey]jobtraffic.Rows, gap fabric.Interval) (sample fabric.JobSample, found bool) {
	rows := byPort[c.host]
	fromLeaf := !slices.ContainsFunc(rows, func(r fabric.Row) bool { return r.Overlaps(gap) })
	if fromLeaf {
		rows = byPort[c.leaf]
	}
	end := jobtraffic.End{FacesHost: fromLeaf, SharesRDMA: c.sharesRDMA, RoCEQueue: c.roceQueue, Speed: rows.Speed(), Functions: rows}
	total := jobtraffic.Unknown()
	for r := range rows {
		row := &rows[r]
		part, inGap := spans.Overlap(row.Interval, gap)
		if !inGap {
			continue
		}
		for i, h := range c.holdings {
			if h.Run != c.run {
				continue
			}
			hold, within, takesPart := jobtraffic.HoldOf(c.holdings, i, row.Series, part)
			if !takesPart {
				continue
			}
			f, adds := end.Adds(row.Series, &row.Values, row.Seconds(), hold)
			if !adds {
				continue
			}
			if row.Estimated {
				f[jobtraffic.MeasuredSeconds] = 0
			}
			total.AddShare(&f, within.Seconds()/row.Seconds())
			found = true
		}
	}
	sample = fabric.JobSample{Rail: c.rail, Plane: c.plane, Interval: gap, Ports: 1}
	total.Fill(&sample)
	sample.MeasuredSeconds = min(sample.MeasuredSeconds, gap.Seconds())
	return sample, found
}
