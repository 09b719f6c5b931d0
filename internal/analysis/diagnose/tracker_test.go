package diagnose

import (
	"slices"
	"testing"

	"railscope/fabric"
)

func (l *lab) storm() { l.ports["leaf0:swp0"].stall() }

func TestStormOpensWithinTwoSamplesAndEndsAtItsLast(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(2, l.storm)
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-open")
	if open := l.Open(); len(open) != 1 || open[0].ID != l.stored[0].ID || len(l.stored[0].Window) == 0 {
		t.Errorf("open incidents are %v, and the stored one has %d traces", open, len(l.stored[0].Window))
	}
	l.run(8, l.storm)
	l.run(100, nil)
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-30")
	if got := l.stored[0]; !got.InHost || !slices.Equal(got.Jobs, []string{"job0"}) || len(l.Open()) != 0 {
		t.Errorf("in host %v, jobs %v, %d open; want the host's own job only, and none open", got.InHost, got.Jobs, len(l.Open()))
	}
}

func TestSpreadingStormListsItsPathVictimsAndJobs(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(10, func() {
		for _, name := range []string{"leaf0:swp0", "spine1:swp0", "leaf2:up1", "gpu2-1:eth0"} {
			l.ports[name].stall()
		}
	})
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-open")
	var path []string
	for depth, hop := range l.stored[0].Path {
		path = append(path, hop.To.String())
		if hop.Depth != depth {
			t.Errorf("hop to %s has depth %d, want %d", hop.To, hop.Depth, depth)
		}
	}
	if want := []string{"leaf0:swp0", "spine1:swp0", "leaf2:up1", "gpu2-1:eth0"}; !slices.Equal(path, want) {
		t.Errorf("path is %v, want %v", path, want)
	}
	if got := l.stored[0]; len(got.Victims) != 3 || len(got.Runs) != 3 {
		t.Errorf("victims are %v and runs %v, want three of each", got.Victims, got.Runs)
	}
}

func TestOneIncidentThroughGaps(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(10, l.storm)
	l.run(25, nil)
	l.run(10, l.storm)
	l.run(90, func() { l.each("leaf0:", unread); l.each("gpu0-0:", unread) })
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-open")
	l.run(10, l.storm)
	l.run(120, nil)
	l.run(5, l.storm)
	l.store(l.Finish(l.now))
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-165", "nic_pause_storm gpu0-0:eth0 285-290")
}

func TestLongIncidentKeepsItsOnset(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(200, l.storm)
	l.run(100, nil)
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-220")
	window := l.stored[0].Window
	trace := window[slices.IndexFunc(window, func(t fabric.Trace) bool { return t.Signal == "pause_tx_ratio" && t.Device == "gpu0-0" })]
	for second := 15; second < 225; second++ {
		got := trace.Values[int(int64(labStart-trace.Start)/trace.Step)+second]
		if want := indicator(second >= 20 && second < 220); float64(got) != want {
			t.Fatalf("second %d of the window is %v, want %v", second, got, want)
		}
	}
}

func TestFirstGuessIsCorrectedInPlace(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(8, l.incast(0.9))
	l.expect(t, "incast leaf0:swp0 20-open")
	l.run(10, func() {
		l.incast(0.9)()
		l.ports["leaf0:swp0"].queue.Set(fabric.QueueTxDrops, 1000)
	})
	l.run(100, nil)
	l.expect(t, "lossless_drops leaf0:swp0 28-38")
}

func TestRestart(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*lab)
		want  string
	}{
		"storm":       {(*lab).storm, "nic_pause_storm gpu0-0:eth0 20-150"},
		"link down":   {func(l *lab) { l.ports["leaf0:up0"].cut() }, "link_down leaf0:up0 20-150"},
		"switch down": {func(l *lab) { l.each("spine0:", (*labPort).cut) }, "link_down spine0:* 20-150"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			l.run(20, nil)
			l.run(30, func() { c.fault(l) })
			l.Diagnoser = New(Config{})
			l.run(1, func() { c.fault(l) })
			l.Restore(l.stored)
			l.run(99, func() { c.fault(l) })
			l.run(100, nil)
			l.expect(t, c.want)
		})
	}
}

func TestRestoredIncidentEndsIfItsCauseHasGone(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(10, l.storm)
	l.Diagnoser = New(Config{})
	l.Restore(l.stored)
	l.run(60, nil)
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-30")
}

func TestLateRestoreLeavesOneIncidentOpen(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(10, l.storm)
	l.Diagnoser = New(Config{})
	l.run(10, l.storm)
	l.Restore(l.stored)
	l.run(10, l.storm)
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-open", "nic_pause_storm gpu0-0:eth0 30-30")
}

// These IDs are the first release's. With others, a replay would store its incidents a second time.
func TestIncidentIDsNeverChange(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.run(20, nil)
	l.run(10, l.storm)
	if l.stored[0].ID != "20270115-080020-8f38c815" {
		t.Errorf("the storm's ID is %s", l.stored[0].ID)
	}
	for kind, hash := range map[fabric.IncidentKind]string{
		fabric.SlowReceiver: "5551c150", fabric.Incast: "57ed6cf1", fabric.PFCDeadlock: "96a93aa2", fabric.LosslessDrops: "cacd76a9",
		fabric.WrongQueue: "24b264b6", fabric.ECNInactive: "57ed6cf1", fabric.ECMPImbalance: "1ef8d283", fabric.LinkFlap: "0f8596b9",
		fabric.LinkDown: "0f8596b9", fabric.PlaneDown: "0f8596b9", fabric.BadLink: "20878108", fabric.SilentLoss: "77ad3ba1", fabric.RoutingDown: "57d8485f",
	} {
		id := incidentID(kind.Traits().Family, fabric.PortID{Device: "leaf1", Port: "swp1"}, 1_800_000_000_000)
		if id != "20270115-080000-"+hash {
			t.Errorf("%s has the ID %s", kind, id)
		}
	}
}
