package gnmi

import (
	"context"
	"errors"
	"io"
	"testing"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAStreamHoldsNoSeatWhileItWaitsForTheNetwork(t *testing.T) {
	var s decodePermit
	for range cap(decoding) + 1 { // a seat that was kept would block the last round
		s.take()
		s.take()
		_, _ = waitingReader{decodePermit: &s, from: readerFunc(func([]byte) (int, error) {
			if s.held {
				t.Error("the seat is held during a read")
			}
			return 0, io.EOF
		})}.Read(nil)
	}
}

func TestASessionThatWaitsToSubscribeCanBeStopped(t *testing.T) {
	admission <- struct{}{}
	defer func() { <-admission }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := admit(ctx)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
