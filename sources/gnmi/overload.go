package gnmi

import (
	"io"
	"runtime"

	"golang.org/x/time/rate"
)

// decoding lets streams decode on only half of the processors. Go shares processors evenly
// among goroutines, so when they are short, hundreds of streams would leave the one that stores their samples
// next to nothing. This way the streams wait instead, and flow control passes that on to the devices.
var decoding = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

// admissions spaces the sessions of a large fabric out. A first sample costs ten times as much as a later one,
// so sessions that began all at once would have a gap after it.
var admissions = rate.NewLimiter(rate.Limit(8*runtime.GOMAXPROCS(0)), 64)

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
