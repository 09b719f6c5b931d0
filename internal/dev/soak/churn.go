package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"railscope/internal/dev/soak/rig"
	"railscope/internal/support/wait"
)

const (
	churnStep = time.Second
	// memoryLevelsAfter is how long ended jobs are kept on purpose. Memory is judged only in a churn three times as long.
	memoryLevelsAfter = 16 * time.Minute
)

// usage is the least that a collector used during a stretch of the churn, which leaves out passing work.
type usage struct{ goroutines, heapGoalMiB, residentMiB float64 }

// churn replaces a target with one of a new name each second, and runs a job on each.
func churn(ctx context.Context, o options) (string, error) {
	const stretches = 6
	var used [stretches]usage
	step := 0
	err := try(ctx, o, func(ctx context.Context, t *trial) error {
		t.resolution = "adaptive"
		err := errors.Join(t.serve(ctx, 0, 0), t.collector.WriteFile("jobs.csv", jobsHeader), t.start(ctx, t.churnConfig(0)))
		if err != nil {
			return err
		}
		began := time.Now()
		for i := range used {
			least := usage{math.Inf(1), math.Inf(1), math.Inf(1)}
			for end := time.Now().Add(o.churn / stretches); ctx.Err() == nil && time.Now().Before(end); {
				step++
				err := t.churnOnce(ctx, began, step, &least)
				if err != nil {
					return err
				}
			}
			used[i] = least
		}
		err = t.collector.Stop()
		if err != nil {
			return err
		}
		return rig.CheckTotals(ctx, t.database, t.ports, nil)
	})
	said := fmt.Sprintf("%d targets and jobs came and went", step)
	for i, u := range used {
		said += fmt.Sprintf("\n       until %-8v %4.0f goroutines, heap goal %5.1f MiB, resident %5.1f MiB",
			(o.churn * time.Duration(i+1) / stretches).Round(time.Second), u.goroutines, u.heapGoalMiB, u.residentMiB)
	}
	switch middle, last := used[stretches/3], used[stretches-1]; {
	case err != nil:
	case last.goroutines > 1.25*middle.goroutines:
		err = errors.New("goroutines pile up: " + said)
	case o.churn >= 3*memoryLevelsAfter && last.heapGoalMiB > 1.25*middle.heapGoalMiB:
		err = errors.New("memory keeps growing: " + said)
	}
	return said, err
}

const jobsHeader = "job_id,name,nodes,start,end\n"

func (t *trial) churnConfig(step int) string {
	var targets string
	for n := step; n < step+len(t.links); n++ {
		targets += fmt.Sprintf("{name: node%d, address: %q, plaintext: true, role: host},", n, t.links[n%len(t.links)].Address())
	}
	return t.config(targets) + "jobs: {file: jobs.csv}\n"
}

func (t *trial) churnOnce(ctx context.Context, began time.Time, step int, least *usage) error {
	jobs := jobsHeader
	for n := range step + len(t.links) {
		start := began.Add(time.Duration(n-len(t.links)) * churnStep).UTC()
		end := start.Add(time.Duration(len(t.links)+1) * churnStep)
		jobs += fmt.Sprintf("%d,churn,node%[1]d,%s,%s\n", n, start.Format(time.RFC3339), end.Format(time.RFC3339))
	}
	err := errors.Join(t.collector.WriteFile("jobs.csv", jobs), t.collector.Reconfigure(t.churnConfig(step)))
	if err != nil {
		return err
	}
	wait.For(ctx, max(churnStep/2, time.Until(began.Add(time.Duration(step)*churnStep))))
	m, err := t.collector.Scrape()
	*least = usage{
		min(least.goroutines, m["go_goroutines"]),
		min(least.heapGoalMiB, m["go_memstats_next_gc_bytes"]/(1<<20)),
		min(least.residentMiB, m["process_resident_memory_bytes"]/(1<<20)),
	}
	return err
}
