package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"railscope/fabric"
	"railscope/internal/site/jobtraffic"
	"railscope/internal/support/spans"
	"railscope/store/internal/codec"
)

// jobFigureColumns are in the order of codec.Figures. Ports are stored multiplied by seconds,
// so that they add up over time as well.
const (
	jobKeyColumns    = "run step_ms time_ms rail plane estimated"
	jobFigureColumns = "port_seconds " + jobtraffic.Columns
	jobColumns       = jobKeyColumns + " start_ms end_ms " + jobFigureColumns
)

// jobSteps are the resolutions at which job samples are kept; 0 is as they came.
var jobSteps = [...]fabric.Time{0, fabric.Minute, fabric.Hour}

func (d *chunkWrite) writeJobSamples(ctx context.Context, samples []fabric.JobSample) error {
	ids, samplesOf := groupBy(samples, func(s *fabric.JobSample) string { return s.RunID })
	totals := jobTotals{}
	if d.sharded { // all shards add to the same rows
		err := d.lockShared(ctx)
		if err != nil {
			return err
		}
	}
	for _, id := range ids {
		run, during, err := d.storedRun(ctx, id)
		if err != nil {
			return err
		}
		own, err := d.countPortsOnce(ctx, run, samplesOf[id])
		if err != nil {
			return err
		}
		for _, s := range own {
			err := cmp.Or(checkTimes(s.Start, s.End), checkSmall(s.Rail, s.Plane))
			if err != nil {
				return err
			}
			if s.Start < s.End && during.Contains(s.End) {
				totals.add(run, s)
			}
		}
	}
	return d.addJobRows(ctx, &totals, false)
}

type jobRowKey struct {
	run         runKey
	step, time  fabric.Time
	rail, plane fabric.Index
}

// jobTotals adds up job samples at every step. In its sums, Ports is port-seconds.
type jobTotals struct {
	keys []jobRowKey
	sums map[jobRowKey]*fabric.JobSample
}

func (t *jobTotals) add(run runKey, s fabric.JobSample) {
	if t.sums == nil {
		t.sums = map[jobRowKey]*fabric.JobSample{}
	}
	s.Ports *= s.Seconds()
	for _, step := range jobSteps {
		key := jobRowKey{run, step, spans.StepEnd(s.End, max(step, 1)), s.Rail, s.Plane}
		if sum := t.sums[key]; sum != nil {
			addJobSample(sum, &s)
		} else {
			first := s
			t.keys, t.sums[key] = append(t.keys, key), &first
		}
	}
}

func addJobSample(sum, s *fabric.JobSample) {
	sum.Start, sum.End = min(sum.Start, s.Start), max(sum.End, s.End)
	figures := codec.Figures(s)
	for i, total := range codec.Figures(sum) {
		jobtraffic.AddKnown(total, *figures[i])
	}
}

func (w *writer) addJobRows(ctx context.Context, totals *jobTotals, estimated bool) error {
	rows := make([]args, len(totals.keys))
	for i, key := range totals.keys {
		sum := totals.sums[key]
		rows[i] = append(make(args, 0, 8+codec.JobFigures),
			int64(key.run), int64(key.step), int64(key.time), int64(key.rail), int64(key.plane), estimated, int64(sum.Start), int64(sum.End))
		for _, x := range codec.Figures(sum) {
			if isFinite(*x) {
				rows[i] = append(rows[i], *x)
			} else {
				rows[i] = append(rows[i], nil)
			}
		}
	}
	onConflict := fmt.Sprintf("ON CONFLICT (%s) DO UPDATE SET start_ms = %s(job_rows.start_ms, excluded.start_ms), end_ms = %s(job_rows.end_ms, excluded.end_ms)",
		commas(jobKeyColumns), w.choose("min", "least"), w.choose("max", "greatest"))
	for column := range strings.FieldsSeq(jobFigureColumns) {
		onConflict += fmt.Sprintf(", %[1]s = coalesce(job_rows.%[1]s + excluded.%[1]s, job_rows.%[1]s, excluded.%[1]s)", column)
	}
	return w.insert(ctx, "job_rows", jobColumns, onConflict, rows)
}

func jobFigureSums() string {
	return "sum(" + strings.Join(strings.Fields(jobFigureColumns), "), sum(") + ")"
}

// trimJobSamples removes the samples that end outside a run, and takes them out of the totals.
func (w *writer) trimJobSamples(ctx context.Context, run runKey, during fabric.Interval) error {
	for i, step := range jobSteps {
		// Whole steps go first. The step that holds an edge is added up again from the finer one.
		first, last := spans.StepEnd(during.Start+1, max(step, 1)), spans.StepEnd(during.End, max(step, 1))
		where := fmt.Sprintf("run = %d AND step_ms = %d AND ", run, step)
		err := w.execAll(ctx,
			fmt.Sprintf("DELETE FROM job_rows WHERE %s time_ms < %d", where, first),
			fmt.Sprintf("DELETE FROM job_rows WHERE %s time_ms > %d", where, last))
		if err == nil && i > 0 {
			err = cmp.Or(w.retotal(ctx, run, jobSteps[i-1], step, first), w.retotal(ctx, run, jobSteps[i-1], step, last))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// retotal adds up one step from a finer one, unless the hour's samples have expired.
func (w *writer) retotal(ctx context.Context, run runKey, finer, step, end fabric.Time) error {
	intact := fmt.Sprintf("NOT EXISTS (SELECT 1 FROM hours WHERE hours.end_ms = %d AND generation > 0)", spans.StepEnd(end, fabric.Hour))
	return w.execAll(ctx,
		fmt.Sprintf("DELETE FROM job_rows WHERE run = %d AND step_ms = %d AND time_ms = %d AND %s", run, step, end, intact),
		fmt.Sprintf(`INSERT INTO job_rows (%s) SELECT run, %d, %d, rail, plane, estimated, min(start_ms), max(end_ms), %s
			FROM job_rows WHERE run = %d AND step_ms = %d AND time_ms > %d AND time_ms <= %[3]d AND %[8]s GROUP BY run, rail, plane, estimated`,
			commas(jobColumns), step, end, jobFigureSums(), run, finer, end-step, intact))
}
