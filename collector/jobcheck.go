package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"railscope/fabric"
)

const (
	jobCheckTimeout = 15 * time.Second
	skipsShown      = 5
)

// check tries each source of jobs once.
func (c jobsConfig) check(ctx context.Context) []CheckResult {
	origins := c.origins()
	results := make([]CheckResult, len(origins))
	var checks sync.WaitGroup
	for i, origin := range origins {
		checks.Go(func() { results[i] = origin.check(ctx) })
	}
	checks.Wait()
	return results
}

func (o jobOrigin) check(ctx context.Context) CheckResult {
	ctx, cancel := context.WithTimeout(ctx, jobCheckTimeout)
	defer cancel()
	sink := &firstReading{runs: map[string]bool{}}
	source, err := o.open(sink, slog.New(slog.DiscardHandler))
	if err == nil {
		err = sink.await(ctx, source)
	}
	detail := fmt.Sprintf("%d jobs", len(sink.runs))
	if scheduler, ok := source.(cluster); ok && err == nil {
		nodes, failure := scheduler.Nodes(ctx)
		detail = fmt.Sprintf("cluster %s, %s, %d nodes", o.cluster, detail, len(nodes))
		if failure != nil {
			sink.problems = append(sink.problems, "targets from the scheduler, and actions, need its nodes: "+failure.Error())
		}
	}
	if err != nil && o.cluster != "" {
		err = fmt.Errorf("cluster %s: %w", o.cluster, err)
	}
	result := checked("jobs", o.scheduler, detail, err)
	if err == nil && sink.problems != nil {
		result.Status, result.Remedies = CheckPartial, sink.problems
	}
	return result
}

// firstReading is a sink that stops its source once that has said whether it can read.
type firstReading struct {
	mu       sync.Mutex
	runs     map[string]bool
	problems []string
	answered bool
	err      error
	stop     context.CancelFunc
}

func (f *firstReading) await(ctx context.Context, source runner) error {
	ctx, f.stop = context.WithCancel(ctx)
	defer f.stop()
	if scheduler, ok := source.(cluster); ok {
		scheduler.Restore(nil)
	}
	err := source.Run(ctx)
	if !f.answered {
		return errors.Join(err, fmt.Errorf("no answer within %v; check that it is up and can be reached", jobCheckTimeout))
	}
	return f.err
}

func (f *firstReading) Put(runs ...fabric.Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range runs {
		f.runs[run.ID] = true
	}
}

func (f *firstReading) Skip(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.problems) < skipsShown {
		f.problems = append(f.problems, "left out: "+err.Error())
	}
}

func (f *firstReading) Down(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.answered {
		f.answered, f.err = true, err
		f.stop()
	}
}
