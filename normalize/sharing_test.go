package normalize

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"weak"

	"railscope/fabric"
)

// readers is peers that read the devices that it names.
type readers []string

func (readers) VisitLive(func([]fabric.Live)) {}
func (readers) Targets() []fabric.TargetState { return nil }
func (r readers) Reads(device string) bool    { return slices.Contains(r, device) }

func (r *rig) description(device string) []Description {
	d, ok := r.Describe(device)
	if !ok {
		r.t.Fatalf("%s is unknown", device)
	}
	return []Description{d}
}

func TestALeafStandsInOnlyForAHostThatNoCollectorReads(t *testing.T) {
	other := twoHosts(t)
	other.send("gpu1", "eth0/tx=1")
	other.send("gpu2", "eth0/tx=1")
	other.wait(1)

	r := twoHosts(t)
	r.SetPeers(readers{"gpu1"})
	r.Learn(append(other.description("gpu1"), other.description("gpu2")...))
	r.PutRuns(fabric.Run{
		ID: "r", Interval: fabric.Interval{Start: start + 10*fabric.Second, End: start + 30*fabric.Second},
		Allocations: []fabric.Allocation{{Node: "gpu1"}, {Node: "gpu2"}},
	})
	for i := range 41 {
		r.play(fmt.Sprintf("swp1/rx=%d swp2/rx=%d", 999*i, 7*i))
	}
	if got, want := r.jobTotals("r"), (fabric.JobSample{Rail: 2, Ports: 2, TxBytes: 20 * 7, MeasuredSeconds: 20}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAHandoverChangesNoPort(t *testing.T) {
	const neighbour = "swp1/rx=1 swp2/rx=1 swp1/lldp/1/system=gpu9 swp1/lldp/1/port=eth4"
	from, to := newRig(t, Adaptive), newRig(t, Adaptive)
	from.play(neighbour, neighbour)
	to.Learn(from.description("sw"))
	to.wait(1)
	want := from.Site().Topology.Ports()
	if got := to.Site().Topology.Ports(); !slices.Equal(got, want) || len(want) != 3 || len(to.got.Facts) != 0 {
		t.Fatalf("the peer has ports %+v, and yields facts %+v; the owner has %+v", got, to.got.Facts, want)
	}
	from.got, to.got = fabric.Batch{}, fabric.Batch{}
	from.feed("sw").Close()
	from.HandOver("sw")
	to.feed("sw")
	to.RestoreFacts(from.Site().Facts)
	for _, line := range []string{"", "swp2/rx=2", neighbour} {
		from.wait(1)
		to.play(line)
	}
	if changes := append(from.got.Ports, to.got.Ports...); len(changes) > 0 {
		t.Errorf("ports changed: %+v", changes)
	}
	from.Unlearn("sw")
	from.wait(1)
	if len(from.Site().Topology.Ports())+len(slices.Collect(from.Site().Facts.All())) > 0 {
		t.Errorf("a device that nobody reads stays: %+v", from.Site().Topology.Ports())
	}
}

// Each minute one host and its job make way for others, for six hours.
func TestHoursOfChurnLeaveNothingBehind(t *testing.T) {
	const hosts, minutes, readings = 3, 360, 6
	r := newRig(t, Adaptive)
	name := func(n int) string { return fmt.Sprint("gpu", n) }
	var series []weak.Pointer[fabric.Series]
	sent, stored := 0.0, 0.0
	for n := range minutes {
		r.PutRuns(fabric.Run{ID: name(n), Interval: fabric.Interval{Start: r.now, End: r.now + hosts*fabric.Minute}, Allocations: []fabric.Allocation{{Node: name(n)}}})
		for reading := range readings {
			for host := max(0, n-hosts+1); host <= n; host++ {
				r.send(name(host), fmt.Sprintf("eth0/tx=%d eth0/lldp/1/system=sw eth0/lldp/1/port=swp%d", 7*((n-host)*readings+reading), host%hosts))
			}
			r.wait(1)
			r.now += fabric.Minute/readings - fabric.Second
		}
		if leaving := name(n - hosts + 1); n >= hosts-1 {
			series = append(series, weak.Make(&r.own(leaving).tracks[0].series))
			r.feed(leaving).Close()
			r.Retire(leaving)
			r.wait(1)
			r.Forget(leaving)
			delete(r.feeds, leaving)
			sent += 7 * (hosts*readings - 1)
			for _, row := range r.rows(fabric.PortTxBytes) {
				if row.Series.Device == leaving {
					stored += row.Values.OrZero(fabric.PortTxBytes)
				}
			}
			r.got = fabric.Batch{Rows: slices.DeleteFunc(r.got.Rows, func(row fabric.Row) bool { return row.Series.Device == leaving })}
			r.samples = nil
			clear(r.saved)
		}
	}
	if stored != sent {
		t.Errorf("the hosts that left sent %v, and their rows hold %v", sent, stored)
	}
	r.wait(1)
	runtime.GC()
	site, recent := &r.sweeper.site, int(keepEndedRuns/fabric.Minute)+2*hosts
	for what, n := range map[string]int{
		"series":  len(slices.DeleteFunc(series, func(s weak.Pointer[fabric.Series]) bool { return s.Value() == nil })),
		"devices": len(r.byName), "ports": len(site.Topology.Ports()), "facts": len(slices.Collect(site.Facts.All())),
		"runs": len(site.runs), "node names": len(site.hosts), "job lines": len(r.sweeper.jobs.lines),
	} {
		if n > recent {
			t.Errorf("%d %s are still held", n, what)
		}
	}
}
