package jobapi

import (
	"cmp"
	"maps"
	"slices"

	"railscope/fabric"
)

// Leg is how one port of a run enters the fabric.
type Leg struct {
	fabric.Allocation
	GPU, Rail, Plane fabric.Index
	Leaf             fabric.PortID
	// Between are the switches on the shortest ways from Leaf to the run's other leaves. Its traffic may cross any of them.
	Between []string
}

// Path lists a run's legs by rank.
func Path(run fabric.Run, topology *fabric.Topology) []Leg {
	legs, leaves := make([]Leg, len(run.Allocations)), map[string]bool{}
	for i, a := range run.Allocations {
		legs[i] = Leg{Allocation: a, GPU: fabric.None, Rail: fabric.None, Plane: fabric.None}
		if port := topology.Port(fabric.PortID{Device: a.Node, Port: a.Port}); port != nil {
			legs[i].GPU, legs[i].Rail, legs[i].Plane, legs[i].Leaf = port.GPU, port.Rail, port.Plane, port.Peer
			leaves[port.Peer.Device] = true
		}
	}
	delete(leaves, "")
	neighbours, between := switchNeighbours(topology), map[string][]string{}
	for leaf := range leaves {
		between[leaf] = switchesBetween(leaf, leaves, neighbours)
	}
	for i := range legs {
		legs[i].Between = between[legs[i].Leaf.Device]
	}
	slices.SortStableFunc(legs, func(a, b Leg) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), fabric.CompareNames(a.Node, b.Node), cmp.Compare(a.Rail, b.Rail), cmp.Compare(a.Plane, b.Plane))
	})
	return legs
}

// switchNeighbours leaves hosts out, since they forward nothing.
func switchNeighbours(topology *fabric.Topology) map[string][]string {
	neighbours := map[string][]string{}
	for _, p := range topology.Ports() {
		if peer := topology.Port(p.Peer); peer != nil && p.Role != fabric.Host && peer.Role != fabric.Host && !slices.Contains(neighbours[p.Device], peer.Device) {
			neighbours[p.Device] = append(neighbours[p.Device], peer.Device)
		}
	}
	return neighbours
}

func switchesBetween(from string, leaves map[string]bool, neighbours map[string][]string) []string {
	hops, reached := map[string]int{from: 1}, []string{from}
	for i := 0; i < len(reached); i++ {
		for _, next := range neighbours[reached[i]] {
			if hops[next] == 0 {
				hops[next], reached = hops[reached[i]]+1, append(reached, next)
			}
		}
	}
	onTheWay := map[string]bool{}
	for _, device := range slices.Backward(reached) {
		if !leaves[device] && !onTheWay[device] {
			continue
		}
		for _, before := range neighbours[device] {
			if before != from && hops[before] == hops[device]-1 {
				onTheWay[before] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(onTheWay), fabric.CompareNames)
}
