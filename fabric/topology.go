package fabric

import "slices"

// Topology is the fabric's ports at one moment. It never changes: a new one replaces it.
type Topology struct {
	ports   []Port
	index   map[PortID]int
	devices map[string][]Port
	names   []string
	cables  []Cable
}

// NewTopology takes ownership of ports, and of the plan's cables under the same names.
func NewTopology(ports []Port, cables []Cable) *Topology {
	slices.SortFunc(ports, func(a, b Port) int { return a.Compare(b.PortID) })
	t := &Topology{ports: ports, cables: cables, index: make(map[PortID]int, len(ports)), devices: map[string][]Port{}}
	first := 0
	for i, p := range ports {
		t.index[p.PortID] = i
		if i+1 == len(ports) || ports[i+1].Device != p.Device {
			t.devices[p.Device] = ports[first : i+1 : i+1]
			t.names = append(t.names, p.Device)
			first = i + 1
		}
	}
	return t
}

// Ports lists every port in order.
func (t *Topology) Ports() []Port { return t.ports }

// Cables lists the plan.
func (t *Topology) Cables() []Cable { return t.cables }

// Devices lists every device's name in order.
func (t *Topology) Devices() []string { return t.names }

// Device lists the ports of one device in order.
func (t *Topology) Device(name string) []Port { return t.devices[name] }

// Position is where id stands in Ports.
func (t *Topology) Position(id PortID) (int, bool) {
	i, ok := t.index[id]
	return i, ok
}

// Port returns the port named id, or nil.
func (t *Topology) Port(id PortID) *Port {
	if i, ok := t.index[id]; ok {
		return &t.ports[i]
	}
	return nil
}

// Site is everything known beside the counters at one moment. It never changes, and a part
// that has not changed since the last Site is the same pointer, so what follows from it can be cached.
type Site struct {
	Topology *Topology
	Facts    *Facts
	Jobs     *Jobs
}
