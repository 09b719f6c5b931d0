package explain

import (
	"maps"
	"slices"

	"railscope/fabric"
)

// footprint is the part of the fabric that a run's traffic can touch.
type footprint struct {
	topology *fabric.Topology
	runID    string
	// nodes are by fabric.DeviceKey.
	nodes map[string]string
	// ports are the host ports and the switch ports that face them.
	ports  map[fabric.PortID][]fabric.Interval
	leaves map[string]bool
	// transit are the switches whose links to other switches it may cross. A rail on one leaf crosses none.
	transit map[string]bool
	// uplinks has the switches whose every port was looked at to find those, and the switches above each.
	uplinks map[uplink][]string
}

type (
	lane   struct{ rail, plane fabric.Index }
	uplink struct {
		from string
		to   fabric.Role
	}
)

func newFootprint(run fabric.Run, topology *fabric.Topology) *footprint {
	if topology == nil {
		topology = fabric.NewTopology(nil, nil)
	}
	f := &footprint{
		topology: topology, runID: run.ID, nodes: nodesOf(run),
		ports: map[fabric.PortID][]fabric.Interval{}, leaves: map[string]bool{}, transit: map[string]bool{}, uplinks: map[uplink][]string{},
	}
	leavesOfLane := map[lane]map[string]bool{}
	for _, a := range run.Allocations {
		if a.Port == "" {
			continue
		}
		id := fabric.PortID{Device: a.Node, Port: a.Port}
		f.ports[id] = append(f.ports[id], a.Interval)
		if port := topology.Port(id); port != nil && !port.Peer.IsZero() {
			f.ports[port.Peer] = append(f.ports[port.Peer], a.Interval)
			f.leaves[port.Peer.Device] = true
			l := lane{port.Rail, port.Plane}
			if leavesOfLane[l] == nil {
				leavesOfLane[l] = map[string]bool{}
			}
			leavesOfLane[l][port.Peer.Device] = true
		}
	}
	for _, leaves := range leavesOfLane {
		f.climb(leaves)
	}
	return f
}

func nodesOf(run fabric.Run) map[string]string {
	nodes := map[string]string{}
	for _, a := range run.Allocations {
		nodes[fabric.DeviceKey(a.Node)] = a.Node
	}
	return nodes
}

// climb adds the switches above a tier, until each of those is linked to the whole tier.
func (f *footprint) climb(tier map[string]bool) {
	for _, role := range []fabric.Role{fabric.Spine, fabric.Core} {
		if len(tier) < 2 {
			return
		}
		below := map[string]int{}
		for name := range tier {
			f.transit[name] = true
			for _, peer := range f.above(uplink{name, role}) {
				below[peer]++
			}
		}
		above, joined := map[string]bool{}, false
		for name, linked := range below {
			above[name], f.transit[name] = true, true
			joined = joined || linked == len(tier)
		}
		if joined {
			return
		}
		tier = above
	}
}

// above lists each switch once, and remembers them, since the rails of a run share their spines.
func (f *footprint) above(u uplink) []string {
	peers, known := f.uplinks[u]
	if !known {
		for _, port := range f.topology.Device(u.from) {
			if peer := f.topology.Port(port.Peer); peer != nil && peer.Role == u.to {
				peers = append(peers, peer.Device)
			}
		}
		slices.Sort(peers)
		peers = slices.Compact(peers)
		f.uplinks[u] = peers
	}
	return peers
}

func (f *footprint) switches() []string {
	all := maps.Clone(f.leaves)
	maps.Copy(all, f.transit)
	return sortedNames(maps.Keys(all))
}

func (f *footprint) holds(id fabric.PortID, during fabric.Interval) bool {
	return slices.ContainsFunc(f.ports[id], during.Overlaps)
}

// crosses reports whether id is an end of a link between switches that the run may use.
func (f *footprint) crosses(id fabric.PortID) bool {
	port := f.topology.Port(id)
	return port != nil && f.transit[id.Device] && f.transit[port.Peer.Device]
}

// lostUplink goes by the incident's own ends, since a link that is down has left the topology.
func (f *footprint) lostUplink(incident *fabric.Incident) bool {
	if incident.Port == fabric.WholeDevice {
		return f.transit[incident.Device]
	}
	leavesUpwards := f.transit[incident.Device] && !incident.Peer.IsZero() && f.isAbove(incident.Peer.Device, incident.Device)
	return incident.Kind.Traits().LosesRoute() && (leavesUpwards || f.transit[incident.Device] && f.transit[incident.Peer.Device])
}

// isAbove takes a device of which nothing is known any more for a switch above a leaf.
func (f *footprint) isAbove(device, leaf string) bool {
	ports := f.topology.Device(device)
	return f.leaves[leaf] && (len(ports) == 0 || ports[0].Role == fabric.Spine)
}

func (f *footprint) ownsServer(device string) bool { return f.nodes[fabric.DeviceKey(device)] != "" }

// onPath does not rest on the incident's own list of runs alone, which lacks a run that became known later.
func (f *footprint) onPath(incident *fabric.Incident) bool {
	held := func(id fabric.PortID) bool { return f.holds(id, incident.Interval) }
	return slices.Contains(incident.Runs, f.runID) || held(incident.PortID) || held(incident.Peer) ||
		slices.ContainsFunc(incident.Victims, held) || f.crosses(incident.PortID) || f.lostUplink(incident) ||
		slices.ContainsFunc(incident.Path, func(hop fabric.Hop) bool { return held(hop.To) })
}

// besidePath reports whether the incident is congestion at another job's port of one of the run's
// leaves. The traffic that causes it shares the leaf's buffer and uplinks with the run's.
// So is a fault of an uplink that the run crosses only if it sends from rail to rail.
func (f *footprint) besidePath(incident *fabric.Incident) bool {
	peer, root := f.topology.Port(incident.Peer), f.topology.Port(incident.PortID)
	betweenSwitches := peer != nil && root != nil && peer.Role != fabric.Host && root.Role != fabric.Host
	// Traffic from one rail to another leaves the leaf even where each rail has only one.
	mayCross := betweenSwitches && len(f.leaves) > 1
	return (incident.Kind.Traits().Reach == fabric.SharedLeaf || mayCross) && (f.leaves[incident.Device] || f.leaves[incident.Peer.Device])
}

// stalled is the greatest share of time for which the incident held one of the run's own links paused.
func (f *footprint) stalled(incident *fabric.Incident) (share float64) {
	for _, hop := range incident.Path {
		if f.holds(hop.From, incident.Interval) || f.holds(hop.To, incident.Interval) {
			share = max(share, hop.PausedShare)
		}
	}
	return share
}

// affectedBy reports whether a setting of a port or device bears on the run.
func (f *footprint) affectedBy(id fabric.PortID) bool {
	if id.Port == "" || id.Port == fabric.WholeDevice {
		return f.ownsServer(id.Device) || f.leaves[id.Device] || f.transit[id.Device]
	}
	return len(f.ports[id]) > 0 || f.crosses(id)
}
