package gnmi

import (
	"encoding/binary"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

// A requestBody is the client's side of a call: one message, and then any polls.
type requestBody struct {
	unsent, poll []byte
	staysOpen    bool
	polls        <-chan time.Time
	closed       chan struct{}
	closing      sync.Once
}

func newRequestBody(r request, gzip bool) (*requestBody, error) {
	first, err := frameOf(r.message, gzip)
	if err != nil {
		return nil, err
	}
	body := &requestBody{unsent: first, staysOpen: r.staysOpen, polls: r.polls, closed: make(chan struct{})}
	if r.polls != nil {
		body.poll, err = frameOf(pollRequest, gzip)
	}
	return body, err
}

func frameOf(message proto.Message, gzip bool) ([]byte, error) {
	msg, err := proto.Marshal(message)
	if err != nil {
		return nil, err
	}
	header := []byte{0}
	if gzip {
		header[0], msg = 1, deflate(msg)
	}
	return append(binary.BigEndian.AppendUint32(header, uint32(len(msg))), msg...), nil
}

func (b *requestBody) Read(p []byte) (int, error) {
	if len(b.unsent) == 0 {
		if !b.staysOpen {
			return 0, io.EOF
		}
		select {
		case <-b.polls:
			b.unsent = b.poll
		case <-b.closed:
			return 0, io.ErrClosedPipe
		}
	}
	n := copy(p, b.unsent)
	b.unsent = b.unsent[n:]
	return n, nil
}

func (b *requestBody) Close() error {
	b.closing.Do(func() { close(b.closed) })
	return nil
}
