// Package schedulertest records what a scheduler's source says, for its tests.
package schedulertest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

// Sink is a sources.RunSink that keeps every version of every run.
type Sink struct {
	mu       sync.Mutex
	versions []fabric.Run
	down     error
	told     bool
}

// Put keeps the runs beside their earlier versions.
func (s *Sink) Put(runs ...fabric.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.versions = append(s.versions, runs...)
}

// Down keeps the last word on the scheduler.
func (s *Sink) Down(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down, s.told = err, true
}

// Skip does nothing: the source logs the same error.
func (s *Sink) Skip(error) {}

// Versions lists all that was put, in order.
func (s *Sink) Versions() []fabric.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.versions)
}

// Runs lists the last version of each run of a job, by start.
func (s *Sink) Runs(jobID string) []fabric.Run {
	last := map[string]fabric.Run{}
	for _, run := range s.Versions() {
		if run.JobID == jobID {
			last[run.ID] = run
		}
		if run.Withdrawn {
			delete(last, run.ID)
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b fabric.Run) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID)) })
}

// Await waits until a job's runs are as Describe would write them, and returns them.
func (s *Sink) Await(t testing.TB, jobID string, want ...string) (runs []fabric.Run) {
	t.Helper()
	testenv.Eventually(t, func() error {
		runs = s.Runs(jobID)
		if got := Describe(runs...); got != strings.Join(want, "; ") {
			return fmt.Errorf("job %s is %q, want %q", jobID, got, want)
		}
		return nil
	})
	return runs
}

// AwaitDown waits until the scheduler is said to be down, or up.
func (s *Sink) AwaitDown(t testing.TB, want bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.told || want != (s.down != nil) {
			return fmt.Errorf("down is %q", fmt.Sprint(s.down))
		}
		return nil
	})
}

// Describe writes each run as its state and its allocations: node#rank, GPUs, NICs, and a full stop if it has ended.
func Describe(runs ...fabric.Run) string {
	var described []string
	for _, run := range runs {
		text := run.State
		for _, a := range run.Allocations {
			text += " " + a.Node + "#" + a.Rank.String()
			if len(a.GPUs) > 0 {
				text += fmt.Sprint(a.GPUs)
			}
			if len(a.NICs) > 0 {
				text += fmt.Sprint(a.NICs)
			}
			if a.End != 0 {
				text += "."
			}
		}
		described = append(described, text)
	}
	return strings.Join(described, "; ")
}

// Start runs a source until the test ends, or until stop is called.
func Start(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		err := run(ctx)
		if err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
