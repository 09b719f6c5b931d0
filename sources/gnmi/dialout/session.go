package dialout

import (
	"context"
	"errors"
	"math"
	"net"

	tunnelpb "github.com/openconfig/grpctunnel/proto/tunnel"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A session is one connection inside a tunnel. We ask for it under a tag, and the
// switch answers with a Tunnel call that starts with that tag.
type sessionID struct {
	address string
	tag     int32
}

type opened struct {
	conn net.Conn
	err  error
}

func (h *hub) open(ctx context.Context, t *target) (net.Conn, error) {
	result := make(chan opened, 1)
	h.mu.Lock()
	h.lastTag = h.lastTag%math.MaxInt32 + 1 // negative tags are the switch's
	id := sessionID{t.address, h.lastTag}
	h.waiting[id] = result
	h.mu.Unlock()
	request := &tunnelpb.Session{Tag: id.tag, Accept: true, Target: t.name, TargetType: t.kind}
	for requests := t.requests; ; {
		select {
		case requests <- request:
			requests = nil
		case r := <-result:
			return r.conn, r.err
		case <-ctx.Done():
			h.settle(id, opened{err: errors.New("the switch has a tunnel but opened no session in it; check that its gNMI server is enabled")})
		case <-t.ctx.Done():
			h.settle(id, opened{err: errors.New("the switch closed its tunnel; if it does so each time, check that its gNMI server is enabled")})
		}
	}
}

// settle gives a session its outcome, and reports false if it has one or was never asked for.
func (h *hub) settle(id sessionID, outcome opened) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	result, ok := h.waiting[id]
	if ok {
		delete(h.waiting, id)
		result <- outcome
	}
	return ok
}

// Tunnel carries the bytes of one session.
func (h *hub) Tunnel(call tunnelpb.Tunnel_TunnelServer) error {
	first, err := call.Recv()
	if err != nil {
		return err
	}
	theirs, ours := net.Pipe()
	defer ours.Close()
	if !h.settle(sessionID{addressOf(call.Context()), first.GetTag()}, opened{conn: theirs}) {
		return status.Errorf(codes.NotFound, "no session was asked for with tag %d", first.GetTag())
	}
	defer context.AfterFunc(call.Context(), func() { _ = ours.Close() })()
	go receiveInto(ours, call)
	for {
		data := make([]byte, 4<<10) // little flows this way, and a sent message may not be changed
		n, err := ours.Read(data)
		if err != nil {
			return call.Send(&tunnelpb.Data{Close: true})
		}
		err = call.Send(&tunnelpb.Data{Data: data[:n]})
		if err != nil {
			return err
		}
	}
}

func receiveInto(conn net.Conn, call tunnelpb.Tunnel_TunnelServer) {
	defer conn.Close()
	for {
		data, err := call.Recv()
		if err == nil && len(data.GetData()) > 0 {
			_, err = conn.Write(data.GetData())
		}
		if err != nil || data.GetClose() {
			return
		}
	}
}
