package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
)

const labStart = 1_800_000_000 * fabric.Second

// shape is a two-tier fabric, with so many hosts and uplinks on each leaf.
type shape struct {
	leaves, hosts, spines, uplinks int
	noPlan                         bool
}

var smallShape = shape{leaves: 3, hosts: 3, spines: 3, uplinks: 3}

// lab feeds a Diagnoser with counters that a test sets by hand, for what the simulator cannot stage.
type lab struct {
	*Diagnoser
	site  fabric.Site
	now   fabric.Time
	rows  []fabric.Row
	ports map[string]*labPort
	order []*labPort
	// stored is what a history would hold.
	stored []fabric.Incident
}

type labPort struct {
	fabric.Port
	peer                   *labPort
	port, queue, cnp, rdma *fabric.Values
	unread                 bool
}

// newLab cables leafN:swpH to gpuN-H:eth0, and leafN:upU to spineS:swpN. Job H holds host H of every leaf.
func newLab(cfg Config, s shape) *lab {
	l := &lab{Diagnoser: New(cfg), now: labStart, ports: map[string]*labPort{}}
	l.rows = make([]fabric.Row, 0, 8*s.leaves*(s.hosts+s.uplinks))
	runs := make([]fabric.Run, s.hosts)
	for n := range s.leaves {
		leaf := fmt.Sprint("leaf", n)
		for h := range s.hosts {
			host := fmt.Sprintf("gpu%d-%d", n, h)
			l.cable(l.add(leaf, fmt.Sprint("swp", h), fabric.Leaf), l.add(host, "eth0", fabric.Host))
			runs[h].ID, runs[h].JobID = fmt.Sprint("run", h), fmt.Sprint("job", h)
			runs[h].Allocations = append(runs[h].Allocations, fabric.Allocation{Node: host, Port: "eth0"})
		}
		for u := range s.uplinks {
			spine := fmt.Sprint("spine", (n*s.uplinks+u)%s.spines)
			l.cable(l.add(leaf, fmt.Sprint("up", u), fabric.Leaf), l.add(spine, fmt.Sprint("swp", n), fabric.Spine))
		}
	}
	var labels []fabric.Port
	for _, p := range l.order {
		if !s.noPlan {
			p.Peer = p.peer.PortID
		} else if p.Role != fabric.Host {
			p.Role = fabric.UnknownRole
		}
		labels = append(labels, p.Port)
	}
	topology := fabric.NewTopology(labels, nil)
	l.site = fabric.Site{Topology: topology, Facts: fabric.NewFacts(nil), Jobs: fabric.NewJobs(runs, topology)}
	return l
}

func (l *lab) add(device, name string, role fabric.Role) *labPort {
	p := &labPort{Port: fabric.Port{PortID: fabric.PortID{Device: device, Port: name}, Role: role, RoCEQueue: 3, CNPQueue: 6, Measured: true}}
	row := func(scope fabric.Scope, index fabric.Index, function string) *fabric.Values {
		l.rows = append(l.rows, fabric.Row{Series: &fabric.Series{PortID: p.PortID, Scope: scope, Index: index, Function: function}})
		return &l.rows[len(l.rows)-1].Values
	}
	p.port, p.queue, p.cnp = row(fabric.ScopePort, fabric.None, ""), row(fabric.ScopeQueue, 3, ""), row(fabric.ScopeQueue, 6, "")
	if role == fabric.Host {
		p.rdma = row(fabric.ScopeRDMA, fabric.None, fabric.PhysicalFunction)
	}
	l.ports[p.String()], l.order = p, append(l.order, p)
	return p
}

func (l *lab) cable(a, b *labPort) { a.peer, b.peer = b, a }

func (p *labPort) send(load float64) {
	bytes := load * fabric.AssumedSpeed / 8
	p.port.Set(fabric.PortUp, 1)
	p.port.Set(fabric.PortTxBytes, bytes)
	p.peer.port.Set(fabric.PortRxBytes, bytes)
	p.queue.Set(fabric.QueueTxBytes, bytes)
	p.peer.queue.Set(fabric.QueueRxBytes, bytes)
	if p.rdma != nil {
		p.rdma.Set(fabric.RDMATxBytes, bytes)
		p.rdma.Set(fabric.RDMASequenceErrors, 0)
	}
}

func (p *labPort) pausedFor(share float64) {
	p.queue.Set(fabric.QueuePauseRxSeconds, share)
	p.peer.queue.Set(fabric.QueuePauseTxSeconds, share)
}

func (p *labPort) queued(marks, depth float64) {
	p.queue.Set(fabric.QueueECNMarked, marks*p.queue.OrZero(fabric.QueueTxBytes)/4096)
	p.queue.Set(fabric.QueueBufferPeak, depth)
	p.queue.Set(fabric.QueueTxDrops, 0)
}

func (p *labPort) stall() {
	p.send(0)
	p.pausedFor(1)
}

func (p *labPort) cut() {
	for _, end := range []*labPort{p, p.peer} {
		end.send(0)
		end.port.Set(fabric.PortUp, 0)
	}
}

// run plays some seconds of a half-loaded, healthy fabric, as changed by fault.
func (l *lab) run(seconds int, fault func()) {
	for range seconds {
		for i := range l.rows {
			l.rows[i].Values, l.rows[i].Interval = fabric.Values{}, fabric.Interval{Start: l.now, End: l.now + fabric.Second}
		}
		l.now += fabric.Second
		for _, p := range l.order {
			p.unread = false
			p.send(0.5)
			p.pausedFor(0)
			if p.Role != fabric.Host {
				p.queued(0.05, 100e3)
			}
		}
		if fault != nil {
			fault()
		}
		l.Observe(slices.DeleteFunc(slices.Clone(l.rows), func(r fabric.Row) bool { return l.ports[r.Series.String()].unread }), l.site)
		l.store(l.Step(l.now))
	}
}

func (l *lab) store(incidents []fabric.Incident) {
	for _, incident := range incidents {
		i := slices.IndexFunc(l.stored, func(old fabric.Incident) bool { return old.ID == incident.ID })
		if i < 0 {
			i, l.stored = len(l.stored), append(l.stored, incident)
		}
		if incident.Window == nil {
			incident.Window = l.stored[i].Window
		}
		l.stored[i] = incident
	}
}

// each applies change to the ports whose names start with prefix.
func (l *lab) each(prefix string, change func(*labPort)) {
	for _, p := range l.order {
		if strings.HasPrefix(p.String(), prefix) {
			change(p)
		}
	}
}

func (l *lab) setFacts(facts ...fabric.Fact) { l.site.Facts = fabric.NewFacts(facts) }

func unread(p *labPort) { p.unread = true }

// expect compares the stored incidents, each as "kind root start-end" in seconds from the lab's start.
func (l *lab) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, i := range l.stored {
		end := "open"
		if i.End != 0 {
			end = fmt.Sprint((i.End - labStart).Seconds())
		}
		got = append(got, fmt.Sprintf("%s %s %v-%s", i.Kind, i.PortID, (i.Start-labStart).Seconds(), end))
		if i.Summary == "" || i.NextCheck == "" || len(i.Evidence) == 0 || !(i.Confidence > 0 && i.Confidence <= 1) ||
			strings.Contains(fmt.Sprint(i.Summary, i.Evidence, i.NextCheck), "NaN") {
			t.Errorf("incident is not fully described: %q, %q, %q, confidence %v", i.Summary, i.Evidence, i.NextCheck, i.Confidence)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("incidents are %q, want %q", got, want)
	}
}
