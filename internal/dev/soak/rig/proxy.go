// Package rig is what the soak and the tests of shards share: a collector as a process of its own,
// a proxy that fails on demand, and a load whose totals are checked against the database.
package rig

import (
	"bytes"
	"net"
	"net/url"
	"sync"
)

// Proxy stands between a collector and a server, and misbehaves when told to.
type Proxy struct {
	listener net.Listener
	server   string

	mu           sync.Mutex
	changed      *sync.Cond
	down, silent bool
	conns        map[net.Conn]bool
	watched      []byte
	onSeen       func()
	cutOnSeen    bool
}

// NewProxy listens on a free loopback port.
func NewProxy(server string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, server: server, conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	go p.accept()
	return p, nil
}

// ProxyDatabase returns a proxy for a PostgreSQL URL, and the URL that leads through it, without TLS.
func ProxyDatabase(database string) (*Proxy, string, error) {
	u, err := url.Parse(database)
	if err != nil {
		return nil, "", errBadURL
	}
	if u.Port() == "" {
		u.Host += ":5432"
	}
	p, err := NewProxy(u.Host)
	if err != nil {
		return nil, "", err
	}
	u.Host, u.RawQuery = p.Address(), "sslmode=disable"
	return p, u.String(), nil
}

// Address is the host:port to connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// Cut breaks every connection.
func (p *Proxy) Cut() {
	p.update(func() {
		for conn := range p.conns {
			conn.Close()
		}
		clear(p.conns)
	})
}

// SetDown breaks every connection, and each new one until it is called with false.
func (p *Proxy) SetDown(down bool) {
	p.update(func() { p.down = down })
	if down {
		p.Cut()
	}
}

// SetSilent makes the proxy accept connections and pass nothing on.
func (p *Proxy) SetSilent(silent bool) { p.update(func() { p.silent = silent }) }

// Watch returns a channel that is closed when a client next sends text. With cut, only half of
// that packet is passed on, and its connection is broken.
func (p *Proxy) Watch(text string, cut bool) <-chan struct{} {
	seen := make(chan struct{})
	p.update(func() { p.watched, p.cutOnSeen, p.onSeen = []byte(text), cut, func() { close(seen) } })
	return seen
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.SetDown(true)
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.server)
		if err != nil {
			client.Close()
			continue
		}
		p.update(func() { p.conns[client], p.conns[server] = true, true })
		go p.pipe(server, client, true)
		go p.pipe(client, server, false)
	}
}

func (p *Proxy) pipe(to, from net.Conn, toServer bool) {
	defer p.update(func() {
		from.Close()
		to.Close()
		delete(p.conns, from)
	})
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		passed := p.admit(from, buf[:n], toServer)
		_, err = to.Write(passed)
		if err != nil || len(passed) < n {
			return
		}
	}
}

// admit waits out a silence, and returns as much of data as may pass.
func (p *Proxy) admit(from net.Conn, data []byte, toServer bool) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.silent && p.conns[from] {
		p.changed.Wait()
	}
	if p.down || !p.conns[from] {
		return nil
	}
	if toServer && p.watched != nil && bytes.Contains(data, p.watched) {
		p.onSeen()
		p.watched = nil
		if p.cutOnSeen {
			return data[:len(data)/2]
		}
	}
	return data
}
