package gnmi

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/fabric"
)

// A stalling target leaves some paths out of its samples.
type stalling struct {
	// curable ends the stall at the next subscription. snapshot gives each subscription one whole sample.
	curable, snapshot bool
	stalled           atomic.Pointer[[]string]
	calls             sync.Map // of *atomic.Int32, by path
}

func (s *stalling) stall(paths ...string) { s.stalled.Store(&paths) }

func (s *stalling) callsFor(path string) *atomic.Int32 {
	calls, _ := s.calls.LoadOrStore(path, new(atomic.Int32))
	return calls.(*atomic.Int32)
}

func (s *stalling) subscribe(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
	if s.curable {
		s.stall()
	}
	for _, path := range pathsOf(list) {
		s.callsFor(path).Add(1)
	}
	for whole := s.snapshot; call.Context().Err() == nil; whole = false {
		var updates []*pb.Update
		for _, path := range pathsOf(list) {
			if whole || !slices.Contains(*s.stalled.Load(), path) {
				updates = append(updates, count(path, 1))
			}
		}
		_ = call.Send(carrying(updates...))
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// start subscribes to two fast paths and a slow one, and waits until their pace is known.
func (s *stalling) start(t *testing.T, timeout time.Duration) *recorder {
	s.stall()
	cfg, sink := serve(t, &target{subscribe: s.subscribe}), newRecorder("/ports", "/queues", "/bgp")
	cfg.Timeout, sink.plan.Subscriptions[2].Interval = timeout, time.Minute
	run(t, cfg, sink, func(c *Client) { c.cfg.stall = 400 * time.Millisecond })
	sink.await(t, "many samples", func() bool { return sink.writes > 50 })
	return sink
}

func TestStalledCountersAreSubscribedAgainBeforeTheTimeout(t *testing.T) {
	for _, stalled := range [][]string{{"/ports", "/queues"}, {"/queues"}} {
		t.Run(fmt.Sprint(stalled), func(t *testing.T) {
			t.Parallel()
			device := &stalling{curable: true}
			sink := device.start(t, time.Hour)
			device.stall(stalled...)
			sink.await(t, "a new subscription", func() bool { return device.callsFor("/queues").Load() > 1 })
			sink.awaitFresh(t, "/bgp", "/ports", "/queues")
			sink.expectNoDown(t)
		})
	}
}

func TestALastingStallOfOnePathLeavesTheOthersAlone(t *testing.T) {
	t.Parallel()
	device := new(stalling)
	sink := device.start(t, 600*time.Millisecond)
	device.stall("/queues")
	sink.await(t, "three tries", func() bool { return device.callsFor("/queues").Load() >= 4 })
	sink.locked(func() {
		if len(sink.problems) != 1 || !strings.Contains(sink.problems["/queues"], "have stopped") || device.callsFor("/ports").Load() != 3 {
			t.Errorf("problems %q; the healthy path was subscribed %d times", sink.problems, device.callsFor("/ports").Load())
		}
	})
	device.stall()
	sink.await(t, "the problem's end", func() bool { return len(sink.problems) == 0 })
	sink.expectNoDown(t)
}

func TestALastingStallOfAllCountersKeepsTheTargetDown(t *testing.T) {
	t.Parallel()
	device := &stalling{snapshot: true}
	sink := device.start(t, time.Second)
	device.stall("/ports", "/queues")
	sink.await(t, "the problem", func() bool { return sink.problems[fabric.PartCounters] != "" })
	sink.await(t, "two more sessions", func() bool {
		if sink.problems[fabric.PartCounters] == "" {
			t.Error("the problem was withdrawn")
			return true
		}
		return len(sink.downs) >= 2
	})
	device.stall()
	sink.await(t, "its end", func() bool { return len(sink.problems) == 0 })
}

// play gives a session one look a second, with values at the seconds that heard names. It returns when the path stalls.
func play(t *testing.T, sub fabric.Subscription, seconds int, heard func(second int) uint32) (stalledAt int) {
	c, err := New(Config{Address: "unused"}, newRecorder(), nil)
	if err != nil {
		t.Fatal(err)
	}
	s := newSession(c)
	path := c.cfg.follow([]fabric.Subscription{sub})[0]
	for second := 1; second <= seconds; second++ {
		path.saw.Store(heard(second))
		path.advance(time.Second, time.Duration(second)*time.Second)
		s.judgePath(path)
		if path.stalled {
			return second
		}
	}
	return 0
}

func TestWhenAPathCountsAsStalled(t *testing.T) {
	every := func(gap, first, last int) func(int) uint32 {
		return func(second int) uint32 {
			if second == 1 || second >= first && second <= last && (second-first)%gap == 0 {
				return sawValues
			}
			return sawNothing
		}
	}
	deleted := func(second int) uint32 {
		if second == 61 {
			return sawDelete
		}
		return every(1, 1, 60)(second)
	}
	streamed, polled := fabric.Subscription{Interval: time.Second}, fabric.Subscription{Interval: time.Second, Poll: true}
	for name, c := range map[string]struct {
		sub   fabric.Subscription
		heard func(int) uint32
		want  int
	}{
		"a steady stream":       {streamed, every(1, 1, 60), 64},
		"a poll":                {polled, every(1, 1, 60), 75},
		"at 10 s":               {fabric.Subscription{Interval: 10 * time.Second}, every(10, 1, 61), 91},
		"slower than was asked": {streamed, every(10, 3, 63), 83},
		"sent only once":        {streamed, every(1, 1, 1), 0},
		"deleted":               {streamed, deleted, 0},
	} {
		got := play(t, c.sub, 200, c.heard)
		if got != c.want {
			t.Errorf("%s: stalled at %d s, want %d", name, got, c.want)
		}
	}
}

func TestASlowFirstSampleIsWaitedFor(t *testing.T) {
	// The first wait is four timeouts. Meanwhile a slow path has answered.
	for _, delay := range []time.Duration{400 * time.Millisecond, 1100 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			t.Parallel()
			sink := newRecorder("/a", "/slow")
			sink.plan.Subscriptions[1].Interval = time.Minute
			cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
				_ = call.Send(carrying(count("/slow", 1)))
				select {
				case <-time.After(delay):
				case <-call.Context().Done():
				}
				return sample(call, list)
			}})
			cfg.Timeout = 200 * time.Millisecond
			run(t, cfg, sink)
			sink.await(t, "values and no problem", func() bool { return sink.values["/a"] != "" && len(sink.problems) == 0 })
		})
	}
}

func TestValuesOutsideTheSubscriptionAreSignsOfLife(t *testing.T) {
	for subscribed, want := range map[string]uint8{
		"/qos/if[id=*]/queues": 1, "/oc:qos/if/queues": 1, "/q*/*": 1, "/qos/.../bytes": 1, "/qos/if[id=b]": 0, "/junos/qmon-sw": 0,
	} {
		got := subscriptionOf([]fabric.Path{mustParse(subscribed)}, mustParse("/qos/if[id=a]/queues/bytes"))
		if got != want {
			t.Errorf("%s: got %d, want %d", subscribed, got, want)
		}
	}
	subs := new(Config).follow(newRecorder("/junos/qmon-sw", "/bgp").plan.Subscriptions)
	r := newReceiver(new(attempt), subs, newDecoder(new(tally), new(sync.Mutex)))
	for _, step := range []struct {
		path string
		want uint32
	}{{"/cos/bytes", sawValues}, {"/bgp/state", sawNothing}, {"/junos/qmon-sw/bytes", sawValues}, {"/cos/bytes", sawNothing}} {
		r.take(encoded(carrying(count(step.path, 1))))
		got := subs[0].saw.Swap(sawNothing)
		if got != step.want {
			t.Errorf("after %s the first subscription saw %d, want %d", step.path, got, step.want)
		}
	}
}

func TestEventsHaveACallAndASmallCacheOfTheirOwn(t *testing.T) {
	plan := newRecorder("/counters", "/wjh/channel[name=*]/events").plan
	plan.Subscriptions[1].OnChange = true
	calls := batches(plan.Subscriptions, nil)
	if len(calls) != 2 {
		t.Fatalf("the calls are %v", calls)
	}
	r := newReceiver(new(attempt), new(Config).follow(calls[1]), newDecoder(new(tally), new(sync.Mutex)))
	for id := range 30_000 {
		r.take(encoded(carrying(count(fmt.Sprintf("/wjh/channel[name=a]/events/event[id=%d]/count", id), 1))))
	}
	if r.decoder.cache.bytes > maxEventCacheBytes+maxPathBytes {
		t.Errorf("the cache holds %d bytes", r.decoder.cache.bytes)
	}
}
