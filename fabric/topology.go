package fabric

import (
	"maps"
	"slices"
)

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
	ports = inOrder(ports)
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

// inOrder sorts the devices and then each one's ports, by position: names are slow to compare, and ports to move.
func inOrder(ports []Port) []Port {
	positions := map[string][]int32{}
	for i := range ports {
		positions[ports[i].Device] = append(positions[ports[i].Device], int32(i))
	}
	ordered := make([]Port, 0, len(ports))
	for _, device := range slices.SortedFunc(maps.Keys(positions), CompareNames) {
		slices.SortFunc(positions[device], func(a, b int32) int { return CompareNames(ports[a].Port, ports[b].Port) })
		for _, i := range positions[device] {
			ordered = append(ordered, ports[i])
		}
	}
	return ordered
}

// Ports lists every port in order.
func (t *Topology) Ports() []Port { return t.ports }

// Cables lists the plan.
func (t *Topology) Cables() []Cable { return t.cables }

// Devices lists every device's name in order.
func (t *Topology) Devices() []string { return t.names }

// Device lists the ports of one device in order.
func (t *Topology) Device(name string) []Port { return t.devices[name] }

// FindDevice is Device for any spelling of the name.
func (t *Topology) FindDevice(name string) []Port {
	if len(t.devices[name]) > 0 {
		return t.devices[name]
	}
	key := DeviceKey(name)
	for _, known := range t.names {
		if DeviceKey(known) == key {
			return t.devices[known]
		}
	}
	return nil
}

// FindPort is Port for any spelling of the device and the port.
func (t *Topology) FindPort(id PortID) *Port {
	exact := t.Port(id)
	if exact != nil {
		return exact
	}
	ports, key := t.FindDevice(id.Device), PortKey(id.Port)
	for i := range ports {
		if PortKey(ports[i].Port) == key {
			return &ports[i]
		}
	}
	return nil
}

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

// SharingRDMA lists the ports for which the RDMA device of id counts, id among them: the members
// of a bond, or planes that are balanced in hardware. It is nil for a port with a device of its own.
func (t *Topology) SharingRDMA(id PortID) (ports []PortID) {
	own := t.Port(id)
	if own == nil || own.SharedRDMA == "" {
		return nil
	}
	for _, p := range t.Device(id.Device) {
		if p.SharedRDMA == own.SharedRDMA {
			ports = append(ports, p.PortID)
		}
	}
	return ports
}

// Site is everything known beside the counters at one moment. It never changes, and a part
// that has not changed since the last Site is the same pointer, so what follows from it can be cached.
type Site struct {
	Topology *Topology
	Facts    *Facts
	Jobs     *Jobs
}
