package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"railscope/fabric"
	"railscope/internal/client"
	"railscope/internal/explain"
	"railscope/internal/jobapi"
	"railscope/internal/report"
	"railscope/sources/nccl"
	"railscope/store"
)

type importCommand struct {
	formatFlag
	client.Flags
	Files []string `arg:"" name:"file" help:"Output of nccl-tests, as text or JSON; gzipped or not."`
	Job   string   `help:"The job ID (its latest run) or run ID that the tests ran as."`
}

// A benchmarkFile is dated by when it was last written.
type benchmarkFile struct {
	output []byte
	time   fabric.Time
}

func (c importCommand) Run(ctx context.Context, env *environment) error {
	if c.URL == "" {
		if err := c.intoStore(ctx, env); !errors.Is(err, store.ErrLocked) {
			return err
		}
	}
	return env.withCollector(ctx, c.Flags, func(ctx context.Context, remote *client.Client) error {
		return c.each(env, func(file benchmarkFile) ([]jobapi.Sweep, error) {
			var body bytes.Buffer
			zipper := gzip.NewWriter(&body)
			if _, err := zipper.Write(file.output); errors.Join(err, zipper.Close()) != nil {
				return nil, errors.New("it could not be compressed")
			}
			query := url.Values{"job": {c.Job}, "time": {file.time.String()}}
			return client.Do[[]jobapi.Sweep](ctx, remote, client.Request{Method: http.MethodPost, Path: "/api/v1/benchmarks?" + query.Encode(), Body: body.Bytes()})
		})
	})
}

func (c importCommand) intoStore(ctx context.Context, env *environment) (err error) {
	config, err := env.config()
	if err != nil {
		return err
	}
	writer, err := store.Open(config.Store.Config, config.DataDir, env.log())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	var run fabric.Run
	if c.Job != "" {
		history, err := config.OpenHistory()
		if err != nil {
			return err
		}
		defer history.Close()
		if run, err = explain.Find(ctx, history, explain.Query{Job: c.Job}); err != nil {
			return err
		}
	}
	err = c.each(env, func(file benchmarkFile) ([]jobapi.Sweep, error) {
		benchmarks, sweeps, err := jobapi.ReadBenchmarks(file.output, run, file.time)
		if err != nil {
			return nil, err
		}
		return sweeps, writer.Append(&fabric.Batch{Benchmarks: benchmarks})
	})
	return errors.Join(err, writer.Drain(ctx))
}

// each goes on past a file that fails, so that one bad file costs no other.
func (c importCommand) each(env *environment, add func(benchmarkFile) ([]jobapi.Sweep, error)) error {
	out := report.New(env.stdout, c.Format, "file", "collective", "ranks", "hosts", "sizes", "peak_bus_bytes_per_second", "run_id", "benchmark_id", "wrong")
	var failures []error
	for _, path := range c.Files {
		file, err := readBenchmarkFile(path)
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
			warnOfSweep(env, path, s)
		}
	}
	return errors.Join(append(failures, out.Close())...)
}

func warnOfSweep(env *environment, path string, s jobapi.Sweep) {
	if s.Wrong {
		env.say("%s: warning: the test found wrong values, so it is marked as wrong and is never a baseline; check its GPUs and NICs", path)
	}
	if len(s.Unreadable) > 0 {
		env.say("%s: %d rows are cut off or garbled and were left out, the first at line %d", path, len(s.Unreadable), s.Unreadable[0])
	}
}

func readBenchmarkFile(path string) (benchmarkFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return benchmarkFile{}, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return benchmarkFile{}, err
	}
	output, err := io.ReadAll(io.LimitReader(file, nccl.MaxBytes+1))
	if err == nil {
		output, err = jobapi.Unpack(output)
	}
	// Builds and archives may set every file's time to the start of 1970.
	written := fabric.Now()
	if info.ModTime().Year() >= 2001 {
		written = min(written, fabric.TimeOf(info.ModTime()))
	}
	return benchmarkFile{output, written}, err
}
