// Package heap paces the garbage collector for a process whose heap is mostly state that lasts.
package heap

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"railscope/internal/support/wait"
)

// roomForGarbage is what the heap may grow by between collections, within the bounds of gcPercent.
const roomForGarbage = 64 << 20

func gcPercent(liveBytes uint64) int { return int(min(50, max(10, 100*roomForGarbage/(liveBytes+1)))) }

// Pace keeps the heap close to what is live, until ctx ends. Nearly all of a large heap is state that
// lasts, so Go's default of doubling it is waste; but a small one is not worth collecting so often.
func Pace(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	set := 0
	for range wait.NowAndEvery(ctx, time.Second) {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != set {
			debug.SetGCPercent(percent)
			set = percent
		}
	}
}
