package normalize

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestArithmetic(t *testing.T) {
	const rx, retrans = fabric.PortRxBytes, fabric.RDMARetransmits
	for _, c := range []struct {
		name    string
		lines   string
		counter fabric.Counter
		want    []float64
	}{
		{"the first reading is a baseline", "a/rx=9000|a/rx=9100", rx, []float64{100}},
		{"reset", "a/rx=9000|a/rx=9100|a/rx=40|a/rx=200|a/rx=300", rx, []float64{100, 100, 100, 100}},
		{"reset in the last reading", "a/rx=9000|a/rx=9100|a/rx=40", rx, []float64{100, 40}},
		{"a zero flickers in", "a/rx=9000|a/rx=9100|a/rx=0|a/rx=9300", rx, []float64{100, 100, 100}},
		{"a stale value flickers in", "a/rx=9000|a/rx=9100|a/rx=9050|a/rx=9300", rx, []float64{100, 100, 100}},
		{"a wild value flickers in", "a/rx=9000|a/rx=9100|a/rx=900000000000000000|a/rx=9300", rx, []float64{100, 100, 100}},
		{"a leap is a new baseline", "a/rx=0|a/rx=900000000000000000|a/rx=900000000000000200", rx, []float64{100, 100}},
		{"the value for not available", "a/rx=10|a/rx=18446744073709551615 a/tx=1|a/rx=30", rx, []float64{10, 10}},
		{"64 bits wrap", "a/rx=18446744073709551516|a/rx=0|a/rx=100", rx, []float64{100, 100}},
		{"32 bits wrap", "a/retrans=4294967290|a/retrans=4|a/retrans=14", retrans, []float64{10, 10}},
		{"32 bits wrap undeclared", "a/rx=4294967196|a/rx=100|a/rx=300", rx, []float64{200, 200}},
		{"32 bits reset from low", "a/retrans=500|a/retrans=2|a/retrans=4", retrans, []float64{2, 2}},
		{"32 bits reset with a wide neighbour", "a/retrans=4294967290 a/words=900|a/retrans=2 a/words=1|a/retrans=4 a/words=2", retrans, []float64{2, 2}},
		{"a small counter resets with its port", "a/rx=9000 a/fcs=3|a/rx=5 a/fcs=0|a/rx=9 a/fcs=4", fabric.PortFCSErrors, []float64{2, 2}},
		{"a saturated counter stands still", "a/retrans=4294967294|a/retrans=4294967295|a/retrans=4294967295", retrans, []float64{1, 0}},
		{"a false first zero", "a/pkts=0|a/pkts=5000|a/pkts=5007", fabric.PortTxPackets, []float64{7}},
		{"words", "a/words=10|a/words=13", fabric.RDMATxBytes, []float64{12}},
		{"microseconds", "a/q/3/pause=0|a/q/3/pause=900", fabric.QueuePauseRxSeconds, []float64{0.0009}},
		{"parts add up", "a/q/3/tail=5 a/q/3/wred=9|a/q/3/tail=6 a/q/3/wred=11", fabric.QueueTxDrops, []float64{3}},
		{"a fallback gives way", "a/old-tx=1 a/tx=10|a/old-tx=2 a/tx=20|a/old-tx=3 a/tx=30", fabric.PortTxBytes, []float64{10, 10}},
		{"a fallback stands in", "a/old-tx=1|a/old-tx=3", fabric.PortTxBytes, []float64{2}},
		{"downs from transitions", "a/up=UP a/flaps=3|a/up=DOWN a/flaps=4|a/up=UP a/flaps=5|a/up=UP a/flaps=9", fabric.PortLinkDowns, []float64{1, 0, 2}},
		{"coming up is no down", "a/flaps=2 a/up=DOWN|a/flaps=3 a/up=UP|a/flaps=4 a/up=DOWN", fabric.PortLinkDowns, []float64{0, 1}},
		{"a missing reading", "a/rx=0 a/tx=0|a/rx=10 a/tx=1|a/tx=2|a/rx=30 a/tx=3", rx, []float64{10, 10, 10}},
		{"a stated slow refresh", "a/slow=0|a/slow=0|a/slow=0|a/slow=0|a/slow=0|a/slow=500", fabric.PortRxPackets, []float64{100, 100, 100, 100, 100}},
		{"a jump past the link's speed", "a/speed=8000 a/rx=0|a/rx=0|a/rx=1800|a/rx=2700", rx, []float64{900, 900, 900}},
		{"a real burst keeps its shape", "a/rx=0|a/rx=0|a/rx=0|a/rx=1800|a/rx=1800", rx, []float64{0, 0, 1800, 0}},
		{"regular bursts keep theirs", "a/rx=0|a/rx=0|a/rx=20|a/rx=20|a/rx=40|a/rx=40|a/rx=60", rx, []float64{0, 20, 0, 20, 0, 20}},
		{
			"jumps past the link's speed prove a slow refresh", "a/speed=8000 a/rx=0|a/rx=0|a/rx=1800|a/rx=1800|a/rx=3600|a/rx=3600|a/rx=3620", rx,
			[]float64{900, 900, 900, 900, 10, 10},
		},
		{"what is not reported is absent", "a/rx=0|a/rx=5", fabric.PortTxBytes, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, Full)
			r.play(strings.Split(c.lines, "|")...)
			r.expect(c.counter, c.want...)
		})
	}
}

func TestRepeatsAndOvertakenReadings(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/rx=100", "a/rx=200", "a/rx=300")
	r.sendAt("sw", r.now-fabric.Second, "a/rx=300")
	r.sendAt("sw", r.now-2*fabric.Second, "a/rx=200")
	r.play("a/rx=400")
	r.expect(fabric.PortRxBytes, 100, 100, 100)
	if skipped := r.Targets(r.now)[0].Skipped; skipped != 1 {
		t.Errorf("%d readings skipped, want 1", skipped)
	}
}

func TestASlowDeviceIsNoGap(t *testing.T) {
	r := newRig(t, Full)
	for i := range 4 {
		r.send("sw", fmt.Sprintf("a/rx=%d", 4000+5000*i))
		r.wait(10)
	}
	r.expect(fabric.PortRxPeak, 4000, 4000, 4000)
	r.expectSpans(fabric.PortRxBytes, "0-10 10-20 20-30")
}

func TestASuppressedValueIsZeroAndNoGap(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/rx=0 a/fcs=7 b/rx=0")
	for i := 1; i < 40; i++ {
		r.play(fmt.Sprintf("a/rx=%d", i))
	}
	r.play("a/rx=40 a/fcs=9 b/rx=1000")
	r.expect(fabric.PortFCSErrors, append(make([]float64, 39), 2)...)
	if spans := r.spans(fabric.PortRxBytes); strings.Contains(spans, "~") || !strings.Contains(spans, " 0-39 ") {
		t.Errorf("rows cover %s", spans)
	}
}

func TestClocks(t *testing.T) {
	for name, skews := range map[string][2]fabric.Time{
		"ahead": {fabric.Hour, fabric.Hour}, "behind": {-fabric.Hour, -fabric.Hour},
		"jumps forward": {0, fabric.Hour}, "jumps back": {0, -fabric.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Full)
			for i := range 20 {
				r.skew = skews[i/10]
				r.play(fmt.Sprintf("a/rx=%d", 100*i))
			}
			r.expect(fabric.PortRxBytes, slices.Repeat([]float64{100}, 19)...)
			if last := r.got.Rows[18]; last.End != start+19*fabric.Second {
				t.Errorf("the last row ends at %v", last.End)
			}
			if got := r.Targets(r.now)[0].SkewSeconds; got != skews[1].Seconds() {
				t.Errorf("skew = %v", got)
			}
		})
	}
}

func TestABacklogKeepsTheDevicesRates(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/rx=0", "a/rx=100", "a/rx=200")
	r.now += 9 * fabric.Second
	for i := 3; i <= 12; i++ {
		r.sendAt("sw", start+fabric.Time(i)*fabric.Second, fmt.Sprintf("a/rx=%d", 100*i))
	}
	r.expect(fabric.PortRxPeak, slices.Repeat([]float64{800}, 12)...)
}

func TestAStateIsKeptWhileAFirstBacklogCatchesUp(t *testing.T) {
	r := newRig(t, Adaptive)
	for i, state := range []string{"UP", "UP", "DOWN"} {
		r.sendAt("sw", r.now+fabric.Time(i-30)*fabric.Second, "a/up="+state)
	}
	if live := r.live(fabric.ScopePort)[0]; live.Totals.OrZero(fabric.PortUp) != 0 {
		t.Error("the port is still up")
	}
}

func TestAnOldStateHoldsAndIsNoEvent(t *testing.T) {
	r := newRig(t, Adaptive)
	r.sendAt("sw", r.now-20*24*fabric.Hour, "a/up=DOWN")
	for range 30 {
		r.play("a/rx=5")
	}
	if up, ok := r.live(fabric.ScopePort)[0].Totals.Get(fabric.PortUp); up != 0 || !ok {
		t.Errorf("up = %v, %v", up, ok)
	}
	r.expectSpans(fabric.PortUp, "0-29")
}

func TestAnOldStateInAReplayMakesNoRowsForTheTimeSince(t *testing.T) {
	r := newRig(t, Adaptive)
	r.now -= 20 * 24 * fabric.Hour
	r.send("sw", "a/up=DOWN")
	r.now = start
	r.play("a/speed=1G a/rx=5", "a/rx=5")
	r.expectSpans(fabric.PortSpeed, "0-1")
}

func TestEachCounterHasOneSource(t *testing.T) {
	r := newRig(t, Adaptive)
	for i := range 11 {
		r.send("sw/nvue", fmt.Sprintf("a/rx=%d a/fcs=%d", 7+100*i, i))
		r.play(fmt.Sprintf("a/rx=%d", 100*i))
	}
	r.expectSum(fabric.PortRxBytes, 1000)
	r.expectSum(fabric.PortFCSErrors, 10)
}

func TestQueueNumberingFollowsTheDevice(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/pg/1/drops=0 a/pg/2/drops=0", "a/pg/1/drops=5 a/pg/2/drops=0", "group/3=2 group/0=1")
	r.play("a/pg/1/drops=5 a/pg/2/drops=0", "a/pg/1/drops=5 a/pg/2/drops=7")
	r.expectSum(fabric.QueueRxDrops, 12)
	for _, row := range r.rows(fabric.QueueRxDrops) {
		if row.Series.Index != 3 {
			t.Errorf("drops in queue %v", row.Series.Index)
		}
	}
}

func TestAnOldReleaseIsAskedLessOften(t *testing.T) {
	r := newRig(t, Full)
	epoch := r.feed("sw").Epoch()
	r.play("release=1.0.4")
	if got := r.feed("sw").Plan(nil).Subscriptions[0].Interval.Seconds(); got != 10 || r.feed("sw").Epoch() == epoch {
		t.Errorf("interval = %v s, epoch %d", got, epoch)
	}
}
