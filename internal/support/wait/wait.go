// Package wait sleeps, repeats and spaces retries, always for no longer than a context lasts.
package wait

import (
	"context"
	"iter"
	"time"
)

// For sleeps, and reports false if ctx ended first.
func For(ctx context.Context, d time.Duration) bool { return ForOrWake(ctx, d, nil) }

// ForOrWake is For, cut short by a signal on wake.
func ForOrWake(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Every yields after each period, until ctx ends. Periods that the loop's body overruns are left out.
func Every(ctx context.Context, period time.Duration) iter.Seq[time.Time] {
	return ticks(ctx, period, false)
}

// NowAndEvery is Every with a first turn at once.
func NowAndEvery(ctx context.Context, period time.Duration) iter.Seq[time.Time] {
	return ticks(ctx, period, true)
}

func ticks(ctx context.Context, period time.Duration, atOnce bool) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		if atOnce && !yield(time.Now()) {
			return
		}
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if ctx.Err() != nil || !yield(now) {
					return
				}
			}
		}
	}
}
