package gnmi

import (
	"context"
	"io"
	"runtime"
	"time"

	"golang.org/x/time/rate"
)

// decoding lets streams decode on only half of the processors. Go shares processors evenly
// among goroutines, so when they are short, hundreds of streams would leave the one that stores their samples
// next to nothing. This way the streams wait instead, and flow control passes that on to the devices.
var decoding = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

var (
	admissions = rate.NewLimiter(rate.Limit(12*runtime.GOMAXPROCS(0)), 48)
	// entrance is held by the one session that is about to subscribe.
	entrance = make(chan struct{}, 1)
)

// admit spaces the sessions of a large fabric out, and holds each back for a little while streams queue for seats.
// A first sample costs ten times as much as a later one, so sessions that began all at once would have a gap after it.
// A machine that stays busy holds none back past longestWait: coarse samples of a switch are better than none.
func admit(ctx context.Context) error {
	const longestHold, longestWait = time.Second, 30 * time.Second
	arrived := time.Now()
	select {
	case entrance <- struct{}{}:
		defer func() { <-entrance }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for began := time.Now(); time.Since(began) < longestHold && time.Since(arrived) < longestWait; {
		if !isOverloaded() {
			break
		}
	}
	return admissions.Wait(ctx)
}

// isOverloaded finds out whether streams queue for seats, by taking one.
func isOverloaded() bool {
	const shortQueue = 10 * time.Millisecond
	var probe seat
	defer probe.release()
	began := time.Now()
	probe.take()
	return time.Since(began) >= shortQueue
}

// A seat is one stream's place among those that decode.
type seat struct{ held bool }

func (s *seat) take() {
	if !s.held {
		decoding <- struct{}{}
		s.held = true
	}
}

func (s *seat) release() {
	if s.held {
		<-decoding
		s.held = false
	}
}

// A waitingReader gives the seat up before it waits for the network. So a seat is held for a buffer of messages.
type waitingReader struct {
	from io.Reader
	seat *seat
}

func (r waitingReader) Read(p []byte) (int, error) {
	r.seat.release()
	return r.from.Read(p)
}
