package audit_test

import (
	"fmt"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/store"
)

func TestCNPsAreFollowedOnASwitchThatTrims(t *testing.T) {
	p := newPod(t)
	trims(p, "leaf01")
	s := p.live()
	for name, want := range map[string]fabric.Index{"leaf01:swp1": 5, "leaf02:swp1": 6} {
		if got := s.Topology.Port(port(name)).CNPQueue; got != want {
			t.Errorf("%s has CNPs in queue %s, want %s", name, got, want)
		}
	}
}

func TestCountedLinkPause(t *testing.T) {
	p := newPod(t)
	p.scenario.Shape.Rails, p.scenario.Shape.Spines, p.scenario.Shape.LinksPerSpine = 1, 1, 1
	p.nvue = map[string]map[string]string{"leaf01": {"/interface/swp4/qos/link-pause/tx": "disable"}}
	grows := func(fabric.Reading) string { return fmt.Sprint(int(p.sim.Elapsed().Seconds())) }
	// swp1 sends it, and counts it under priority 0 too. swp2 receives it. swp3 counts its PFC frames twice. swp4 has been mended.
	p.change(grows, "leaf01", "=swp1]", "priority=0]", "out-pause-pkts")
	p.change(grows, "leaf01", "=swp3]", "priority=3]", "out-pause-pkts")
	p.set("0", "leaf01", "=swp2]", "priority=3]", "in-pause-pkts")
	p.set("", ".*", "mac-pause-frames")
	p.set("", ".*", "global_pause")
	s, history := p.stored(store.Config{}, 4*time.Minute, func() {
		for _, counter := range []string{"swp1/%s/transmit", "swp2/%s/receive", "swp3/%s/transmit", "swp4/%s/transmit"} {
			p.nvue["leaf01"]["/interface/"+fmt.Sprintf(counter, "counters/qos/port-stats/Pause Frames")] = grows(fabric.Reading{})
		}
	})
	want := []string{"link_pause critical gpu02:eth0|has sent", "link_pause critical leaf01:swp1|has sent"}
	expect(t, p.check(s), want)

	live := liveSnapshot(p.normalizer, p.sim.Now())
	live.Past = must(audit.LoadPast(t.Context(), history, live))
	expect(t, p.check(live), want)
}

func TestACumulativeFECHistogramIsNoTail(t *testing.T) {
	const repairedBlocks = 1000
	for tail, want := range map[float64]bool{3: true, 9 * repairedBlocks: false} {
		var row fabric.Row
		row.Values.Set(fabric.PortFECCorrectedBits, 1.2*repairedBlocks)
		row.Values.Set(fabric.PortFECTailBlocks, tail)
		if got := audit.BitErrorsOf(&row); got.HasTail != want {
			t.Errorf("a tail of %g among %d repaired blocks gave %+v", tail, repairedBlocks, got)
		}
	}
}
