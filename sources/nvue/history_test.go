package nvue

import (
	"fmt"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// One queue's counters come from three resources, at different moments and rates, and some from two of them.
func TestEachIncreaseIsStoredOnce(t *testing.T) {
	s := newSwitch(t)
	s.latency = 300 * time.Millisecond
	now := func() fabric.Time { return fabric.TimeOf(s.pass(0)) }
	n := normalize.New(normalize.Config{Now: now, Profiles: profile.Builtin()})
	feed, err := n.Feed(normalize.FeedConfig{Device: "leaf01", Source: "nvue", Interval: DefaultInterval})
	if err != nil {
		t.Fatal(err)
	}
	s.poller.out.sink = feed
	s.serve("/interface", onePort)
	sums := map[fabric.Counter]float64{}
	add := func(out normalize.Output) {
		for _, row := range out.Batch.Rows {
			for _, c := range row.Series.Scope.Counters() {
				sums[c] += row.Values.OrZero(c)
			}
		}
	}
	for round := range 40 {
		x := 100 + min(round, 30)
		s.serve("/interface/swp1/counters", fmt.Sprintf(`{"in-bytes":%d,"qos":{"pfc-stats":{"3":{"tx-pause-frames":%d}},"ingress-buffer-stats":{"3":{"rx-buffer-discards":%[2]d}}}}`, x*1e9, x))
		s.serve("/interface/swp1"+roceCounters, fmt.Sprintf(`{"rx-stats":{"rx-roce-stats":{"no-buffer-discard":%d}},"tx-stats":{"tx-pfc-stats":{"pause-packets":%[1]d}}}`, x))
		s.serve("/interface/swp1/qos/pfc-watchdog/status", fmt.Sprintf(`{"3":{"deadlock-count":%d}}`, x/10))
		start := s.pass(0)
		err := s.poller.round(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for s.pass(time.Second).Sub(start) < DefaultInterval {
			add(n.Sweep(now()))
			if !n.Targets(now())[0].Up {
				t.Fatalf("down in round %d: %+v", round, n.Targets(now()))
			}
		}
	}
	add(n.Flush(now()))
	for c, want := range map[fabric.Counter]float64{fabric.PortRxBytes: 30e9, fabric.QueuePauseTxFrames: 30, fabric.QueueRxDrops: 30, fabric.QueueWatchdogEvents: 3} {
		if sums[c] != want {
			t.Errorf("%s adds up to %v, want %v", c, sums[c], want)
		}
	}
}
