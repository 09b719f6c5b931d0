package normalize

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/internal/support/snapshot"
)

// A labNIC is a port as an agent reports it.
type labNIC struct {
	pci, rdma, gpu, neighbour string
	hidden, down              bool
}

// A labHost plays the host gpu01 into a Normalizer, under the built-in profile.
type labHost struct {
	*rig
	nics     map[string]labNIC
	bootedAt fabric.Time
	// mute sends no deletes, and silent nothing at all.
	mute, silent bool
	source       *Feed
	out          *snapshot.Writer
}

func newLabHost(t *testing.T) *labHost {
	h := &labHost{rig: newRig(t, Adaptive), bootedAt: start - fabric.Hour, nics: map[string]labNIC{
		"eth0": {pci: "0000:10:00.0", rdma: "mlx5_0", gpu: "0"},
		"eth1": {pci: "0000:20:00.0", rdma: "mlx5_1", gpu: "1"},
		"bf0":  {pci: "0000:30:00.0", rdma: "mlx5_8", neighbour: "frontend"},
	}}
	h.discover()
	return h
}

func (h *labHost) discover() {
	var err error
	h.source, err = h.Feed(FeedConfig{Device: "gpu01", Source: "agent", Profile: "host"})
	if err != nil {
		h.t.Fatalf("%v", err)
	}
	h.out = snapshot.NewWriter(h.source)
}

func (h *labHost) run(seconds int) {
	for range seconds {
		if !h.silent {
			h.report()
		}
		h.wait(1)
	}
}

func (h *labHost) report() {
	var v snapshot.Values
	v.Uint(snapshot.At("/host/state/boot-time"), uint64(h.bootedAt/fabric.Second))
	v.Uint(snapshot.At("/host/state/nics"), uint64(len(h.nics)))
	for _, name := range slices.Sorted(maps.Keys(h.nics)) {
		nic := h.nics[name]
		at := func(leaf string) snapshot.Leaf { return snapshot.At("/nics/nic[name=*]/"+leaf, name) }
		v.Text(at("state/driver"), "mlx5_core")
		v.Text(at("state/pci-address"), nic.pci)
		if nic.hidden {
			v.Text(at("state/hidden"), "on")
			continue
		}
		v.Text(at("state/rdma-device"), nic.rdma)
		v.Digits(at("state/gpu"), nic.gpu)
		v.Text(at("state/oper-status"), map[bool]string{false: "up", true: "down"}[nic.down])
		v.Uint(at("ethtool/counter[name=rx_bytes_phy]/value"), 0)
		if nic.rdma != "" {
			v.Uint(at("rdma/counter[name=np_cnp_sent]/value"), 0)
		}
		if nic.neighbour != "" {
			v.Text(at("lldp/neighbor[id=1]/system-name"), nic.neighbour)
			v.Text(at("lldp/neighbor[id=1]/port-id"), "swp-"+name)
		}
	}
	h.out.Write(h.now.UTC(), &v)
	if !h.mute {
		h.out.Sweep()
	}
}

// away stops the agent for a time, so that it deletes nothing of what goes meanwhile.
func (h *labHost) away(seconds int) {
	h.source.Down(errors.New("connection refused"))
	h.wait(seconds)
	h.out = snapshot.NewWriter(h.source)
}

// restart starts the collector again. It finds the host before or after it has read the history.
func (h *labHost) restart(listed bool) {
	facts := h.Site().Facts
	h.boot(Adaptive)
	if listed {
		h.discover()
	}
	h.RestoreFacts(facts)
	if !listed {
		h.discover()
	}
}

// expect runs for some seconds, and compares the ports that are then lost, presumed or outside the fabric.
func (h *labHost) expect(seconds int, want string) {
	h.t.Helper()
	h.run(seconds)
	site := h.Site()
	var got []string
	for _, p := range site.Topology.Device("gpu01") {
		switch {
		case p.Lost:
			got = append(got, fmt.Sprintf("%s lost %s, rail %v", p.Port, site.Facts.Get(p.PortID, fabric.NICLoss), p.Rail))
		case p.Membership == fabric.PresumedInFabric:
			got = append(got, p.Port+" presumed")
		case p.Membership == fabric.OutsideFabric:
			got = append(got, p.Port+" outside")
		}
	}
	if text := strings.Join(got, "; "); text != want {
		h.t.Errorf("after %v s: %q, want %q", (h.now - start).Seconds(), text, want)
	}
}

func (h *labHost) expectNeverLost() {
	h.t.Helper()
	for _, change := range h.got.Facts {
		if change.Name == fabric.NICLoss {
			h.t.Errorf("%v was lost after %v s", change.PortID, (change.Time - start).Seconds())
		}
	}
}

const (
	allThere = "bf0 outside"
	eth1Lost = "bf0 outside; eth1 lost port, rail 1"
)

func TestALostNICStaysLostUntilItReturns(t *testing.T) {
	h := newLabHost(t)
	h.expect(5, allThere)
	eth1 := h.nics["eth1"]
	delete(h.nics, "eth1")
	h.expect(14, allThere)
	h.expect(3, eth1Lost)
	h.away(60)
	h.expect(1, eth1Lost)
	for _, listed := range []bool{true, false} {
		h.restart(listed)
		h.expect(1, eth1Lost)
	}
	h.expect(20*60, eth1Lost)
	h.nics["eth1"] = eth1
	h.expect(2, allThere)
}

func TestEveryWayOfLosingANIC(t *testing.T) {
	withoutRDMA := func(h *labHost) { h.nics["eth1"] = labNIC{pci: "0000:20:00.0", gpu: "1"} }
	const rdmaLost = "bf0 outside; eth1 lost rdma_device, rail 1"
	const bothLost = "eth0 lost port, rail 0; eth1 lost port, rail 1"
	for name, c := range map[string]struct {
		lose   func(*labHost)
		within int
		want   string
	}{
		"its RDMA device":           {withoutRDMA, 17, rdmaLost},
		"its RDMA device, unsaid":   {func(h *labHost) { h.mute = true; withoutRDMA(h) }, 33, rdmaLost},
		"its RDMA device, unheard":  {func(h *labHost) { h.away(5); withoutRDMA(h) }, 47, rdmaLost},
		"without a delete":          {func(h *labHost) { h.mute = true; delete(h.nics, "eth1") }, 33, eth1Lost},
		"while the agent is away":   {func(h *labHost) { h.away(5); delete(h.nics, "eth1") }, 47, eth1Lost},
		"while the collector is":    {func(h *labHost) { h.restart(false); delete(h.nics, "eth1") }, 47, eth1Lost},
		"all of them":               {func(h *labHost) { clear(h.nics) }, 17, bothLost},
		"all, while the agent is":   {func(h *labHost) { h.away(5); clear(h.nics) }, 47, bothLost},
		"all, and it falls silent":  {func(h *labHost) { clear(h.nics); h.run(1); h.silent = true }, 17, bothLost},
		"across a reboot":           {func(h *labHost) { h.away(90); h.bootedAt = h.now; delete(h.nics, "eth1") }, 302, eth1Lost},
		"soon after a reboot":       {func(h *labHost) { h.away(90); h.bootedAt = h.now; h.run(9); delete(h.nics, "eth1") }, 17, eth1Lost},
		"and another gets its name": {func(h *labHost) { h.away(5); h.nics["eth0"] = h.nics["eth1"]; delete(h.nics, "eth1") }, 47, eth1Lost},
	} {
		t.Run(name, func(t *testing.T) {
			h := newLabHost(t)
			h.expect(5, allThere)
			c.lose(h)
			h.expect(c.within, c.want)
		})
	}
}

func TestWhatIsNoLostNIC(t *testing.T) {
	rename := func(h *labHost) { h.nics["ens1"] = h.nics["eth1"]; delete(h.nics, "eth1") }
	hide := func(h *labHost) { h.nics["eth1"] = labNIC{pci: "0000:20:00.0", hidden: true} }
	lateBy := func(h *labHost, seconds int) {
		eth1 := h.nics["eth1"]
		delete(h.nics, "eth1")
		h.run(seconds)
		h.nics["eth1"] = eth1
	}
	for name, c := range map[string]struct {
		change func(*labHost)
		ports  string
	}{
		"a silent agent":          {func(h *labHost) { h.silent = true }, "bf0 eth0 eth1"},
		"an agent that restarts":  {func(h *labHost) { h.away(200); lateBy(h, 30) }, "bf0 eth0 eth1"},
		"a late driver":           {func(h *labHost) { h.away(90); h.bootedAt = h.now - fabric.Minute; lateBy(h, 200) }, "bf0 eth0 eth1"},
		"a driver's reload":       {func(h *labHost) { lateBy(h, 12) }, "bf0 eth0 eth1"},
		"a shutdown":              {func(h *labHost) { clear(h.nics); h.run(3); h.away(1); h.silent = true }, "bf0 eth0 eth1"},
		"a new name":              {rename, "bf0 ens1 eth0"},
		"a new name, unheard":     {func(h *labHost) { h.restart(true); rename(h) }, "bf0 ens1 eth0"},
		"a port in a pod":         {hide, "bf0 eth0 eth1"},
		"in a pod, by a new name": {func(h *labHost) { h.away(5); hide(h); rename(h) }, "bf0 ens1 eth0"},
		"a management port":       {func(h *labHost) { delete(h.nics, "bf0") }, "eth0 eth1"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newLabHost(t)
			h.run(5)
			c.change(h)
			h.run(400)
			h.expectNeverLost()
			var ports []string
			for _, p := range h.Site().Topology.Device("gpu01") {
				ports = append(ports, p.Port)
			}
			if got := strings.Join(ports, " "); got != c.ports {
				t.Errorf("the ports are %q, want %q", got, c.ports)
			}
		})
	}
}

func TestAReleaseCoversOnlyWhatWasLostByThen(t *testing.T) {
	h := newLabHost(t)
	h.run(5)
	eth1 := h.nics["eth1"]
	delete(h.nics, "eth1")
	h.expect(20, eth1Lost)
	releasedAt := h.now
	h.ReleaseNICs("gpu01", releasedAt)
	h.expect(1, "bf0 outside; eth1 outside")
	h.restart(true)
	h.expect(120, "bf0 outside; eth1 outside")
	h.nics["eth1"] = eth1
	h.expect(5, allThere)
	delete(h.nics, "eth1")
	h.run(20)
	h.ReleaseNICs("gpu01", releasedAt)
	h.expect(1, eth1Lost)
}

func TestASiteWithNeitherPlanNorGPUs(t *testing.T) {
	h := newLabHost(t)
	h.nics = map[string]labNIC{"mgmt": {neighbour: "frontend"}}
	h.expect(5, "mgmt outside")
	h.nics = map[string]labNIC{"eth0": {rdma: "rxe0", neighbour: "leaf01"}, "eth1": {rdma: "rxe1"}}
	h.expect(20, "eth1 presumed")
	h.nics["eth0"] = labNIC{rdma: "rxe0", down: true} // LLDP forgets the neighbour
	h.expect(400, "eth1 presumed")
	h.restart(true)
	h.expect(5, "eth1 presumed")
	h.expectNeverLost()
	clear(h.nics)
	h.expect(17, "eth0 lost port, rail ; eth1 lost port, rail ")
}

func TestAJobKeepsTheNICThatItLost(t *testing.T) {
	h := newLabHost(t)
	h.PutRuns(fabric.Run{ID: "7", Interval: fabric.Interval{Start: start}, Allocations: []fabric.Allocation{{Node: "gpu01", GPUs: []int{1}}}})
	h.run(5)
	delete(h.nics, "eth1")
	h.expect(20, eth1Lost)
	if held := h.Site().Jobs.Runs()[0].Allocations; len(held) != 1 || held[0].Port != "eth1" {
		t.Errorf("the job holds %+v", held)
	}
}

func TestAPortThatAPodWasGivenIsNotLostToAnExporter(t *testing.T) {
	h := newLabHost(t)
	h.source.config.Source = "scrape"
	pod := fabric.Run{ID: "7", Interval: fabric.Interval{Start: start}, Allocations: []fabric.Allocation{{Node: "gpu01", Pod: "ml/a", NICs: []string{"0000:20:00.0"}}}}
	h.PutRuns(pod)
	h.run(5)
	delete(h.nics, "eth1")
	h.expect(100, allThere)
	pod.End = h.now
	h.PutRuns(pod)
	h.expect(20, eth1Lost)
}
