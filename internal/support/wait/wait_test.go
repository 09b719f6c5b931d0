package wait

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnsKeepThePeriodAndEndWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		began := time.Now()
		var turns []float64
		for now := range NowAndEvery(ctx, time.Second) {
			turns = append(turns, now.Sub(began).Seconds())
			For(ctx, 300*time.Millisecond)
		}
		if !slices.Equal(turns, []float64{0, 1, 2, 3}) || For(ctx, time.Hour) || time.Since(began) != 3500*time.Millisecond {
			t.Errorf("turns at %v, and the end after %v", turns, time.Since(began))
		}
	})
}

func TestBackoffDoublesUpToMax(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := Backoff{Min: time.Second, Max: 4 * time.Second}
		for _, most := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 4 * time.Second} {
			start := time.Now()
			b.Wait(context.Background())
			if waited := time.Since(start); waited < most/2 || waited > most {
				t.Errorf("waited %v, want %v to %v", waited, most/2, most)
			}
		}
	})
}
