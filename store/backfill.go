package store

import (
	"context"
	"fmt"
	"slices"

	"railscope/fabric"
)

// planBackfill has the hours in which a run's claims changed looked at now, and recent ones
// again when the rows that are still open have arrived.
func (w *writer) planBackfill(ctx context.Context, run runKey, changed fabric.Interval) error {
	now := w.now()
	hours, err := list(ctx, w.session, "SELECT end_ms FROM hours WHERE has_samples AND end_ms > ? AND end_ms < ?",
		args{changed.Start, changed.End + fabric.Hour}, itself[fabric.Time])
	if err != nil {
		return err
	}
	var rows []args
	for _, hour := range hours {
		rows = append(rows, args{0, run, hour})
	}
	for _, hour := range slices.Compact([]fabric.Time{stepEnd(now-settleTime, fabric.Hour), stepEnd(now, fabric.Hour)}) {
		if changed.Overlaps(fabric.Interval{Start: hour - fabric.Hour, End: hour}) {
			rows = append(rows, args{stepEnd(now+settleTime, fabric.Minute), run, hour})
		}
	}
	return w.insert(ctx, "backfills", "due_ms run hour_ms", "ON CONFLICT DO NOTHING", rows)
}

type lane struct{ rail, plane fabric.Index }

// backfill estimates, from stored rows, the job samples of an hour that nobody measured, up to
// until. It replaces its own earlier estimates, so it can be repeated.
func (w *writer) backfill(ctx context.Context, run runKey, hour, due, until fabric.Time) error {
	if err := w.exec(ctx, "DELETE FROM backfills WHERE run = ? AND hour_ms = ? AND due_ms <= ?", run, hour, due); err != nil {
		return err
	}
	var intact bool
	if err := w.get(ctx, "SELECT generation = 0 FROM hours WHERE end_ms = ?", args{hour}, &intact); err != nil || !intact {
		return err
	}
	err := w.exec(ctx, "DELETE FROM job_rows WHERE run = ? AND step_ms IN "+numbers(jobSteps[:])+" AND time_ms > ? AND time_ms <= ? AND estimated",
		run, hour-fabric.Hour, hour)
	if err != nil {
		return err
	}
	during := fabric.Interval{Start: hour - fabric.Hour, End: min(hour, until)}
	first, last, err := w.rowTimes(ctx, during)
	if err != nil {
		return err
	}
	cables, err := w.cablesOf(ctx, run, during)
	if err != nil {
		return err
	}
	gaps, err := w.jobGaps(ctx, run, during, cables)
	if err != nil {
		return err
	}
	var totals jobTotals
	for end := stepEnd(first, fabric.Minute); end <= stepEnd(last, fabric.Minute); end += fabric.Minute {
		samples, err := w.estimateMinute(ctx, fabric.Interval{Start: end - fabric.Minute, End: end}, cables, gaps)
		if err != nil {
			return err
		}
		for _, s := range samples {
			totals.add(run, s)
		}
	}
	return w.addJobRows(ctx, &totals, true)
}

// jobScopes are those that job samples are made of.
var jobScopes = [...]fabric.Scope{fabric.ScopePort, fabric.ScopeQueue, fabric.ScopeRDMA}

// rowTimes returns when the first and the last row end, of the minutes that during touches.
// Without any, first is after last.
func (w *writer) rowTimes(ctx context.Context, during fabric.Interval) (first, last fabric.Time, err error) {
	first = forever
	for _, scope := range jobScopes {
		from := fmt.Sprintf("FROM %s WHERE time_ms > %d AND time_ms <= %d", rowTable(scope), during.Start, stepEnd(during.End, fabric.Minute))
		var earliest, latest fabric.Time
		query := fmt.Sprintf("SELECT coalesce((SELECT min(time_ms) %s), %d), coalesce((SELECT max(time_ms) %[1]s), 0)", from, forever)
		if err := w.get(ctx, query, nil, &earliest, &latest); err != nil {
			return 0, 0, err
		}
		first, last = min(first, earliest), max(last, latest)
	}
	return first, last, nil
}

// cableEnd is a series that a run owned for a time, at either end of a host's cable.
type cableEnd struct {
	series seriesKey
	scope  fabric.Scope
	host   portKey
	atHost bool
	lane
	fabric.Interval
}

// cablesOf lists the port, RoCE queue and RDMA series that a run owned, with the host port's labels.
func (w *writer) cablesOf(ctx context.Context, run runKey, during fabric.Interval) ([]cableEnd, error) {
	return list(ctx, w.session, fmt.Sprintf(`
		SELECT s.id, s.scope, o.host_port_id, o.port_id = o.host_port_id, h.rail, h.plane,
			%[1]s(o.start_ms, h.start_ms, %[4]d), %[2]s(o.end_ms, h.end_ms, %[5]d)
		FROM owners o
		JOIN port_history h ON h.port_id = o.host_port_id AND h.start_ms < o.end_ms AND h.end_ms > o.start_ms
		JOIN series s ON s.port_id = o.port_id AND s.function = o.function
		WHERE o.run = %[3]d AND o.start_ms < %[5]d AND o.end_ms > %[4]d AND h.start_ms < %[5]d AND h.end_ms > %[4]d
			AND (s.scope IN (%[6]d, %[7]d) OR (s.scope = %[8]d AND s.number = coalesce(nullif(h.roce_queue, -1), %[9]d)))`,
		w.choose("max", "greatest"), w.choose("min", "least"), run, during.Start, during.End,
		fabric.ScopePort, fabric.ScopeRDMA, fabric.ScopeQueue, defaultRoCEQueue), nil,
		func(c *cableEnd) args {
			return args{&c.series, &c.scope, &c.host, &c.atHost, &c.rail, &c.plane, &c.Start, &c.End}
		})
}

const defaultRoCEQueue = 3

// jobGaps returns, for each lane, the time in which the run held it and has no samples. Samples
// of a lane that the run's ports are not in were labelled before the rail or plane was known,
// and cover every lane.
func (w *writer) jobGaps(ctx context.Context, run runKey, during fabric.Interval, cables []cableEnd) (map[lane][]fabric.Interval, error) {
	held := map[lane][]fabric.Interval{}
	for _, c := range cables {
		held[c.lane] = append(held[c.lane], c.Interval)
	}
	covered := map[lane][]fabric.Interval{}
	var everywhere []fabric.Interval
	var l lane
	var span fabric.Interval
	err := w.each(ctx, `SELECT rail, plane, start_ms, end_ms FROM job_rows
		WHERE run = ? AND step_ms = ? AND time_ms > ? AND time_ms <= ? AND NOT estimated`,
		args{run, fabric.Minute, during.Start, during.Start + fabric.Hour + settleTime}, args{&l.rail, &l.plane, &span.Start, &span.End}, func() error {
			if held[l] == nil {
				everywhere = append(everywhere, span)
			}
			covered[l] = append(covered[l], span)
			return nil
		})
	for l := range held {
		held[l] = subtract(union(held[l]), union(append(covered[l], everywhere...)))
	}
	return held, err
}

// subtract returns the parts of a that are not in b. Both are results of union.
func subtract(a, b []fabric.Interval) []fabric.Interval {
	var rest []fabric.Interval
	for _, i := range a {
		for _, cut := range b {
			if _, ok := overlap(i, cut); !ok {
				continue
			}
			if cut.Start > i.Start {
				rest = append(rest, fabric.Interval{Start: i.Start, End: cut.Start})
			}
			i.Start = cut.End
		}
		if i.Start < i.End {
			rest = append(rest, i)
		}
	}
	return rest
}
