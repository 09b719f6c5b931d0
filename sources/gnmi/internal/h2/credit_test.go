package h2

import (
	"bytes"
	"net"
	"testing"

	"golang.org/x/net/http2"
)

type writtenSocket struct {
	net.Conn
	wire   bytes.Buffer
	writes int
}

func (s *writtenSocket) Write(p []byte) (int, error) {
	s.writes++
	return s.wire.Write(p)
}

func TestCreditIsSentTogetherAndWhole(t *testing.T) {
	var socket writtenSocket
	var sent bytes.Buffer
	batcher, framer := batchCredit(&socket), http2.NewFramer(&sent, nil)
	flushed := 0
	flush := func(wantWrites int) {
		t.Helper()
		n, err := batcher.Write(sent.Bytes()[flushed:])
		if err != nil || n != sent.Len()-flushed || socket.writes != wantWrites {
			t.Fatalf("wrote %d bytes (%v); the socket has had %d writes, want %d", n, err, socket.writes, wantWrites)
		}
		flushed = sent.Len()
	}
	credit := func(stream uint32) {
		_ = framer.WriteWindowUpdate(0, maxHeldCredit/4)
		_ = framer.WriteWindowUpdate(stream, maxHeldCredit/4)
	}
	for i, writes := range []int{0, 0, 0, 1, 1} {
		credit(uint32(1 + i%2*2))
		flush(writes)
	}
	_ = framer.WritePing(true, [8]byte{})
	flush(2)
	_ = framer.WriteRSTStream(1, http2.ErrCodeCancel) // as long as a WINDOW_UPDATE
	flush(3)
	if !bytes.Equal(socket.wire.Bytes(), sent.Bytes()) {
		t.Errorf("got %x, want %x", socket.wire.Bytes(), sent.Bytes())
	}
}
