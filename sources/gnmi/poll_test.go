package gnmi

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/agent"
)

var syncResponse = &pb.SubscribeResponse{Response: &pb.SubscribeResponse_SyncResponse{SyncResponse: true}}

func polledRecorder(paths ...string) *recorder {
	sink := newRecorder(paths...)
	for i := range sink.plan.Subscriptions {
		sink.plan.Subscriptions[i].Poll = true
	}
	return sink
}

func answerPoll(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
	for _, path := range pathsOf(list) {
		_ = call.Send(carrying(count(path, 1))) // the last Send fails too
	}
	return call.Send(syncResponse)
}

func TestPolledPathsShareACallOnlyAtOneInterval(t *testing.T) {
	var calls sync.Map
	sink := polledRecorder("/a", "/b", "/slow", "/streamed")
	sink.plan.Subscriptions[2].Interval, sink.plan.Subscriptions[3].Poll = 50*time.Millisecond, false
	cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		calls.Store(pathsOf(list)[0], list)
		if list.Mode == pb.SubscriptionList_STREAM {
			return sample(call, list)
		}
		for {
			_ = answerPoll(call, list) // Recv fails too
			request, err := call.Recv()
			if request.GetPoll() == nil {
				return err
			}
		}
	}})
	cfg.SuppressRedundant = true
	run(t, cfg, sink)
	for range 3 {
		sink.awaitFresh(t, "/a", "/b", "/slow", "/streamed")
	}
	sink.expectNoDown(t)
	for _, paths := range [][]string{{"/a", "/b"}, {"/slow"}} {
		stored, _ := calls.Load(paths[0])
		list, _ := stored.(*pb.SubscriptionList)
		if list.GetMode() != pb.SubscriptionList_POLL || !slices.Equal(pathsOf(list), paths) || list.Subscription[0].SuppressRedundant {
			t.Errorf("%v were asked for as %v", paths, list)
		}
	}
}

func TestPollsDoNotPileUpOnASlowTarget(t *testing.T) {
	var calls, answers atomic.Int32
	sink := polledRecorder("/a")
	run(t, serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		calls.Add(1)
		polls := make(chan struct{}, 100)
		go func() {
			defer close(polls)
			for _, err := call.Recv(); err == nil; _, err = call.Recv() {
				polls <- struct{}{}
			}
		}()
		for more := true; more; _, more = <-polls {
			_ = call.Send(carrying(count("/a", 1)))
			time.Sleep(50 * time.Millisecond) // five intervals
			if len(polls) > 0 {
				t.Errorf("%d polls came during an answer", len(polls))
			}
			_ = call.Send(syncResponse)
			answers.Add(1)
		}
		return nil
	}}), sink, func(c *Client) { c.cfg.stall = time.Millisecond })
	sink.await(t, "eight answers", func() bool { return answers.Load() >= 8 })
	if calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestPollsKeepToTheirBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, p := time.Now(), newPoller(time.Second, 10*time.Second)
		var polled []float64
		for _, took := range []int{300, 100, 1200, 4500, 100} {
			time.Sleep(time.Duration(took) * time.Millisecond)
			p.answered()
			<-p.due.C
			polled = append(polled, time.Since(began).Seconds())
		}
		if want := []float64{1, 2, 4, 9, 10}; !slices.Equal(polled, want) {
			t.Errorf("polled at %v, want %v", polled, want)
		}
	})
}

func TestAPollBeforeTheFirstAnswerIsNotFollowedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPoller(time.Second, 10*time.Second)
		<-p.due.C
		time.Sleep(2 * time.Second)
		p.answered() // the subscription's own answer, after 12 s; that of the poll takes as long
		select {
		case <-p.due.C:
			t.Error("a poll was sent during the second answer")
		case <-time.After(12 * time.Second):
		}
	})
}

func TestATargetThatWaitsForTheFirstPoll(t *testing.T) {
	sink := polledRecorder("/a")
	cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		for {
			_, err := call.Recv()
			if err != nil {
				return err
			}
			_ = answerPoll(call, list)
		}
	}})
	cfg.Timeout = 300 * time.Millisecond
	run(t, cfg, sink)
	sink.await(t, "ten answers", func() bool { return sink.writes >= 10 })
}

func TestATargetThatCannotBePolledIsNotStreamedInstead(t *testing.T) {
	sink := polledRecorder("/a")
	run(t, serve(t, &target{subscribe: func(_ pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
		if list.Mode != pb.SubscriptionList_POLL {
			t.Errorf("asked for %v", list)
		}
		return status.Error(codes.Unimplemented, "no such mode")
	}}), sink)
	sink.awaitDown(t, "refused to be polled", "no such mode")
}

// The agent's service is also that of the simulator's switches.
func TestPollingTheAgentsService(t *testing.T) {
	const leaf = "/nics/nic[name=eth0]/state/mtu"
	tree, sink := agent.NewTree(), polledRecorder("/nics")
	slot := tree.Resolve(mustParse(leaf))
	run(t, serve(t, agent.Service(tree)), sink)
	for _, mtu := range []fabric.Reading{{Slot: slot, Kind: fabric.Uint, Bits: 1500}, {Slot: slot, Kind: fabric.Uint, Bits: 9000}} {
		sink.await(t, spell(mtu), func() bool {
			tree.Write(time.Now().UnixNano(), []fabric.Reading{mtu})
			return sink.values[leaf] == spell(mtu)
		})
	}
}
