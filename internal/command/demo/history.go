package demo

import (
	"context"
	"errors"
	"time"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/sim"
	"railscope/normalize"
)

// makeHistory runs the simulation up to the present, through the same normalizer, diagnosis and store as live data.
func (d *demo) makeHistory(ctx context.Context) (err error) {
	runs := d.pods
	if d.pods == nil {
		runs, _, err = d.config.Jobs.File.Load()
	}
	if err != nil {
		return err
	}
	d.runIDs = map[string]string{}
	for _, run := range runs {
		d.runIDs[run.JobID] = run.ID
	}
	backfill, err := collector.NewBackfill(ctx, d.config, d.scenario.Start, d.sim.Now, d.log)
	if err != nil {
		return err
	}
	backfill.PutRuns(d.pods...)
	err = d.sim.Connect(func(device sim.Device) (fabric.Sink, error) {
		// Quiet hours are read once a minute, which must not pass for gaps.
		return backfill.Sink(normalize.FeedConfig{Device: device.Name, Source: device.Source(), Interval: time.Minute})
	})
	// The second round makes up the time that the first took, which would otherwise be a gap.
	for round := 0; round < 2 && err == nil; round++ {
		to := d.historyEnd().UTC().Sub(d.scenario.Start.UTC())
		err = d.sim.FastForward(to, func() error { return backfill.Sweep(ctx, d.sim.Now()) })
	}
	if err == nil {
		err = backfill.Add(&fabric.Batch{StepTimes: d.underRunIDs(d.sim.TakeStepTimes())})
	}
	return errors.Join(err, backfill.Close(ctx, d.sim.Now()))
}

func (d *demo) underRunIDs(steps []fabric.StepTime) []fabric.StepTime {
	for i := range steps {
		steps[i].RunID = d.runIDs[steps[i].RunID]
	}
	return steps
}
