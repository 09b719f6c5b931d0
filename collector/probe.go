package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"railscope/fabric"
	"railscope/internal/site/source"
	"railscope/internal/support/wait"
	"railscope/normalize"
)

const (
	// settleTime is how long a target must show nothing new for its first sample to count as whole.
	settleTime = 2500 * time.Millisecond
	// probesAtOnce bounds memory: a probe keeps every path of its device.
	probesAtOnce = 64
)

// Probe is what one target showed when it was tried once.
type Probe struct {
	Device, Source string
	normalize.Inspection
	// Err is why it could not be read, with the remedy.
	Err error
}

// A probeSink notices when a source has failed, or has nothing more to show.
type probeSink struct {
	*normalize.Inspector
	mu      sync.Mutex
	known   fabric.Slot
	newAt   time.Time
	written bool
	err     error
}

func (s *probeSink) Resolve(path fabric.Path) fabric.Slot {
	slot := s.Inspector.Resolve(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot > s.known {
		s.known, s.newAt = slot, time.Now()
	}
	return slot
}

func (s *probeSink) Write(stamp int64, readings []fabric.Reading) {
	s.Inspector.Write(stamp, readings)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = s.written || len(readings) > 0
}

func (s *probeSink) Down(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// outcome says whether the probe is over, and how it would end now.
func (s *probeSink) outcome() (over bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err != nil:
		return true, s.err
	case !s.written:
		return false, errors.New("no data came in time; check the address, that telemetry is enabled on the device, and that this user may read it")
	}
	return time.Since(s.newAt) > settleTime, nil
}

// ProbeTargets tries each target once, for up to timeout, and calls report for each, one call at a time.
func (c Config) ProbeTargets(ctx context.Context, timeout time.Duration, report func(Probe)) error {
	quiet := slog.New(slog.DiscardHandler)
	receivers, targets, err := c.openTargets(quiet)
	if err != nil {
		return err
	}
	listening, stop := context.WithCancelCause(ctx)
	var listeners sync.WaitGroup
	defer listeners.Wait()
	defer stop(nil)
	for _, part := range receivers.parts {
		listeners.Go(func() { stop(part.Run(listening)) })
	}
	var probes errgroup.Group
	var reporting sync.Mutex
	probes.SetLimit(probesAtOnce)
	for _, t := range targets {
		probes.Go(func() error {
			var probe Probe
			if t.transport() == source.DeviceDials && listening.Err() != nil {
				probe.Err = fmt.Errorf("it connects to us, and we cannot listen: %w; stop the running collector to try it", context.Cause(listening))
			} else {
				probe = c.probe(ctx, t, timeout, receivers)
			}
			reporting.Lock()
			defer reporting.Unlock()
			probe.Device, probe.Source = t.Name, t.Source
			report(probe)
			return ctx.Err()
		})
	}
	return probes.Wait()
}

func (c Config) probe(ctx context.Context, t target, timeout time.Duration, receivers *receivers) (probe Probe) {
	selection, err := c.profiles.Select(t.Source, t.Profile)
	if err != nil {
		return Probe{Err: err}
	}
	sink := &probeSink{Inspector: normalize.NewInspectorFor(selection)}
	reader, err := t.newSource(sink, c.Interval, receivers, slog.New(slog.DiscardHandler))
	if err != nil {
		return Probe{Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, probe.Err = sink.outcome()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for range wait.Every(ctx, 50*time.Millisecond) {
			var over bool
			over, probe.Err = sink.outcome()
			if over {
				cancel()
			}
		}
	})
	err = reader.Run(ctx)
	cancel()
	watcher.Wait()
	probe.Inspection = sink.Result()
	if err != nil {
		probe.Err = err
	}
	return probe
}
