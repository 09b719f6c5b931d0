package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
)

func (l *lab) expectEvidence(t *testing.T, want ...string) {
	t.Helper()
	got := strings.Join(append(l.stored[0].Evidence, l.stored[0].NextCheck), "\n")
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("the evidence lacks %q:\n%s", text, got)
		}
	}
}

// play stages a fault from second 20 to 40.
func (l *lab) play(always, fault func()) {
	both := func(changes ...func()) func() {
		return func() {
			for _, change := range changes {
				if change != nil {
					change()
				}
			}
		}
	}
	l.run(20, always)
	l.run(20, both(always, fault))
	l.run(100, always)
}

func (p *labPort) lose(share float64) {
	p.peer.port.Set(fabric.PortRxBytes, p.port.OrZero(fabric.PortTxBytes)*(1-share))
}

func TestEachSignOfLossKeepsItsName(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.play(nil, func() {
		l.ports["leaf0:up0"].lose(0.002)
		l.ports["gpu0-0:eth0"].rdma.Set(fabric.RDMARetransmits, 5)
		l.ports["gpu0-0:eth0"].rdma.Set(fabric.RDMASequenceErrors, 100)
	})
	l.expect(t, "silent_loss leaf0:up0 20-40")
	l.expectEvidence(t, "100 retransmits and 2000 sequence errors in 20 s")
	for _, trace := range l.stored[0].Window {
		want := map[string]float32{"retransmits": 5, "sequence_errors": 100}[trace.Signal]
		if got := slices.Max(trace.Values); want != 0 && got != want {
			t.Errorf("the trace of %s reaches %v, want %v", trace.Signal, got, want)
		}
	}
}

func TestAdaptiveRetransmitsAreLossOnlyWithProof(t *testing.T) {
	for name, c := range map[string]struct {
		aSecond, lost float64
		want          []string
	}{
		"a few, and no byte lost": {aSecond: 2},
		"a few, and bytes lost":   {aSecond: 2, lost: 0.002, want: []string{"silent_loss leaf0:up1 20-40"}},
		"a flood":                 {aSecond: 5000, want: []string{"silent_loss leaf0:up0 20-40"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{AdaptiveRouting: true}, smallShape)
			l.play(nil, func() {
				l.each("gpu0-", func(p *labPort) { p.rdma.Set(fabric.RDMARetransmits, c.aSecond) })
				l.ports["leaf0:up1"].lose(c.lost)
			})
			l.expect(t, c.want...)
		})
	}
}

// newTwoPlaneLab makes leaf2, leaf3 and their spine a second plane of the servers of leaf0 and leaf1, balanced in hardware.
func newTwoPlaneLab() *lab {
	l := &lab{Diagnoser: New(Config{}), now: labStart, ports: map[string]*labPort{}, rows: make([]fabric.Row, 0, 200)}
	for n := range 4 {
		leaf, plane, from := fmt.Sprint("leaf", n), fabric.Index(n/2), len(l.order)
		for i := range 2 {
			nic := l.add(fmt.Sprintf("gpu%d-%d", n%2, i), fmt.Sprint("eth", plane), fabric.Host)
			l.cable(l.add(leaf, fmt.Sprint("swp", i), fabric.Leaf), nic)
			l.cable(l.add(leaf, fmt.Sprint("up", i), fabric.Leaf), l.add(fmt.Sprint("spine", plane), fmt.Sprint("swp", n, i), fabric.Spine))
			nic.SharedRDMA = "roce_r0"
			if plane == 1 {
				nic.rdma = nil
			}
		}
		for _, p := range l.order[from:] {
			p.Plane = plane
		}
	}
	var labels []fabric.Port
	for _, p := range l.order {
		p.Peer = p.peer.PortID
		labels = append(labels, p.Port)
	}
	topology := fabric.NewTopology(labels, nil)
	l.site = fabric.Site{Topology: topology, Facts: fabric.NewFacts(nil), Jobs: fabric.NewJobs(nil, topology)}
	return l
}

func TestLossIsSoughtOnEveryPlaneThatANICCountsFor(t *testing.T) {
	for _, link := range []string{"leaf0:up1", "leaf2:up1", "gpu0-0:eth1"} {
		l := newTwoPlaneLab()
		l.play(nil, func() {
			l.ports[link].lose(0.002)
			l.ports["gpu0-0:eth0"].rdma.Set(fabric.RDMASequenceErrors, 100)
		})
		l.expect(t, "silent_loss "+link+" 20-40")
		if got := l.stored[0].Confidence; got < 0.8 {
			t.Errorf("%s: confidence %v", link, got)
		}
	}
}

func TestLossOfNoKnownPlaneSaysSo(t *testing.T) {
	l := newTwoPlaneLab()
	l.play(nil, func() { l.ports["gpu0-0:eth0"].rdma.Set(fabric.RDMASequenceErrors, 100) })
	l.expect(t, "silent_loss gpu0-0:eth0 20-40")
	l.expectEvidence(t, "2 planes together")
	if got := l.stored[0].Suspects[0].String(); got != "gpu0-0:eth1" {
		t.Errorf("the next suspect is %s", got)
	}
}

func TestLossInASlowTransfer(t *testing.T) {
	for name, quiet := range map[string]func(*labPort){
		"slow":          func(p *labPort) { p.send(1e-5) },
		"without bytes": func(p *labPort) { *p.port, *p.queue = fabric.Values{}, fabric.Values{} },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			l.play(func() { l.each("", quiet) }, func() { l.ports["gpu1-1:eth0"].rdma.Set(fabric.RDMASequenceErrors, 3) })
			l.expect(t, "silent_loss gpu1-1:eth0 20-40")
		})
	}
}

func TestExhaustedRetries(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*lab)
		want      string
	}{
		"alone":            {func(*lab) {}, "silent_loss gpu1-1:eth0 20-33"},
		"on a link down":   {func(l *lab) { l.ports["leaf0:swp1"].cut() }, "link_down gpu0-1:eth0 20-33"},
		"in a pause storm": {(*lab).storm, "nic_pause_storm gpu0-0:eth0 20-33"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			nic := l.ports["gpu1-1:eth0"]
			l.run(20, nil)
			for range 3 {
				l.run(1, func() { c.meanwhile(l); nic.rdma.Set(fabric.RDMAAckTimeouts, 1) })
				l.run(3, func() { c.meanwhile(l) })
			}
			l.run(1, func() { c.meanwhile(l); nic.rdma.Set(fabric.RDMARetriesExceeded, 1) })
			l.run(100, nil)
			l.expect(t, c.want)
			if name == "alone" {
				l.expectEvidence(t, "3 ack timeouts and 1 failed connection", "need not be at fault")
			}
		})
	}
}

func TestTrimming(t *testing.T) {
	for name, c := range map[string]struct {
		trimmed float64
		want    []string
	}{"in bursts": {trimmed: 500}, "for good": {trimmed: 1e6, want: []string{"incast leaf0:swp0 20-40"}}} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{Lossy: true}, smallShape)
			l.play(nil, func() {
				l.ports["leaf0:swp0"].send(0.97)
				l.ports["leaf0:swp0"].queue.Set(fabric.QueueTrimmedPackets, c.trimmed)
				l.ports["gpu1-0:eth0"].rdma.Set(fabric.RDMASequenceErrors, c.trimmed)
			})
			l.expect(t, c.want...)
		})
	}
}

func TestDropReasonsAreEvidence(t *testing.T) {
	l := newLab(Config{}, smallShape)
	var facts []fabric.Fact
	for _, d := range []struct {
		port, reason string
		at           fabric.Time
	}{{"swp0", "Tail drop", 30}, {"swp0", "Blackhole route", -600}, {"swp2", "Ingress VLAN filtering", 30}} {
		for name, value := range map[fabric.FactName]string{
			fabric.DropReason: d.reason, fabric.DropCount: "700", fabric.DropTime: fmt.Sprint(int64(labStart/fabric.Second + d.at)),
		} {
			facts = append(facts, fabric.Fact{PortID: fabric.PortID{Device: "leaf0", Port: d.port}, Name: name, Item: d.reason, Value: value})
		}
	}
	l.setFacts(facts...)
	l.play(nil, l.drop)
	l.expect(t, "lossless_drops leaf0:swp0 20-40")
	l.expectEvidence(t, `leaf0:swp0 dropped 700 packets, for the reason "Tail drop"`)
	if text := fmt.Sprint(l.stored[0].Evidence); strings.Count(text, "What Just Happened") != 1 {
		t.Errorf("drops of another time or port are quoted: %s", text)
	}
}
