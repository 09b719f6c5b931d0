package loadgen

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// ticksBeforeStart makes counters as long on the wire as those of a switch that has been up a while.
const ticksBeforeStart = 3600

// Switch is one gNMI target. Its methods are safe for concurrent use.
type Switch struct {
	// Address is the host:port that it listens on.
	Address  string
	load     *Load
	listener net.Listener
	zero     time.Time // of tick 0

	sent           atomic.Uint64
	hung, flooding atomic.Bool
	clockOffset    atomic.Int64

	mu   sync.Mutex
	boot *boot
}

// A boot is the time between two reboots.
type boot struct {
	up time.Time
	// head is added to the ticks of growth.
	head  int
	ended chan struct{}
}

func newSwitch(l *Load, listener net.Listener, zero time.Time) *Switch {
	return &Switch{
		Address: listener.Addr().String(), load: l, listener: listener, zero: zero,
		boot: &boot{head: ticksBeforeStart, ended: make(chan struct{})},
	}
}

// Reboot ends every subscription, refuses new ones while the switch is down, and then counts from zero.
func (s *Switch) Reboot(down time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.boot.ended)
	up := time.Now().Add(down)
	s.boot = &boot{up: up, head: -s.load.cfg.growth(s.tickAt(up)), ended: make(chan struct{})}
}

// Hang stops or resumes sending. Streams stay open, and counters keep growing.
func (s *Switch) Hang(on bool) { s.hung.Store(on) }

// Flood makes the switch repeat its latest sample as fast as it is taken.
func (s *Switch) Flood(on bool) { s.flooding.Store(on) }

// JumpClock moves the clock that stamps samples.
func (s *Switch) JumpClock(by time.Duration) { s.clockOffset.Add(int64(by)) }

func (s *Switch) tickAt(t time.Time) int { return int(t.Sub(s.zero) / s.load.cfg.Interval) }

func (s *Switch) serve(ctx context.Context) {
	server := grpc.NewServer(grpc.ForceServerCodecV2(passBuffers{encoding.GetCodecV2(proto.Name)}), grpc.WaitForHandlers(true))
	pb.RegisterGNMIServer(server, service{s: s})
	go func() { _ = server.Serve(s.listener) }() // it fails only once stopped
	<-ctx.Done()
	server.Stop()
	_ = s.listener.Close() // in case Serve has not begun
}

// passBuffers sends an encoded message as it is.
type passBuffers struct{ encoding.CodecV2 }

func (c passBuffers) Marshal(v any) (mem.BufferSlice, error) {
	if buffer, ok := v.(mem.Buffer); ok {
		return mem.BufferSlice{buffer}, nil
	}
	return c.CodecV2.Marshal(v)
}

type service struct {
	pb.UnimplementedGNMIServer
	s *Switch
}

func (service) Capabilities(context.Context, *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	return &pb.CapabilityResponse{
		SupportedModels:    []*pb.ModelData{{Name: "openconfig-interfaces"}, {Name: "openconfig-qos"}},
		SupportedEncodings: []pb.Encoding{pb.Encoding_PROTO, pb.Encoding_JSON_IETF},
	}, nil
}

func (v service) Subscribe(call pb.GNMI_SubscribeServer) error {
	request, err := call.Recv()
	if err != nil {
		return err
	}
	list := request.GetSubscribe()
	var wanted []*message
	for i := range v.s.load.layout {
		m := &v.s.load.layout[i]
		if slices.ContainsFunc(list.GetSubscription(), func(sub *pb.Subscription) bool {
			return m.wantedBy(slices.Concat(list.GetPrefix().GetElem(), sub.GetPath().GetElem()))
		}) {
			wanted = append(wanted, m)
		}
	}
	return v.s.stream(call, wanted)
}

var errRebooting = status.Error(codes.Unavailable, "the switch is rebooting")

func (s *Switch) stream(call pb.GNMI_SubscribeServer, wanted []*message) error {
	s.mu.Lock()
	boot := s.boot
	s.mu.Unlock()
	if time.Now().Before(boot.up) {
		return errRebooting
	}
	for synced := false; ; {
		tick := s.tickAt(time.Now())
		at := s.zero.Add(time.Duration(tick) * s.load.cfg.Interval)
		next := at.Add(s.load.cfg.Interval)
		if !s.hung.Load() {
			err := s.send(call, wanted, at.UnixNano()+s.clockOffset.Load(), uint64(boot.head+s.load.cfg.growth(tick)))
			if err == nil && !synced {
				synced, err = true, call.Send(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_SyncResponse{SyncResponse: true}})
			}
			if err != nil {
				return err
			}
			if s.flooding.Load() && len(wanted) > 0 {
				next = at
			}
		}
		select {
		case <-call.Context().Done():
			return nil
		case <-boot.ended:
			return errRebooting
		case <-time.After(time.Until(next)):
		}
	}
}

func (s *Switch) send(call pb.GNMI_SubscribeServer, messages []*message, stamp int64, ticks uint64) error {
	const blockBytes, roomBytes = 32 << 10, 2 << 10
	var e encoder
	var block []byte // gRPC sends later, so it cannot be used again
	for _, m := range messages {
		if cap(block) < roomBytes {
			block = make([]byte, 0, blockBytes)
		}
		response := e.appendResponse(block, m, stamp, ticks)
		block = response[len(response):]
		if err := call.SendMsg(mem.SliceBuffer(response)); err != nil {
			return err
		}
		s.sent.Add(uint64(len(m.perTick)))
	}
	return nil
}
