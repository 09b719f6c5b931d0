//go:build servers

package gnmi

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

// The tests against real servers run at the product's own pace, and log what each fault cost.

// together runs tests all at once. They mostly wait, and t.Parallel would run only one for each processor.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// A timedRecorder knows when the values of one path arrived.
type timedRecorder struct {
	*recorder
	path     string
	arrivals []time.Time
}

// newTimedRecorder subscribes at an interval of a second, and times the first path.
func newTimedRecorder(paths ...string) *timedRecorder {
	r := &timedRecorder{recorder: newRecorder(paths...), path: paths[0]}
	for i := range paths {
		r.plan.Subscriptions[i].Interval = time.Second
	}
	return r
}

func (r *timedRecorder) Write(stamp int64, readings []fabric.Reading) {
	r.recorder.Write(stamp, readings)
	r.locked(func() {
		if slices.ContainsFunc(readings, func(reading fabric.Reading) bool { return r.paths[reading.Slot-1] == r.path }) {
			r.arrivals = append(r.arrivals, time.Now())
		}
	})
}

// awaitSamples waits for n more samples.
func (r *timedRecorder) awaitSamples(t *testing.T, n int) {
	t.Helper()
	r.locked(func() { n += len(r.arrivals) })
	testenv.Eventually(t, func() (err error) {
		r.locked(func() {
			if len(r.arrivals) < n {
				err = fmt.Errorf("%d samples of %d; downs %q, problems %q", len(r.arrivals), n, r.downs, r.problems)
			}
		})
		return err
	})
}

func (r *timedRecorder) logCost(t *testing.T) {
	t.Helper()
	r.locked(func() {
		var longest time.Duration
		for i := 1; i < len(r.arrivals); i++ {
			longest = max(longest, r.arrivals[i].Sub(r.arrivals[i-1]))
		}
		t.Logf("%s: at most %.1f s between two samples; reported down %d times", t.Name(), longest.Seconds(), len(r.downs))
	})
}

// A tap sees a client's connections.
type tap struct {
	dials, received atomic.Int64
	latest          atomic.Pointer[net.Conn]
}

type tappedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func tapInto(cfg *Config) *tap {
	seen := new(tap)
	cfg.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		seen.dials.Add(1)
		seen.latest.Store(&conn)
		return tappedConn{conn, &seen.received}, nil
	}
	return seen
}
