package normalize

import (
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/internal/site/topology"
)

// Peers is the other collectors of a site that several share.
type Peers interface {
	VisitLive(visit func(device []fabric.Live))
	Targets() []fabric.TargetState
	// Reads reports whether any collector reads a device. It is called during a sweep, and must not block.
	Reads(device string) bool
}

// Description is what one collector must know of a device that another reads, to work out the same topology.
type Description struct {
	topology.Device
	Facts []fabric.Fact
}

// Measured reports whether any port of the device has had counters.
func (d Description) Measured() bool {
	return slices.ContainsFunc(d.Ports, func(p topology.Port) bool { return p.Measured })
}

// SetPeers makes VisitLive and Targets cover other collectors' devices. Call it before any other method.
func (n *Normalizer) SetPeers(peers Peers) { n.peers = peers }

// VisitLive is VisitOwn, followed by the peers' devices.
func (n *Normalizer) VisitLive(now fabric.Time, visit func(device []fabric.Live)) {
	n.VisitOwn(now, visit)
	if n.peers != nil {
		n.peers.VisitLive(visit)
	}
}

// Targets is OwnTargets, followed by the peers' targets.
func (n *Normalizer) Targets(now fabric.Time) []fabric.TargetState {
	if n.peers == nil {
		return n.OwnTargets(now)
	}
	return append(n.OwnTargets(now), n.peers.Targets()...)
}

func (n *Normalizer) own(name string) *device {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.byName[name]
}

// Describe returns all that is known of a device, with its facts as of the last sweep.
func (n *Normalizer) Describe(name string) (Description, bool) {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	site, d := &n.sweeper.site, n.own(name)
	if d == nil {
		described, ok := site.learned[name]
		return described, ok
	}
	d.mu.Lock()
	described := Description{Device: site.complete(d.describe())}
	d.mu.Unlock()
	described.Facts = slices.Clone(site.Facts.Of(fabric.PortID{Device: name}))
	for _, p := range described.Ports {
		described.Facts = append(described.Facts, site.Facts.Of(fabric.PortID{Device: name, Port: p.Name})...)
	}
	return described, true
}

// complete adds what an earlier owner knew of a device and this one has not seen yet, so that a handover changes no port.
func (site *siteState) complete(d topology.Device) topology.Device {
	earlier, ok := site.learned[d.Name]
	if !ok {
		return d
	}
	if earlier.Role != "" && (d.Role == "" || d.Role == fabric.UnknownRole) {
		d.Role = earlier.Role
	}
	seen := make(map[string]int, len(d.Ports))
	for i, p := range d.Ports {
		seen[p.Name] = i
	}
	for _, p := range earlier.Ports {
		if i, ok := seen[p.Name]; !ok {
			d.Ports = append(d.Ports, p)
		} else if p.Measured && !d.Ports[i].Measured {
			d.Ports[i] = p
		}
	}
	return d
}

// Learn adds devices that other collectors read to the site, from the next sweep on. It yields none of their facts.
func (n *Normalizer) Learn(devices []Description) {
	if len(devices) == 0 {
		return
	}
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	site := &n.sweeper.site
	for _, d := range devices {
		before, known := site.learned[d.Name]
		site.learned[d.Name] = d
		if n.own(d.Name) != nil {
			continue
		}
		site.clearFacts(before.Facts)
		site.clearFacts(d.Facts)
		for _, fact := range d.Facts {
			site.pendingFacts[fact.PortID] = append(site.pendingFacts[fact.PortID], fact)
		}
		site.stale = site.stale || !known || before.Role != d.Role || !slices.Equal(before.Ports, d.Ports) ||
			!slices.Equal(shaping(before.Facts), shaping(d.Facts))
	}
}

// withLearned adds the devices of other collectors. The order is the same on all, so that they settle doubts alike.
func (site *siteState) withLearned(own []topology.Device) []topology.Device {
	if len(site.learned) == 0 {
		return own
	}
	for _, d := range site.learned {
		own = append(own, d.Device)
	}
	slices.SortStableFunc(own, func(a, b topology.Device) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(own, func(a, b topology.Device) bool { return a.Name == b.Name })
}

// takePendingFacts reports whether any says who holds a VF.
func (site *siteState) takePendingFacts() (functionsMoved bool) {
	if len(site.pendingFacts) == 0 {
		return false
	}
	for _, facts := range site.pendingFacts {
		functionsMoved = functionsMoved || slices.ContainsFunc(facts, func(f fabric.Fact) bool { return placesFunction(f.Name) })
	}
	site.Facts, site.pendingFacts = site.Facts.With(site.pendingFacts), map[fabric.PortID][]fabric.Fact{}
	return functionsMoved
}

func shaping(facts []fabric.Fact) []fabric.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f fabric.Fact) bool { return !shapesTopology(f.Name) })
}

func (site *siteState) clearFacts(facts []fabric.Fact) {
	for _, fact := range facts {
		site.pendingFacts[fact.PortID] = nil
	}
}

// Unlearn removes a device that no collector reads any more.
func (n *Normalizer) Unlearn(name string) {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	site := &n.sweeper.site
	if d, ok := site.learned[name]; ok {
		site.clearFacts(d.Facts)
		delete(site.learned, name)
		site.stale = true
	}
}

// Stale reports whether the topology has yet to follow something that is already known.
func (n *Normalizer) Stale() bool {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	return n.sweeper.site.stale
}

// Runs returns the runs that are held as of the last sweep: as they were given, and with their ports.
func (n *Normalizer) Runs() (given, allocated []fabric.Run) {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	for _, held := range n.sweeper.site.runs {
		given, allocated = append(given, held.given), append(allocated, held.allocated)
	}
	return given, allocated
}

// Retire makes each later Sweep a Flush for a device whose feeds are closed, so that it can then be forgotten.
func (n *Normalizer) Retire(name string) {
	if d := n.own(name); d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.retired = true
	}
}

// Forget drops a device with all that it has not yet yielded. Its ports and facts stay in the site only if Learn has had it.
func (n *Normalizer) Forget(name string) {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	n.mu.Lock()
	d := n.byName[name]
	n.devices = slices.DeleteFunc(slices.Clone(n.devices), func(other *device) bool { return other == d })
	delete(n.byName, name)
	delete(n.saved, name)
	n.mu.Unlock()
	site := &n.sweeper.site
	if _, learned := site.learned[name]; d == nil || learned {
		site.stale = site.stale || d != nil
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	site.stale, site.pendingFacts[d.self.id] = true, nil
	for _, p := range d.ports {
		site.pendingFacts[p.id] = nil
	}
}

// DropJobSamples discards the job samples that have not been yielded, for when other collectors have covered their time.
func (n *Normalizer) DropJobSamples() {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	for _, line := range n.sweeper.jobs.lines {
		line.steps = nil
	}
}

// HandOver is Forget for a device that another collector reads from now on: its ports and facts stay in the site.
func (n *Normalizer) HandOver(name string) {
	if d, ok := n.Describe(name); ok {
		n.Learn([]Description{d})
	}
	n.Forget(name)
}
