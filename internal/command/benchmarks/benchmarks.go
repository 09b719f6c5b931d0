// Package benchmarks takes files of nccl-tests into the history, directly or through a running collector.
package benchmarks

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/analysis/explain"
	"railscope/internal/serve/jobapi"
	"railscope/internal/support/client"
	"railscope/sources/nccl"
	"railscope/store"
)

// A File is dated by when it was last written.
type File struct {
	output []byte
	time   fabric.Time
}

// Add takes one file, and returns the sweeps that it held.
type Add func(File) ([]jobapi.Sweep, error)

// Send gives a file to a running collector.
func Send(ctx context.Context, remote *client.Client, job string, file File) ([]jobapi.Sweep, error) {
	var body bytes.Buffer
	zipper := gzip.NewWriter(&body)
	_, err := zipper.Write(file.output)
	err = errors.Join(err, zipper.Close())
	if err != nil {
		return nil, fmt.Errorf("it could not be compressed: %w", err)
	}
	query := url.Values{"job": {job}, "time": {file.time.String()}}
	return client.Do[[]jobapi.Sweep](ctx, remote, client.Request{Method: http.MethodPost, Path: "/api/v1/benchmarks?" + query.Encode(), Body: body.Bytes()})
}

// Store opens the store for the length of addAll. It returns store.ErrLocked if a collector has it open.
func Store(ctx context.Context, config collector.Config, job string, log *slog.Logger, addAll func(Add) error) (err error) {
	writer, err := store.Open(config.Store.Config, config.DataDir, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	run, err := findRun(ctx, config, job)
	if err != nil {
		return err
	}
	err = addAll(func(file File) ([]jobapi.Sweep, error) {
		benchmarks, sweeps, err := jobapi.ReadBenchmarks(file.output, run, file.time)
		if err != nil {
			return nil, err
		}
		return sweeps, writer.Append(&fabric.Batch{Benchmarks: benchmarks})
	})
	return errors.Join(err, writer.Drain(ctx))
}

func findRun(ctx context.Context, config collector.Config, job string) (fabric.Run, error) {
	if job == "" {
		return fabric.Run{}, nil
	}
	history, err := config.OpenHistory()
	if err != nil {
		return fabric.Run{}, err
	}
	defer history.Close()
	return explain.Find(ctx, history, explain.Query{Job: job})
}

// Warn says what is amiss with a sweep.
func Warn(say func(format string, args ...any), path string, s jobapi.Sweep) {
	if s.Wrong {
		say("%s: warning: the test found wrong values, so it is marked as wrong and is never a baseline; check its GPUs and NICs", path)
	}
	if len(s.Unreadable) > 0 {
		say("%s: %d rows are cut off or garbled and were left out, the first at line %d", path, len(s.Unreadable), s.Unreadable[0])
	}
}

// ReadFile reads a file, gzipped or not.
func ReadFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{}, err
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
	return File{output, written}, err
}
