package loadgen

import (
	"encoding/binary"
	"net"
)

const (
	// A gRPC message follows a byte that says whether it is compressed, and four of its length.
	grpcHeaderBytes = 5
	// An HTTP/2 frame starts with its payload's length in 3 bytes, its type, its flags and its stream (RFC 9113, 4.1).
	frameHeaderBytes = 9
	dataFrame        = 0
)

var framedSync = appendNumber([]byte{0, 0, 0, 0, 2}, responseSync, 1)

func messageBytes(header []byte) int { return int(binary.BigEndian.Uint32(header[1:])) }

func appendFramed(b []byte, stamp int64, body []byte) []byte {
	start := len(b)
	b = appendResponse(append(b, make([]byte, grpcHeaderBytes)...), stamp, body)
	binary.BigEndian.PutUint32(b[start+1:], uint32(len(b)-start-grpcHeaderBytes))
	return b
}

type cuttingListener struct{ net.Listener }

func (l cuttingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &cuttingSocket{Conn: socket, streams: map[uint32]*progress{}}, nil
}

// A cuttingSocket gives each message a DATA frame of its own, as gRPC's server does.
// Large frames would be cheaper to read than what a switch sends.
type cuttingSocket struct {
	net.Conn
	streams map[uint32]*progress
	// unsent is the start of a frame.
	unsent, out []byte
}

func (c *cuttingSocket) Write(p []byte) (int, error) {
	c.unsent, c.out = append(c.unsent, p...), c.out[:0]
	rest := c.unsent
	for len(rest) >= frameHeaderBytes {
		end := frameHeaderBytes + int(binary.BigEndian.Uint32(rest)>>8)
		if end > len(rest) {
			break
		}
		c.cut(rest[:end])
		rest = rest[end:]
	}
	c.unsent = append(c.unsent[:0], rest...)
	if len(c.out) > 0 {
		_, err := c.Conn.Write(c.out)
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *cuttingSocket) cut(frame []byte) {
	if kind, flags := frame[3], frame[4]; kind != dataFrame || flags != 0 {
		c.out = append(c.out, frame...)
		return
	}
	stream := binary.BigEndian.Uint32(frame[5:])
	if c.streams[stream] == nil {
		c.streams[stream] = new(progress)
	}
	for message, payload := c.streams[stream], frame[frameHeaderBytes:]; len(payload) > 0; {
		n := message.take(payload)
		c.out = append(binary.BigEndian.AppendUint32(c.out, uint32(n)<<8|dataFrame), frame[4:frameHeaderBytes]...)
		c.out, payload = append(c.out, payload[:n]...), payload[n:]
	}
}

// progress is how much of a message has passed. Flow control may end a frame anywhere in it.
type progress struct {
	header [grpcHeaderBytes]byte
	passed int
}

// take returns how many bytes of p belong to the message.
func (m *progress) take(p []byte) int {
	if m.passed < grpcHeaderBytes && m.passed+copy(m.header[m.passed:], p) < grpcHeaderBytes {
		m.passed += len(p)
		return len(p)
	}
	whole := grpcHeaderBytes + messageBytes(m.header[:])
	n := min(len(p), whole-m.passed)
	m.passed = (m.passed + n) % whole
	return n
}
