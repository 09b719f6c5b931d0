package sim

import (
	"errors"
	"fmt"

	"railscope/fabric"
)

// Stages order ports along any path, which goes up the tiers and then down.
const (
	hostUp = iota
	leafUp
	spineUp
	coreDown
	spineDown
	leafDown
	stages
)

type device struct {
	name  string
	index int
	role  fabric.Role
	// server is a host's index.
	server int
	ports  []*port
}

// port is one end of a cable. It also stands for its egress queue and the direction that it sends in.
type port struct {
	id          fabric.PortID
	device      *device
	peer        *port
	index       int // among all ports
	position    int // among its device's
	stage       int
	rail, plane int
}

type network struct {
	shape   Shape
	devices []*device
	hosts   []*device
	ports   []*port
	byID    map[fabric.PortID]*port
	counts  map[fabric.Role]int
}

func (s Shape) check() error {
	if min(s.Servers, s.Rails, s.Planes, s.ServersPerLeaf, s.Spines, s.LinksPerSpine, s.Pods, s.Gbps) < 1 {
		return fmt.Errorf("shape %+v: every count but Cores must be at least 1", s)
	}
	if s.Pods > 1 && s.Cores < 1 {
		return errors.New("a shape of several pods needs Cores to join them")
	}
	return nil
}

func newNetwork(shape Shape) *network {
	n := &network{shape: shape, byID: map[fabric.PortID]*port{}, counts: map[fabric.Role]int{}}
	n.hosts = n.add(fabric.Host, "gpu", shape.Servers)
	for i, host := range n.hosts {
		host.server = i
		for nic := range shape.Rails * shape.Planes {
			n.addPort(host, shape.hostPortName(nic), hostUp, nic/shape.Planes, nic%shape.Planes)
		}
	}
	for plane := range shape.Planes {
		n.addPlane(plane)
	}
	return n
}

func (n *network) addPlane(plane int) {
	s := n.shape
	groups := (s.Servers + s.ServersPerLeaf - 1) / s.ServersPerLeaf
	spines := n.add(fabric.Spine, "spine", s.Pods*s.Spines)
	for group := range groups {
		pod := group * s.Pods / groups
		for rail, leaf := range n.add(fabric.Leaf, "leaf", s.Rails) {
			for _, host := range n.hosts[group*s.ServersPerLeaf : min(s.Servers, (group+1)*s.ServersPerLeaf)] {
				join(n.nic(host.server, rail, plane), n.addSwitchPort(leaf, leafDown, rail, plane))
			}
			for _, spine := range spines[pod*s.Spines : (pod+1)*s.Spines] {
				for range s.LinksPerSpine {
					join(n.addSwitchPort(leaf, leafUp, rail, plane), n.addSwitchPort(spine, spineDown, rail, plane))
				}
			}
		}
	}
	if s.Pods == 1 {
		return
	}
	const noRail = int(fabric.None)
	for _, core := range n.add(fabric.Core, "core", s.Cores) {
		for _, spine := range spines {
			join(n.addSwitchPort(spine, spineUp, noRail, plane), n.addSwitchPort(core, coreDown, noRail, plane))
		}
	}
}

func (n *network) add(role fabric.Role, prefix string, count int) []*device {
	added := make([]*device, count)
	for i := range added {
		n.counts[role]++
		added[i] = &device{name: fmt.Sprintf("%s%02d", prefix, n.counts[role]), index: len(n.devices), role: role}
		n.devices = append(n.devices, added[i])
	}
	return added
}

func (n *network) addSwitchPort(d *device, stage, rail, plane int) *port {
	return n.addPort(d, switchPortName(len(d.ports)), stage, rail, plane)
}

func (s Shape) hostPortName(position int) string {
	if s.Switchdev {
		return fmt.Sprintf("eth_r%d_p%d", position/s.Planes, position%s.Planes)
	}
	return fmt.Sprint("eth", position)
}

func switchPortName(position int) string { return fmt.Sprint("swp", position+1) }

func (n *network) addPort(d *device, name string, stage, rail, plane int) *port {
	p := &port{
		id: fabric.PortID{Device: d.name, Port: name}, device: d,
		index: len(n.ports), position: len(d.ports), stage: stage, rail: rail, plane: plane,
	}
	d.ports, n.ports, n.byID[p.id] = append(d.ports, p), append(n.ports, p), p
	return p
}

func join(a, b *port) { a.peer, b.peer = b, a }

func (n *network) nic(server, rail, plane int) *port {
	return n.hosts[server].ports[rail*n.shape.Planes+plane]
}

// card lists the ports of the NIC that has a host's port: one for each plane.
func (n *network) card(p *port) []*port {
	first := p.rail * n.shape.Planes
	return p.device.ports[first : first+n.shape.Planes]
}

// lineRate is in bytes a second. The solver counts rates as shares of it.
func (n *network) lineRate() float64 { return float64(n.shape.Gbps) * 1e9 / 8 }

func (n *network) cables() []fabric.Cable {
	var cables []fabric.Cable
	for _, p := range n.ports {
		if p.stage < coreDown {
			cables = append(cables, fabric.Cable{
				A: p.peer.id, B: p.id, RoleA: p.peer.device.role, RoleB: p.device.role,
				Rail: fabric.Index(p.rail), Plane: fabric.Index(p.plane),
			})
		}
	}
	return cables
}

func (p *port) mac() string {
	return fmt.Sprintf("02:00:00:%02x:%02x:%02x", p.device.index>>8, p.device.index&0xff, p.position+1)
}

// loop finds four queues, from the uplink p over two spines and a second leaf, that can wait on each other.
func (p *port) loop() []*port {
	for _, down := range p.peer.device.ports {
		if down.stage != spineDown || down.peer.device == p.device {
			continue
		}
		for _, up := range down.peer.device.ports {
			if up.stage != leafUp || up.peer.device == down.device {
				continue
			}
			for _, back := range up.peer.device.ports {
				if back.peer.device == p.device {
					return []*port{p, down, up, back}
				}
			}
		}
	}
	return nil
}

func (d *device) lastServer() (server int) {
	for _, p := range d.ports {
		if p.stage == leafDown {
			server = p.peer.device.server
		}
	}
	return server
}

// gbps is the speed at which a port runs now.
func (s *Sim) gbps(p *port) float64 {
	return float64(s.net.shape.Gbps) * (1 - s.conditions.ports[p.index].slowed)
}
