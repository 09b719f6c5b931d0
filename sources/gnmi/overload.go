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
	// admission is held by the one session that is about to subscribe.
	admission = make(chan struct{}, 1)
)

// admit spaces the sessions of a large fabric out, and holds each back for a little while streams queue for permits.
// A first sample costs ten times as much as a later one, so sessions that began all at once would have a gap after it.
// A machine that stays busy holds none back past longestWait: coarse samples of a switch are better than none.
func admit(ctx context.Context) error {
	const longestHold, longestWait = time.Second, 30 * time.Second
	arrived := time.Now()
	select {
	case admission <- struct{}{}:
		defer func() { <-admission }()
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

// isOverloaded finds out whether streams queue for permits, by taking one.
func isOverloaded() bool {
	const shortQueue = 10 * time.Millisecond
	var probe decodePermit
	defer probe.release()
	began := time.Now()
	probe.take()
	return time.Since(began) >= shortQueue
}

// A decodePermit is one stream's place among those that decode.
type decodePermit struct{ held bool }

func (s *decodePermit) take() {
	if !s.held {
		decoding <- struct{}{}
		s.held = true
	}
}

func (s *decodePermit) release() {
	if s.held {
		<-decoding
		s.held = false
	}
}

// A waitingReader gives the permit up before it waits for the network. So a permit is held for a buffer of messages.
type waitingReader struct {
	from         io.Reader
	decodePermit *decodePermit
}

func (r waitingReader) Read(p []byte) (int, error) {
	r.decodePermit.release()
	return r.from.Read(p)
}
