package dialout

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"

	tunnelpb "github.com/openconfig/grpctunnel/proto/tunnel"
	"google.golang.org/grpc/peer"

	"railscope/fabric"
)

// hub is the Tunnel service: it knows which switch is behind which connection.
type hub struct {
	tunnelpb.UnimplementedTunnelServer
	log *slog.Logger

	mu      sync.Mutex
	targets map[string]*target // by fabric.DeviceKey
	// registered is closed and replaced when a target is added.
	registered chan struct{}
	waiting    map[sessionID]chan opened
	lastTag    int32
}

func newHub(log *slog.Logger) *hub {
	return &hub{log: log, targets: map[string]*target{}, registered: make(chan struct{}), waiting: map[sessionID]chan opened{}}
}

// A client is one Register call. Only that call's goroutine sends on it.
type client struct {
	address  string
	requests chan *tunnelpb.Session
	// ctx ends with the call, and evict ends the call.
	ctx   context.Context
	evict context.CancelCauseFunc
}

type target struct {
	*client
	name, kind string
}

func addressOf(ctx context.Context) string {
	p, _ := peer.FromContext(ctx) // gRPC sets it on every call
	return p.Addr.String()
}

// Register holds a switch's control stream.
func (h *hub) Register(call tunnelpb.Tunnel_RegisterServer) error {
	c := &client{address: addressOf(call.Context()), requests: make(chan *tunnelpb.Session)}
	c.ctx, c.evict = context.WithCancelCause(call.Context())
	defer c.evict(nil)
	defer h.remove(c, "")
	received := make(chan *tunnelpb.RegisterOp)
	go c.receive(call, received)
	for {
		var reply *tunnelpb.RegisterOp
		select {
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case session := <-c.requests:
			reply = sessionOp(session)
		case op := <-received:
			reply = h.answer(c, op)
		}
		if reply == nil {
			continue
		}
		err := call.Send(reply)
		if err != nil {
			return err
		}
	}
}

func (c *client) receive(call tunnelpb.Tunnel_RegisterServer, received chan<- *tunnelpb.RegisterOp) {
	for {
		op, err := call.Recv()
		if err != nil {
			c.evict(err)
			return
		}
		select {
		case received <- op:
		case <-c.ctx.Done():
			return
		}
	}
}

func sessionOp(s *tunnelpb.Session) *tunnelpb.RegisterOp {
	return &tunnelpb.RegisterOp{Registration: &tunnelpb.RegisterOp_Session{Session: s}}
}

func (h *hub) answer(c *client, op *tunnelpb.RegisterOp) *tunnelpb.RegisterOp {
	const onlyCollects = "this server only collects from the targets that register with it"
	switch t, session := op.GetTarget(), op.GetSession(); {
	case t != nil:
		reply := &tunnelpb.Target{Target: t.GetTarget(), TargetType: t.GetTargetType(), Accept: true}
		err := h.update(c, t)
		if err != nil {
			reply.Accept, reply.Error = false, err.Error()
		}
		return &tunnelpb.RegisterOp{Registration: &tunnelpb.RegisterOp_Target{Target: reply}}
	case session.GetError() != "":
		h.settle(sessionID{c.address, session.GetTag()}, opened{err: fmt.Errorf(
			"the switch refused a session in its tunnel (%.300s); check that its gNMI server is enabled", session.GetError())})
		return nil
	case session != nil:
		return sessionOp(&tunnelpb.Session{Tag: session.GetTag(), Error: onlyCollects})
	}
	return &tunnelpb.RegisterOp{Registration: &tunnelpb.RegisterOp_Subscription{Subscription: &tunnelpb.Subscription{Error: onlyCollects}}}
}

// update adds or removes a target. Those of other services, such as SSH, are accepted and never used.
func (h *hub) update(c *client, t *tunnelpb.Target) error {
	key := fabric.DeviceKey(t.GetTarget())
	switch {
	case key == "" || len(t.GetTarget()) > maxNameBytes:
		return fmt.Errorf("a target's name must have 1 to %d bytes", maxNameBytes)
	case !strings.EqualFold(strings.ReplaceAll(t.GetTargetType(), "-", "_"), tunnelpb.TargetType_GNMI_GNOI.String()):
		return nil
	case t.GetOp() == tunnelpb.Target_REMOVE:
		h.remove(c, key)
		return nil
	}
	return h.add(key, &target{c, t.GetTarget(), t.GetTargetType()})
}

// add lets the newest tunnel have a name, because a switch that reboots leaves its old one open.
func (h *hub) add(key string, t *target) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.targets[key]
	if old == nil && len(h.targets) >= maxTargets {
		return fmt.Errorf("the limit of %d targets is reached", maxTargets)
	}
	if old != nil && old.client != t.client {
		h.log.Warn("a new tunnel replaces an open one; if this repeats, two switches share a target-name",
			"target", t.name, "old", old.address, "new", t.address)
		old.evict(errors.New("another tunnel registered the same target name"))
	}
	h.targets[key] = t
	close(h.registered)
	h.registered = make(chan struct{})
	return nil
}

// remove forgets one of a client's targets, or with no key all of them.
func (h *hub) remove(c *client, key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.targets, func(k string, t *target) bool { return t.client == c && (key == "" || key == k) })
}

// await returns nil if ctx ends before the target registers.
func (h *hub) await(ctx context.Context, name string) *target {
	for {
		h.mu.Lock()
		t, registered := h.targets[fabric.DeviceKey(name)], h.registered
		h.mu.Unlock()
		if t != nil {
			return t
		}
		select {
		case <-registered:
		case <-ctx.Done():
			return nil
		}
	}
}
