package wait

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces retries from Min, doubling up to Max. Jitter keeps many clients from returning at once.
type Backoff struct {
	Min, Max time.Duration
	last     time.Duration
}

// Next is how long to wait before the next try.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.Min), b.Max)
	return b.last/2 + rand.N(b.last/2+1)
}

// Wait sleeps before the next try, and reports false if ctx ended first.
func (b *Backoff) Wait(ctx context.Context) bool { return For(ctx, b.Next()) }

// Reset starts again from Min, after a success.
func (b *Backoff) Reset() { b.last = 0 }
