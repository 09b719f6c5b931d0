package gnmi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	fakegnmi "github.com/openconfig/gnmi/testing/fake/gnmi"
	fakepb "github.com/openconfig/gnmi/testing/fake/proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// openConfigFake serves the fake target of openconfig/gnmi on loopback, where its own Agent would listen everywhere.
type openConfigFake struct {
	pb.UnimplementedGNMIServer
	config *fakepb.Config
}

func (f openConfigFake) Subscribe(call pb.GNMI_SubscribeServer) error {
	client := fakegnmi.NewClient(f.config)
	defer client.Close()
	return client.Run(call)
}

// The fake has no Capabilities, ignores paths, and sends the deprecated form of them.
func TestOpenConfigsFakeTarget(t *testing.T) {
	path := func(leaf ...string) []string {
		return append([]string{"interfaces", "interface[name=swp1]", "state"}, leaf...)
	}
	cfg := serve(t, openConfigFake{config: &fakepb.Config{DisableEof: true, Values: []*fakepb.Value{
		{Path: path("counters", "in-octets"), Repeat: 1, Value: &fakepb.Value_UintValue{UintValue: &fakepb.UintValue{Value: 4000}}},
		{Path: path("oper-status"), Repeat: 1, Value: &fakepb.Value_StringValue{StringValue: &fakepb.StringValue{Value: "UP"}}},
	}}})
	sink := normalize.NewInspector(profile.Builtin())
	run(t, cfg, sink)
	newRecorder().await(t, "two values", func() bool { return len(sink.Result().Values) == 2 })
	expect(t, sink.Result(), "openconfig", []string{"swp1 port.rx_bytes 4000", "swp1 port.up 1"})
}

func TestEveryFormOfLoadArrivesExactly(t *testing.T) {
	for _, form := range forms {
		t.Run(string(form), func(t *testing.T) {
			load, err := loadgen.Listen(loadgen.Config{Ports: 3, Form: form, Interval: 20 * time.Millisecond, Ticks: 5})
			if err != nil {
				t.Fatal(err)
			}
			go func() { _ = load.Run(t.Context()) }()
			sink := normalize.NewInspector(profile.Builtin())
			run(t, Config{Address: load.Switches[0].Address, Access: access.Config{Plaintext: true}}, sink)
			newRecorder().await(t, "the last total", func() bool {
				bytes, _ := sink.Result().Get("swp3", 3, fabric.QueueTxBytes)
				_, whole := sink.Result().Get("swp3", 7, fabric.QueueTxDrops)
				return whole && uint64(bytes) == 3605*loadgen.PerTick(fabric.QueueTxBytes)
			})
			if got := sink.Result(); len(got.Values) != 3*(10+8*4) || len(got.Problems) > 0 {
				t.Errorf("%d values, problems %q", len(got.Values), got.Problems)
			}
		})
	}
}

func TestTheRequestFollowsCapabilitiesPlanAndConfig(t *testing.T) {
	lists := make(chan *pb.SubscriptionList, 1)
	cfg := serve(t, &target{
		capabilities: func(context.Context) (*pb.CapabilityResponse, error) {
			return &pb.CapabilityResponse{
				SupportedModels:    []*pb.ModelData{{Name: "m", Organization: "NVIDIA"}},
				SupportedEncodings: []pb.Encoding{pb.Encoding_ASCII, pb.Encoding_JSON, pb.Encoding_JSON_IETF},
			}, nil
		},
		subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
			lists <- list
			return sample(call, list)
		},
	})
	cfg.SuppressRedundant = true
	sink := newRecorder("/a", "/b[k=*]")
	sink.plan.Encoding, sink.plan.Subscriptions[0].OnChange = "proto", true
	run(t, cfg, sink)
	list := <-lists
	sampled, changed := list.Subscription[0], list.Subscription[1]
	if list.Encoding != pb.Encoding_JSON_IETF || changed.Mode != pb.SubscriptionMode_ON_CHANGE || sampled.Path.Elem[0].Key["k"] != "*" ||
		sampled.SampleInterval != 1e7 || !sampled.SuppressRedundant || sampled.HeartbeatInterval != 1e10 {
		t.Errorf("asked for %v", list)
	}
	sink.await(t, "the models", func() bool { return slices.Equal(sink.models, []string{"NVIDIA", "m"}) })
}

func TestARefusedEncodingGivesWayToTheNext(t *testing.T) {
	sink := newRecorder("/a", "/b")
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if list.Encoding != pb.Encoding_JSON {
			return status.Error(codes.Unimplemented, "unsupported encoding")
		}
		return sample(call, list)
	}}), sink)
	sink.awaitFresh(t, "/a", "/b")
}

// picky refuses any subscription with a path that it lacks, and notes paths that are subscribed twice.
type picky struct {
	mu            sync.Mutex
	lacks, active []string
	twice         atomic.Bool
}

func (p *picky) lack(paths ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lacks = paths
}

func (p *picky) subscribe(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
	mine := func(path string) bool { return slices.Contains(pathsOf(list), path) }
	p.mu.Lock()
	if slices.ContainsFunc(p.active, mine) {
		p.twice.Store(true)
	}
	p.active = append(p.active, pathsOf(list)...)
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.active = slices.DeleteFunc(p.active, mine)
	}()
	return sampleWhile(call, list, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if slices.ContainsFunc(p.lacks, mine) {
			return status.Error(codes.NotFound, "no such path")
		}
		return nil
	})
}

func TestARefusedPathCostsOnlyItself(t *testing.T) {
	device, sink := &picky{lacks: []string{"/b", "/f"}}, newRecorder("/a", "/b", "/c", "/d", "/e", "/f")
	sink.plan.Subscriptions[5].Optional = true
	run(t, serve(t, &target{subscribe: device.subscribe}), sink)
	onlyProblem := func(path string) {
		sink.await(t, "a problem with only "+path, func() bool {
			return len(sink.problems) == 1 && strings.Contains(sink.problems[path], "no such path")
		})
	}
	onlyProblem("/b")
	sink.awaitFresh(t, "/a", "/c", "/d", "/e")

	device.lack("/d", "/f")
	onlyProblem("/d")
	sink.awaitFresh(t, "/a", "/b", "/c", "/e")
	sink.locked(func() {
		if len(sink.downs) > 0 || device.twice.Load() {
			t.Errorf("downs %q; subscribed twice: %v", sink.downs, device.twice.Load())
		}
	})

	device.lack("/a", "/b", "/c", "/d", "/e", "/f")
	sink.awaitDown(t, "no path of profile", "no such path")
}

func TestASerialDeviceIsAskedInTurnAndAgainWhenBusy(t *testing.T) {
	var calls, settingUp atomic.Int32
	var overlapped atomic.Bool
	sink := newRecorder("/a", "/b", "/c")
	sink.plan.Serial = true
	for i := range sink.plan.Subscriptions {
		sink.plan.Subscriptions[i].Origin = fmt.Sprint(i)
	}
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if settingUp.Add(1) > 1 {
			overlapped.Store(true)
		}
		time.Sleep(20 * time.Millisecond)
		settingUp.Add(-1)
		if calls.Add(1) <= 2 {
			return status.Error(codes.Canceled, "System is busy")
		}
		return sample(call, list)
	}}), sink)
	sink.awaitFresh(t, "/a", "/b", "/c")
	if overlapped.Load() || calls.Load() != 5 {
		t.Errorf("overlapped: %v; %d calls, want 5", overlapped.Load(), calls.Load())
	}
}

func TestEachDatabaseHasItsOwnConnection(t *testing.T) {
	var connections sync.Map
	sink := newRecorder("/A/1", "/A/2", "/B/1")
	for i, sub := range sink.plan.Subscriptions {
		sink.plan.Subscriptions[i].Target = sub.Path[0].Name
	}
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		from, _ := peer.FromContext(call.Context())
		if _, used := connections.LoadOrStore(from.Addr.String(), true); used || list.Prefix.Target != list.Subscription[0].Path.Elem[0].Name {
			t.Errorf("%v came on a used connection (%v), or with the wrong target", list, used)
		}
		return sample(call, list)
	}}), sink)
	sink.awaitFresh(t, "/A/1", "/A/2", "/B/1")
}

func TestOnlyAChangedPlanIsSubscribedAgain(t *testing.T) {
	var calls atomic.Int32
	sink := newRecorder("/a")
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		calls.Add(1)
		return sample(call, list)
	}}), sink)
	sink.awaitFresh(t, "/a")
	sink.locked(func() { sink.models = []string{"stale"} })
	sink.epoch.Add(1)
	sink.await(t, "a look at the plan", func() bool { return len(sink.models) == 0 })
	sink.locked(func() { sink.plan = newRecorder("/b").plan })
	sink.epoch.Add(1)
	sink.await(t, "the new path", func() bool { return sink.values["/b"] != "" })
	sink.awaitFresh(t, "/b")
	sink.locked(func() {
		if calls.Load() != 2 || len(sink.downs) > 0 {
			t.Errorf("%d calls, downs %q", calls.Load(), sink.downs)
		}
	})
}

func TestEverySubscriptionReturnsAfterAnOutage(t *testing.T) {
	listener, sink := listen(t, "127.0.0.1:0"), newRecorder("/a", "/b")
	sink.plan.Subscriptions[1].Origin = "native"
	server := serveOn(t, listener, &target{subscribe: sample})
	run(t, Config{Address: listener.Addr().String(), Access: access.Config{Plaintext: true}}, sink)
	sink.awaitFresh(t, "/a", "/b")
	server.Stop()
	sink.awaitDown(t, "connection was lost")
	sink.awaitDown(t, "unreachable", "check the address")
	serveOn(t, listen(t, listener.Addr().String()), &target{subscribe: sample})
	sink.awaitFresh(t, "/a", "/b")
}

func TestKeepAlivesDoNotHideSilence(t *testing.T) {
	sink := newRecorder("/a")
	cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, _ *pb.SubscriptionList) error {
		err := call.Send(carrying(count("/a", 1)))
		for ; err == nil; time.Sleep(5 * time.Millisecond) {
			_, err = call.Send(&pb.SubscribeResponse{}), call.Send(carrying())
		}
		return err
	}})
	cfg.Timeout = 300 * time.Millisecond
	run(t, cfg, sink)
	sink.awaitDown(t, "silent for 300ms")
	sink.awaitFresh(t, "/a")
}

func TestOneSilentStreamIsRestarted(t *testing.T) {
	sink := newRecorder("/a", "/stalls")
	sink.plan.Subscriptions[1].Origin = "native"
	cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if pathsOf(list)[0] == "/a" {
			return sample(call, list)
		}
		err := call.Send(carrying(count("/stalls", 1)))
		<-call.Context().Done()
		return err
	}})
	cfg.Timeout = 300 * time.Millisecond
	run(t, cfg, sink)
	sink.awaitFresh(t, "/a", "/stalls")
	sink.awaitFresh(t, "/a", "/stalls")
}

func TestBadMessagesAreReportedAndTheStreamGoesOn(t *testing.T) {
	sink := newRecorder("/a", "/huge", "/old")
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		switch paths := pathsOf(list); {
		case slices.Contains(paths, "/old"):
			_ = call.Send(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_Error{Error: &pb.Error{Message: "told in band"}}}) //nolint:staticcheck // as old servers do
		case slices.Contains(paths, "/huge"):
			_ = call.Send(carrying(subtree("/huge", strings.Repeat(" ", maxMessageBytes))))
		default:
			_ = call.Send(carrying(subtree("/a", "{")))
			_ = call.Send(carrying(subtree("/large", strings.Repeat(" ", 1<<20)+"2")))
			return sample(call, list)
		}
		<-call.Context().Done()
		return nil
	}}), sink)
	sink.await(t, "three problems", func() bool {
		return strings.Contains(sink.problems["/huge"], "limit of 32 MiB") && strings.Contains(sink.problems["/old"], "told in band") &&
			strings.Contains(sink.problems[partMessages], "not valid JSON") && sink.values["/a"] == "1" && sink.values["/large"] == "2"
	})
}
