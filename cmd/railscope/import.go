package main

import (
	"context"
	"errors"
	"fmt"

	"railscope/internal/command/benchmarks"
	"railscope/internal/serve/jobapi"
	"railscope/internal/support/client"
	"railscope/internal/support/report"
	"railscope/store"
)

type importCommand struct {
	formatFlag
	client.Flags
	Files []string `arg:"" name:"file" help:"Output of nccl-tests, as text or JSON; gzipped or not."`
	Job   string   `help:"The job ID (its latest run) or run ID that the tests ran as."`
}

func (c importCommand) Run(ctx context.Context, env *environment) error {
	if c.URL == "" {
		err := c.intoStore(ctx, env)
		if !errors.Is(err, store.ErrLocked) {
			return err
		}
	}
	return env.withCollector(ctx, c.Flags, func(ctx context.Context, remote *client.Client) error {
		return c.each(env, func(file benchmarks.File) ([]jobapi.Sweep, error) { return benchmarks.Send(ctx, remote, c.Job, file) })
	})
}

func (c importCommand) intoStore(ctx context.Context, env *environment) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	return benchmarks.Store(ctx, config, c.Job, env.log(), func(add benchmarks.Add) error { return c.each(env, add) })
}

// each goes on past a file that fails, so that one bad file costs no other.
func (c importCommand) each(env *environment, add benchmarks.Add) error {
	out := report.New(env.stdout, c.Format, "file", "collective", "ranks", "hosts", "sizes", "peak_bus_bytes_per_second", "run_id", "benchmark_id", "wrong")
	var failures []error
	for _, path := range c.Files {
		file, err := benchmarks.ReadFile(path)
		var sweeps []jobapi.Sweep
		if err == nil {
			sweeps, err = add(file)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", path, err))
			continue
		}
		for _, s := range sweeps {
			out.Row(path, s.Collective, s.Ranks, s.Hosts, s.Sizes, s.PeakBusBandwidth, report.Optional(s.RunID), s.ID, s.Wrong)
			benchmarks.Warn(env.say, path, s)
		}
	}
	return errors.Join(append(failures, out.Close())...)
}
