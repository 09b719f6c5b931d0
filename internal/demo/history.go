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
func (d *demo) makeHistory(ctx context.Context, scenario sim.Scenario) error {
	runs, _, err := d.config.Jobs.File.Load()
	if err != nil {
		return err
	}
	d.runIDs = map[string]string{}
	for _, run := range runs {
		d.runIDs[run.JobID] = run.ID
	}
	backfill, err := collector.NewBackfill(ctx, d.config, scenario.Start, d.sim.Now, d.log)
	if err != nil {
		return err
	}
	err = d.sim.Connect(func(device sim.Device) (fabric.Sink, error) {
		// Quiet hours are read once a minute, which must not pass for gaps.
		return backfill.Sink(normalize.FeedConfig{Device: device.Name, Source: device.Source(), Interval: time.Minute})
	})
	if err == nil {
		err = d.sim.FastForward(time.Since(scenario.Start.UTC()), func() error { return backfill.Sweep(ctx, d.sim.Now()) })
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
