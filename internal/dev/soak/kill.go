package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"railscope/internal/support/wait"
)

// A moment is when a round's kill comes: just after the collector has sent some text to the database, or at random.
type moment struct {
	name, text string
	// stopping says that the text is only sent once a clean stop has been asked for.
	stopping bool
}

var (
	inMigration = moment{name: "migration", text: "CREATE TABLE port_rows"}
	atRandom    = moment{name: "random"}
	inCommit    = moment{name: "commit", text: "COMMIT\x00"}
	inCopy      = moment{name: "copy", text: "PGCOPY"}
	inRollup    = moment{name: "rollup", text: "INSERT INTO queue_rollups", stopping: true}
)

// killRounds runs trials, at full and adaptive resolution in turn, until it has killed enough collectors.
func killRounds(ctx context.Context, o options) (string, error) {
	done, byMoment, trials := 0, map[string]int{}, 0
	kill := func(ctx context.Context, t *trial, m moment) error {
		done++
		byMoment[m.name]++
		return t.kill(ctx, m)
	}
	for ; done < o.kills; trials++ {
		err := try(ctx, o, func(ctx context.Context, t *trial) error {
			moments := []moment{inCopy, inRollup, atRandom, inCommit, atRandom}
			if trials%2 == 1 {
				// Rows are rare now, and most growth is in the saved values or not spooled at all.
				t.resolution, moments = "adaptive", []moment{atRandom, inRollup, atRandom}
			}
			err := errors.Join(t.collector.Configure(t.config("")), t.collector.Start(ctx), kill(ctx, t, inMigration))
			if err != nil {
				return err
			}
			err = t.begin(ctx)
			if err != nil {
				return err
			}
			for t.growing(ctx) && done < o.kills {
				err := errors.Join(kill(ctx, t, moments[done%len(moments)]), t.collector.Start(ctx))
				if err != nil {
					return err
				}
			}
			return t.finish(ctx)
		})
		if err != nil {
			return "", fmt.Errorf("in trial %d, after %d kills: %w", trials+1, done, err)
		}
	}
	return fmt.Sprintf("totals are exact after %d kills in %d trials: %v", done, trials, byMoment), nil
}

func (t *trial) kill(ctx context.Context, m moment) error {
	if m == atRandom {
		wait.For(ctx, rand.N(3*time.Second))
		return t.collector.Kill()
	}
	if m.stopping {
		err := errors.Join(t.collector.AwaitMetric(ctx, "railscope_target_up", float64(t.switches)), t.awaitReadings(ctx, 2))
		if err != nil {
			return err
		}
	}
	seen := t.proxy.Watch(m.text, false)
	if m.stopping {
		_ = t.collector.Signal(syscall.SIGTERM) // Kill tells if it had ended
	}
	err := await(ctx, seen, "its "+m.name)
	wait.For(ctx, rand.N(2*time.Millisecond))
	return errors.Join(err, t.collector.Kill())
}
