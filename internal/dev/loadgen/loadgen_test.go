package loadgen

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
)

func start(t *testing.T, cfg Config) *Load {
	t.Helper()
	load, err := Listen(cfg)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- load.Run(t.Context()) }()
	t.Cleanup(func() { <-done })
	return load
}

// watch passes in-octets of swp1 and its stamp to enough, until that says so.
func watch(t *testing.T, s *Switch, enough func(octets uint64, stamp time.Time) bool) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	path := &pb.Path{Elem: []*pb.PathElem{{Name: "interfaces"}, {Name: "interface", Key: map[string]string{"name": "swp1"}}}}
	satisfied := false
	err := subscribe(ctx, s.Address, path, func(r *pb.SubscribeResponse) {
		if n := r.GetUpdate(); n != nil && !satisfied && enough(n.Update[0].Val.GetUintVal(), time.Unix(0, n.Timestamp)) {
			satisfied = true
			cancel()
		}
	})
	if satisfied {
		return nil
	}
	return err
}

func TestEveryFormCarriesTheSameNumbers(t *testing.T) {
	for form, messages := range map[Form]int{Grouped: 18, Single: 2 * UpdatesPerPort, JSON: 4} {
		sample, sum := Sample(form, 2, 10), uint64(0)
		for _, encoded := range sample {
			var response pb.SubscribeResponse
			err := proto.Unmarshal(encoded, &response)
			if err != nil {
				t.Fatal(err)
			}
			for _, u := range response.GetUpdate().GetUpdate() {
				var tree struct {
					Queues []struct {
						State struct {
							Marks uint64 `json:"ecn-marked-pkts,string"`
						}
					} `json:"openconfig-qos:queue"`
				}
				if form != JSON {
					if u.Path.Elem[0].Name == "ecn-marked-pkts" {
						sum += u.Val.GetUintVal()
					}
					continue
				}
				err := json.Unmarshal(u.Val.GetJsonIetfVal(), &tree)
				if err != nil {
					t.Fatal(err)
				}
				for _, q := range tree.Queues {
					sum += q.State.Marks
				}
			}
		}
		if want := 2 * 10 * PerTick(fabric.QueueECNMarked); len(sample) != messages || sum != want {
			t.Errorf("%s: %d messages with %d marks, want %d with %d", form, len(sample), sum, messages, want)
		}
	}
}

func TestCountersStopAtTheKnownTotal(t *testing.T) {
	load := start(t, Config{Switches: 2, Ports: 2, Interval: 5 * time.Millisecond, Delay: 2, Ticks: 7})
	var last uint64
	err := watch(t, load.Switches[1], func(octets uint64, stamp time.Time) bool {
		last = octets
		return stamp.After(load.Settled().Add(20 * time.Millisecond))
	})
	if want := (ticksBeforeStart + 7) * PerTick(fabric.PortRxBytes); err != nil || last != want {
		t.Errorf("in-octets ends at %d (%v), want %d", last, err, want)
	}
}

func TestRebootEndsStreamsAndResetsCounters(t *testing.T) {
	s := start(t, Config{Ports: 1, Interval: 100 * time.Millisecond}).Switches[0]
	err := watch(t, s, func(uint64, time.Time) bool { s.Reboot(0); return false })
	if status.Code(err) != codes.Unavailable {
		t.Fatalf("the stream ended with %v", err)
	}
	err = watch(t, s, func(octets uint64, _ time.Time) bool { return octets < ticksBeforeStart*rxBytes })
	if err != nil {
		t.Errorf("the counters were not reset: %v", err)
	}
	s.Reboot(time.Hour)
	err = DecodeOnly(t.Context(), s.Address)
	if status.Code(err) != codes.Unavailable {
		t.Errorf("a switch that is down answered %v", err)
	}
}

func TestFloodAndClockJump(t *testing.T) {
	s := start(t, Config{Ports: 1, Interval: time.Hour}).Switches[0]
	s.Flood(true)
	s.JumpClock(48 * time.Hour)
	samples := 0
	err := watch(t, s, func(_ uint64, stamp time.Time) bool {
		samples++
		return samples > 100 && time.Until(stamp) > 47*time.Hour
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAHungSwitchSendsNothing(t *testing.T) {
	load := start(t, Config{Ports: 1, Interval: time.Millisecond})
	load.Switches[0].Hang(true)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(200*time.Millisecond, cancel)
	err := DecodeOnly(ctx, load.Switches[0].Address)
	if err != nil || load.Sent() != 0 {
		t.Errorf("%d updates were sent (%v)", load.Sent(), err)
	}
	load.Switches[0].Hang(false)
	err = watch(t, load.Switches[0], func(uint64, time.Time) bool { return load.Sent() > 0 })
	if err != nil {
		t.Error(err)
	}
}
