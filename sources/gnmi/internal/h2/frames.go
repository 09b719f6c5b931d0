package h2

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
)

// An HTTP/2 frame starts with its payload's length in 3 bytes, its type, its flags and its stream (RFC 9113, 4.1).
const (
	http2HeaderBytes = 9
	http2Data        = 0
	http2Settings    = 4
	// http2FrameBytes is the largest payload that every endpoint takes.
	http2FrameBytes = 1 << 14
)

// joinFrames returns a socket on which DATA frames that arrive together read as one. gRPC servers send
// a frame for each message, and net/http allocates, takes locks and wakes a goroutine for each frame.
func joinFrames(socket net.Conn) net.Conn {
	return joinedSocket{socket, bufio.NewReaderSize(&frameJoiner{from: socket}, http2FrameBytes)}
}

type joinedSocket struct {
	net.Conn
	joined io.Reader
}

func (s joinedSocket) Read(p []byte) (int, error) { return s.joined.Read(p) }

// A frameJoiner joins only whole frames without flags, of one stream and one read. So it holds nothing
// back, and flow control counts the same bytes.
type frameJoiner struct {
	from io.Reader
	// Of a frame that began in an earlier read: as much of its header as has come, and the payload still to come.
	header      [http2HeaderBytes]byte
	headerBytes int
	payloadLeft int
}

func payloadBytes(header []byte) int { return int(binary.BigEndian.Uint32(header) >> 8) }

func (j *frameJoiner) Read(p []byte) (int, error) {
	n, err := j.from.Read(p)
	in := p[:n]
	out := j.pass(in)
	var open []byte // the header of the frame that the next may join
	for in = in[out:]; len(in) >= http2HeaderBytes && len(in) >= http2HeaderBytes+payloadBytes(in); {
		size := payloadBytes(in)
		frame := in[:http2HeaderBytes+size]
		in = in[len(frame):]
		if open != nil && string(open[3:]) == string(frame[3:http2HeaderBytes]) && payloadBytes(open)+size <= http2FrameBytes {
			binary.BigEndian.PutUint32(open, uint32(payloadBytes(open)+size)<<8|http2Data)
			out += copy(p[out:], frame[http2HeaderBytes:])
			continue
		}
		open = nil
		if frame[3] == http2Data && frame[4] == 0 {
			open = p[out : out+http2HeaderBytes]
		} else if frame[3] == http2Settings {
			limitFrameSize(frame[http2HeaderBytes:])
		}
		out += copy(p[out:], frame)
	}
	j.begin(in)
	return out + copy(p[out:], in), err
}

// limitFrameSize hides that a server takes large frames. For each stream net/http would keep a
// buffer of that size, up to 512 KiB, to send the one short request.
func limitFrameSize(settings []byte) {
	const maxFrameSize, settingBytes = 5, 6 // two bytes name a setting, and four give its value
	for ; len(settings) >= settingBytes; settings = settings[settingBytes:] {
		if value := settings[2:]; binary.BigEndian.Uint16(settings) == maxFrameSize {
			binary.BigEndian.PutUint32(value, min(binary.BigEndian.Uint32(value), http2FrameBytes))
		}
	}
}

// begin notes the start of a frame that is not whole.
func (j *frameJoiner) begin(start []byte) {
	if len(start) > 0 {
		j.headerBytes = copy(j.header[:], start[:1])
		j.pass(start[1:])
	}
}

// pass returns how many bytes belong to the frame that has begun.
func (j *frameJoiner) pass(in []byte) (n int) {
	if j.headerBytes > 0 {
		n = copy(j.header[j.headerBytes:], in)
		j.headerBytes += n
		if j.headerBytes == http2HeaderBytes {
			j.headerBytes, j.payloadLeft = 0, payloadBytes(j.header[:])
		}
	}
	payload := min(j.payloadLeft, len(in)-n)
	j.payloadLeft -= payload
	return n + payload
}
