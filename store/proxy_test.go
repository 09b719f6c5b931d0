//go:build servers

package store

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// fault is what a proxy does to its connections.
type fault int32

const (
	healthy fault = iota
	// silent takes everything and passes nothing on.
	silent
	// cutCopy breaks the connection part of the way into the data of a COPY.
	cutCopy
	// cutAfterCommit passes a COMMIT on, and breaks the connection before the answer.
	cutAfterCommit
)

// proxy stands between a test and its database.
type proxy struct {
	url   string
	fault atomic.Int32
	// cuts counts the connections that a fault has broken.
	cuts atomic.Int32
}

func (p *proxy) set(f fault)     { p.fault.Store(int32(f)) }
func (p *proxy) is(f fault) bool { return p.fault.Load() == int32(f) }

func startProxy(t *testing.T, database string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	u, _ := url.Parse(database)
	target := u.Host
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable&connect_timeout=2"
	p := &proxy{url: u.String()}
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { client.Close() })
			var committing atomic.Bool
			running.Go(func() {
				p.pipe(server, client, func(data []byte) bool {
					committing.Store(p.is(cutAfterCommit) && bytes.Contains(data, []byte("COMMIT\x00")))
					if p.is(cutCopy) && bytes.Contains(data, []byte("PGCOPY")) {
						_, _ = server.Write(data[:len(data)/2])
						return true
					}
					return false
				})
			})
			running.Go(func() { p.pipe(client, server, func([]byte) bool { return committing.Load() }) })
		}
	})
	return p
}

func (p *proxy) pipe(to, from net.Conn, cut func([]byte) bool) {
	defer to.Close()
	defer from.Close()
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		if cut(buf[:n]) {
			p.cuts.Add(1)
			return
		}
		if !p.is(silent) {
			_, _ = to.Write(buf[:n]) // a broken connection also fails the next read
		}
	}
}
