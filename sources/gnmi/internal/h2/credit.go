package h2

import (
	"encoding/binary"
	"net"
	"sync"
)

const (
	http2WindowUpdate      = 8
	http2WindowUpdateBytes = http2HeaderBytes + 4
	// maxHeldCredit leaves every stream half of its window, so holding credit back cannot stall one.
	maxHeldCredit = StreamWindowBytes / 2
)

// batchCredit returns a socket that sends WINDOW_UPDATE frames together. net/http sends one for
// each read, which costs a system call here and wakes the switch's server.
func batchCredit(socket net.Conn) net.Conn { return &creditBatcher{Conn: socket} }

type creditBatcher struct {
	net.Conn
	mu   sync.Mutex
	held []byte
	// credit is what the held frames give to streams. The connection's own window is far larger than theirs.
	credit int
}

func (b *creditBatcher) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	credit, only := creditIn(p)
	b.held, b.credit = append(b.held, p...), b.credit+credit
	if only && b.credit < maxHeldCredit {
		return len(p), nil
	}
	_, err := b.Conn.Write(b.held)
	b.held, b.credit = b.held[:0], 0
	if cap(b.held) > 1<<10 {
		b.held = nil
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// creditIn adds up what p gives to streams, if it has only WINDOW_UPDATE frames. net/http flushes after each
// of those, so they come whole; a long request's last part cannot pass for them, as it is protobuf.
func creditIn(p []byte) (credit int, only bool) {
	for ; len(p) >= http2WindowUpdateBytes; p = p[http2WindowUpdateBytes:] {
		if payloadBytes(p) != 4 || p[3] != http2WindowUpdate {
			return 0, false
		}
		if stream := binary.BigEndian.Uint32(p[5:]); stream != 0 {
			credit += int(binary.BigEndian.Uint32(p[http2HeaderBytes:]))
		}
	}
	return credit, len(p) == 0 && credit > 0
}
