package normalize

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// wjh writes events in one message. Each is "id leaf=value,leaf=value", after the model nvidia-wjh.
func wjh(t *testing.T, sink fabric.Sink, list string, events ...string) {
	t.Helper()
	var readings []fabric.Reading
	for _, e := range events {
		id, leaves, _ := strings.Cut(e, " ")
		for leaf := range strings.SplitSeq(leaves, ",") {
			name, value, _ := strings.Cut(leaf, "=")
			path, err := fabric.ParsePath(fmt.Sprintf("/wjh/channels/channel[name=c]/%s/event[event-id=%s]/state/%s", list, id, name))
			if err != nil {
				t.Fatal(err)
			}
			readings = append(readings, fabric.TextReading(sink.Resolve(path), value))
		}
	}
	sink.Write(0, readings)
}

func drop(id int, port, reason string, count, window int) string {
	return fmt.Sprintf("%d count=%d,egress-interface=%s,ingress-interface=swp9,reason-id=503,reason-name=%s,last-timestamp=%d500000000,aggregation-window-end=%d000000000",
		id, count, port, reason, window-2, window)
}

func cumulusRig(t *testing.T) (*rig, *Feed) {
	r := newRig(t, Adaptive)
	feed, err := r.Feed(FeedConfig{Device: "sw", Source: "gnmi", Profile: "cumulus"})
	if err != nil {
		t.Fatal(err)
	}
	return r, feed
}

func spellFacts(facts []fabric.Fact) (lines []string) {
	for _, f := range facts {
		lines = append(lines, fmt.Sprintf("%s %s/%s %s", f.Port, f.Name, f.Item, f.Value))
	}
	slices.Sort(lines)
	return lines
}

func (r *rig) factsNow() []string {
	return spellFacts(slices.Collect(r.Flush(r.now).Site.Facts.All()))
}

func TestEventsAreFoldedByPortAndReason(t *testing.T) {
	r, feed := cumulusRig(t)
	inspector := NewInspector(profile.Builtin())
	for _, sink := range []fabric.Sink{feed, inspector} {
		wjh(t, sink, "aggregate-events", drop(1, "swp1", "Tail drop", 1000, 1700000000))
		wjh(t, sink, "aggregate-events", drop(2, "swp1", "Tail drop", 30, 1700000030), drop(3, "swp1", "Tail drop", 4, 1700000030))
		wjh(t, sink, "aggregate-events", drop(3, "swp1", "Tail drop", 4, 1700000030)) // sent again after a reconnection
		wjh(t, sink, "aggregate-events", drop(4, "swp1", "Tail drop", 7, 1700000000)) // late
		wjh(t, sink, "aggregate-events",
			drop(5, "swp1", "Port TC Congestion Threshold Crossed", 9, 1700000030),
			"6 count=2,ingress-interface=swp2,reason-id=202,last-timestamp=1700000001000000000",
			drop(7, "bond1", "WRED", 5, 1700000030))
		wjh(t, sink, "l1-events", "1 ingress-interface=swp3,port-down-reason=Cable is unplugged", "2 ingress-interface=swp4,port-down-reason=N/A")
	}
	want := []string{
		" drop.count/WRED 5", " drop.reason/WRED WRED", " drop.time/WRED 1700000028",
		"swp1 drop.count/Tail drop 34", "swp1 drop.reason/Tail drop Tail drop", "swp1 drop.time/Tail drop 1700000028",
		"swp2 drop.count/202 2", "swp2 drop.reason/202 202", "swp2 drop.time/202 1700000001",
		"swp3 link.down_reason/wjh Cable is unplugged",
	}
	feed.Delete(r.path("/wjh/channels/channel[name=c]/aggregate-events/event[event-id=2]"))
	r.wait(1)
	if got := r.factsNow(); !slices.Equal(got, want) {
		t.Errorf("the feed has %q, want %q", got, want)
	}
	if len(r.got.Facts) != len(want) {
		t.Errorf("%d changes of %d facts in one sweep", len(r.got.Facts), len(want))
	}
	if got := spellFacts(inspector.Result().Facts); !slices.Equal(got, want) {
		t.Errorf("the inspector has %q, want %q", got, want)
	}
}

func TestEventsTakeBoundedRoom(t *testing.T) {
	r, feed := cumulusRig(t)
	const seconds, eventsPerSecond = 150, 20
	for i := range seconds * eventsPerSecond {
		wjh(t, feed, "aggregate-events", drop(i, "swp1", fmt.Sprint("reason ", i), 1, 1700000000+i))
		if i%eventsPerSecond == 0 {
			r.wait(1)
		}
	}
	const factsOfAPort = 3 * maxDropReasons
	if held := len(feed.device.find("swp1").facts); held != factsOfAPort || len(feed.facts) > 0 || len(feed.events.unswept) > factsOfAPort {
		t.Errorf("%d facts, %d slots and %d changes are held", held, len(feed.facts), len(feed.events.unswept))
	}
	// Each minute's reasons begin, and all but the last minute's end.
	if n := len(r.got.Facts); n != 5*factsOfAPort {
		t.Errorf("%d changes were stored, want %d", n, 5*factsOfAPort)
	}

	r.now += dropMemory
	wjh(t, feed, "l1-events", "1 ingress-interface=swp3")
	if left := r.factsNow(); len(left) > 0 {
		t.Errorf("an hour later there is still %q", left)
	}
}

func TestTheWorstLaneSpeaksForItsPort(t *testing.T) {
	r := newRig(t, Adaptive)
	feed, err := r.Feed(FeedConfig{Device: "sw", Source: "otlp"})
	if err != nil {
		t.Fatal(err)
	}
	inspector := NewInspector(profile.Builtin())
	for range 3 {
		for _, sink := range []fabric.Sink{feed, inspector} {
			var readings []fabric.Reading
			for lane, ratio := range []float64{2e-6, 1e-5, 1e-12} {
				path := r.path(fmt.Sprintf("/otlp/nvswitch_interface_phy_stats_raw_ber[interface=swp1][lane=%d]", lane))
				readings = append(readings, fabric.FloatReading(sink.Resolve(path), ratio))
			}
			sink.Write(0, readings)
		}
		r.wait(1)
	}
	live := r.live(fabric.ScopePort)[0].Totals.OrZero(fabric.PortPreFECBER)
	inspected, _ := inspector.Result().Get("swp1", fabric.None, fabric.PortPreFECBER)
	if live != 1e-5 || inspected != 1e-5 {
		t.Errorf("live %g and inspected %g, want 1e-5", live, inspected)
	}
	r.expect(fabric.PortPreFECBER, 1e-5)
}
