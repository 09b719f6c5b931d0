// Package topology works out what is cabled to what, each port's role, rail and plane, and which
// ports a job holds. The plan says what should be and LLDP what is; labels follow the real cable.
package topology

import (
	"strconv"

	"railscope/fabric"
)

// Device is what the sources have shown of one device.
type Device struct {
	Name string
	// Role is empty when nothing is known, and fabric.UnknownRole for a switch of unknown tier.
	Role  fabric.Role
	Ports []Port
}

// Port is a port that a source has named.
type Port struct {
	Name                string
	Measured            bool
	RoCEQueue, CNPQueue fabric.Index
}

// Input is everything that a topology follows from.
type Input struct {
	Devices []Device
	Facts   *fabric.Facts
	Plan    []fabric.Cable
	Rules   []Rule
	// Hosts are names that a scheduler has used for nodes.
	Hosts []string
	// RoCEQueue and CNPQueue are those of a port that no source has named.
	RoCEQueue, CNPQueue fabric.Index
}

// Fabric is a topology, with the means to find its devices under other names.
type Fabric struct {
	*fabric.Topology
	names      deviceNames
	neighbours map[fabric.PortID]Neighbour
}

// DeviceNamed returns the topology's spelling of a device's name, or the name itself if it is unknown.
func (f *Fabric) DeviceNamed(name string) string {
	if known, ok := f.names.find(name); ok {
		return known
	}
	return name
}

type builder struct {
	Input
	names   deviceNames
	devices map[string]*device
	order   []*device
	byMAC   map[string]*port
}

type device struct {
	name  string
	role  fabric.Role
	ports []*port
	byKey map[string]*port
	// read says that a source reports the device, and planned that the plan has it.
	read, planned bool
}

type port struct {
	fabric.Port
	device  *device
	peer    *port
	planned *port
	cable   *fabric.Cable
	// named is what a host port's names say, and ownPlane its plane unless its leaf has another.
	named    lane
	ownPlane fabric.Index
}

// Build works the topology out. Where spellings differ, the device's own wins.
func Build(in Input) *Fabric {
	b := &builder{Input: in, names: newDeviceNames(), devices: map[string]*device{}, byMAC: map[string]*port{}}
	b.addSources()
	cables := b.addPlan()
	b.connect()
	b.assignRoles()
	b.label()
	neighbours := b.assignMembership()
	var ports []fabric.Port
	for _, d := range b.order {
		for _, p := range d.ports {
			p.Role = d.role
			if p.peer != nil {
				p.Peer = p.peer.PortID
			}
			ports = append(ports, p.Port)
		}
	}
	return &Fabric{Topology: fabric.NewTopology(ports, cables), names: b.names, neighbours: neighbours}
}

func (b *builder) newDevice(name string) *device {
	d := &device{name: name, byKey: map[string]*port{}}
	b.names.add(name)
	b.devices[name], b.order = d, append(b.order, d)
	return d
}

func (b *builder) device(name string) *device {
	if known, ok := b.names.find(name); ok {
		return b.devices[known]
	}
	return b.newDevice(name)
}

// known finds a port by any of its names, or its MAC address.
func (b *builder) known(d *device, name string) *port {
	if p := d.byKey[fabric.PortKey(name)]; p != nil {
		return p
	}
	if p := b.byMAC[macKey(name)]; p != nil && p.device == d {
		return p
	}
	return nil
}

func (b *builder) port(d *device, name string) *port {
	if p := b.known(d, name); p != nil {
		return p
	}
	p := &port{device: d, Port: fabric.Port{
		PortID: fabric.PortID{Device: d.name, Port: name}, Virtual: name == fabric.WholeDevice,
		Rail: fabric.None, Plane: fabric.None, GPU: fabric.None, RoCEQueue: b.RoCEQueue, CNPQueue: b.CNPQueue,
	}}
	d.byKey[fabric.PortKey(name)], d.ports = p, append(d.ports, p)
	return p
}

func (b *builder) addSources() {
	for _, source := range b.Devices {
		d := b.newDevice(source.Name)
		d.role, d.read = source.Role, true
		for _, named := range source.Ports {
			p := b.port(d, named.Name)
			p.Measured, p.RoCEQueue, p.CNPQueue = named.Measured, named.RoCEQueue, named.CNPQueue
		}
		for _, p := range d.ports {
			b.addFacts(p)
		}
	}
	for _, d := range b.order {
		b.names.alias(b.Facts.Get(fabric.PortID{Device: d.name}, fabric.SystemHostname), d.name)
	}
}

func (b *builder) addFacts(p *port) {
	for _, fact := range b.Facts.Of(p.PortID) {
		switch fact.Name {
		case fabric.LinkAlias, fabric.NICRDMADevice, fabric.NICPCI:
			if key := fabric.PortKey(fact.Value); p.device.byKey[key] == nil {
				p.device.byKey[key] = p
			}
		case fabric.LinkMAC:
			if key := macKey(fact.Value); key != "" {
				b.byMAC[key] = p
			}
		case fabric.NICGPU:
			p.GPU = indexOf(fact.Value)
		case fabric.NICSharedRDMA:
			if fact.Value == "on" {
				p.SharedRDMA = b.Facts.Get(p.PortID, fabric.NICRDMADevice)
			}
		}
	}
}

func indexOf(text string) fabric.Index {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return fabric.None
	}
	return fabric.Index(n)
}

// addPlan returns the cables under the topology's names.
func (b *builder) addPlan() []fabric.Cable {
	cables := make([]fabric.Cable, len(b.Plan))
	for i, cable := range b.Plan {
		near, far := b.port(b.device(cable.A.Device), cable.A.Port), b.port(b.device(cable.B.Device), cable.B.Port)
		cable.A, cable.B = near.PortID, far.PortID
		cables[i] = cable
		near.plan(far, &cables[i], cable.RoleA)
		far.plan(near, &cables[i], cable.RoleB)
	}
	return cables
}

func (p *port) plan(far *port, cable *fabric.Cable, role fabric.Role) {
	p.planned, p.Planned, p.cable = far, far.PortID, cable
	p.device.planned = true
	if role != "" && (p.device.role == "" || p.device.role == fabric.UnknownRole) {
		p.device.role = role
	}
}
