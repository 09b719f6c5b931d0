package gnmi

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"railscope/internal/support/access"
)

// A countingListener knows how many connections it has taken, and how many of them are open.
type countingListener struct {
	net.Listener
	taken, open atomic.Int32
}

type countedConn struct {
	net.Conn
	closed atomic.Bool
	open   *atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.taken.Add(1)
	l.open.Add(1)
	return &countedConn{Conn: conn, open: &l.open}, nil
}

func (c *countedConn) Close() error {
	wasClosed := c.closed.Swap(true)
	if !wasClosed {
		c.open.Add(-1)
	}
	return c.Conn.Close()
}

func TestAGoAwayEndsNoStream(t *testing.T) {
	var calls atomic.Int32
	device, listener := &picky{lacks: []string{"/b"}}, &countingListener{Listener: listen(t, "127.0.0.1:0")}
	serveOn(t, listener, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if pathsOf(list)[0] == "/a" {
			calls.Add(1)
		}
		return device.subscribe(call, list)
	}}, grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 100 * time.Millisecond}))
	sink := newRecorder("/a", "/b")
	sink.plan.Subscriptions[1].Origin = "native"
	run(t, Config{Address: listener.Addr().String(), Access: access.Config{Plaintext: true}}, sink)
	sink.awaitFresh(t, "/a")
	sink.locked(func() { sink.downs = nil }) // a busy machine may spend the first connection's life on Capabilities
	before := calls.Load()
	sink.await(t, "old connections to close", func() bool { return listener.taken.Load() >= 6 && listener.open.Load() <= 2 })
	device.lack()
	sink.awaitFresh(t, "/a", "/b")
	sink.expectNoDown(t)
	if calls.Load() != before {
		t.Errorf("the healthy path was subscribed %d more times", calls.Load()-before)
	}
}

func TestCallsBeyondAConnectionsLimitTakeAnother(t *testing.T) {
	sink := newRecorder("/a", "/b")
	sink.plan.Subscriptions[1].Origin = "native"
	run(t, serve(t, &target{subscribe: sample}, grpc.MaxConcurrentStreams(1)), sink)
	sink.awaitFresh(t, "/a", "/b")
}

func TestACallThatWorkedIsMadeAgainWithoutADown(t *testing.T) {
	for name, end := range map[string]error{"unavailable": status.Error(codes.Unavailable, "too old"), "clean": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			sink := newRecorder("/a")
			run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, _ *pb.SubscriptionList) error {
				calls.Add(1)
				for range 60 {
					_ = call.Send(carrying(count("/a", 1)))
					time.Sleep(5 * time.Millisecond)
				}
				return end
			}}), sink, func(c *Client) { c.pace.proven = c.pace.watch })
			sink.await(t, "a third call", func() bool { return calls.Load() >= 3 })
			sink.expectNoDown(t)
		})
	}
}

func TestAStreamThatKeepsFailingIsReportedAlone(t *testing.T) {
	var mended atomic.Bool
	sink := newRecorder("/a", "/b")
	sink.plan.Subscriptions[1].Origin, sink.plan.Serial = "native", true
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if pathsOf(list)[0] == "/b" && !mended.Load() {
			return status.Error(codes.Unavailable, "Server connections are at capacity.")
		}
		return sample(call, list)
	}}), sink)
	sink.await(t, "its problem", func() bool { return sink.problems["native /b"] != "" })
	mended.Store(true)
	sink.await(t, "the problem's end", func() bool { return len(sink.problems) == 0 && sink.values["/b"] != "" })
	sink.expectNoDown(t)
}
