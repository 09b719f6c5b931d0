package gnmi

import (
	"context"
	"net/http"
	"sync"
)

// A link gives calls their connections. They share one until it takes no more of them, as after a GOAWAY.
// Later calls then share a new one, and the old one closes with its last call.
type link struct {
	connect func(context.Context) (*http.ClientConn, error)

	mu     sync.Mutex
	shared *connection
}

type connection struct {
	*http.ClientConn
	calls int
}

// take returns a connection for one call, which then releases it. One that is alone is never shared.
func (l *link) take(ctx context.Context, alone bool) (*connection, error) {
	if !alone {
		conn := l.join()
		if conn != nil {
			return conn, nil
		}
	}
	opened, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := &connection{ClientConn: opened, calls: 1}
	if !alone {
		l.share(conn)
	}
	return conn, nil
}

// join returns the shared connection, or nil if there is none that takes another call.
func (l *link) join() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shared == nil {
		return nil
	}
	err := l.shared.Reserve()
	if err != nil {
		return nil
	}
	l.shared.calls++
	return l.shared
}

func (l *link) share(conn *connection) {
	l.mu.Lock()
	old := l.shared
	l.shared = conn
	unused := old != nil && old.calls == 0
	l.mu.Unlock()
	if unused {
		_ = old.Close()
	}
}

// retire sends later calls to a new connection.
func (l *link) retire() { l.share(nil) }

func (l *link) release(conn *connection) {
	l.mu.Lock()
	conn.calls--
	unused := conn.calls == 0 && conn != l.shared
	l.mu.Unlock()
	if unused {
		_ = conn.Close()
	}
}
