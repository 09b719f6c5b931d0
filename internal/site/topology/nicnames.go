package topology

import (
	"regexp"
	"slices"
	"strings"

	"railscope/fabric"
)

var (
	// namePart is a rail or a plane within a name. A single letter must begin a word or follow another
	// part, since udev's own names have them too: enp3s0f1np1, enp3s0f0r2.
	namePart = regexp.MustCompile(`(?i)(?:(?:^|[_.-])[rp]|(?:rail|plane)[_-]?)\d+(?:[rp]\d+)?`)
	// axisNumber picks a part's numbers out.
	axisNumber = regexp.MustCompile(`(?i)([rp])(?:ail|lane)?[_-]?(\d{1,3})(\d*)`)
	// numberedName is the NIC, plane and rail, as the example of NVIDIA's Spectrum-X operator has them.
	numberedName = regexp.MustCompile(`(?i)^(?:net|rdma)_\d+_(\d{1,3})_(\d{1,3})$`)
)

// A lane is a rail and a plane, either of which may be unknown.
type lane struct{ rail, plane fabric.Index }

// laneInName reads names such as eth_r2_p1, roce_p1_r2, eth_rail2 and net_rail2_plane1.
func laneInName(name string) lane {
	found := lane{fabric.None, fabric.None}
	numbers := numberedName.FindStringSubmatch(name)
	if numbers != nil {
		return lane{indexOf(numbers[2]), indexOf(numbers[1])}
	}
	for _, part := range namePart.FindAllString(name, -1) {
		for _, groups := range axisNumber.FindAllStringSubmatch(part, -1) {
			switch letter, number, excess := groups[1], groups[2], groups[3]; {
			case excess != "":
			case strings.EqualFold(letter, "r"):
				found.rail = indexOf(number)
			default:
				found.plane = indexOf(number)
			}
		}
	}
	if found.rail == fabric.None && !strings.Contains(strings.ToLower(name), "plane") {
		found.plane = fabric.None // alone, p1 is just the second port of a card
	}
	return found
}

// namedLane is what the names of a host's port say: its netdev's, or else its RDMA device's.
func (b *builder) namedLane(p *port) lane {
	if p.device.role != fabric.Host {
		return lane{fabric.None, fabric.None}
	}
	own, rdma := laneInName(p.Port.Port), laneInName(b.Facts.Get(p.PortID, fabric.NICRDMADevice))
	if p.SharedRDMA != "" {
		rdma.plane = fabric.None
	}
	return lane{firstKnown(own.rail, rdma.rail), firstKnown(own.plane, rdma.plane)}
}

// defaultPlanes numbers the ports that one card has on one rail in PCI order, passing over the planes
// that are stated. A GPU's NIC with a single port is in plane 0. It needs the rails.
func (b *builder) defaultPlanes(d *device, stated func(*port) fabric.Index) {
	type card struct {
		address string
		rail    fabric.Index
	}
	address := func(p *port) string { return pciKey(b.Facts.Get(p.PortID, fabric.NICPCI)) }
	cards := map[card][]*port{}
	for _, p := range d.ports {
		p.ownPlane = firstKnown(stated(p), indexOf(b.Facts.Get(p.PortID, fabric.NICPlane)))
		slot, _, hasAddress := strings.Cut(address(p), ".")
		if !hasAddress {
			slot = p.Port.Port
		}
		if p.Rail != fabric.None {
			cards[card{slot, p.Rail}] = append(cards[card{slot, p.Rail}], p)
		}
	}
	for _, ports := range cards {
		slices.SortFunc(ports, func(x, y *port) int {
			return fabric.CompareNames(address(x)+" "+x.Port.Port, address(y)+" "+y.Port.Port)
		})
		for _, p := range ports {
			if p.ownPlane != fabric.None || len(ports) == 1 && p.GPU == fabric.None {
				continue
			}
			free := fabric.Index(0)
			for slices.ContainsFunc(ports, func(o *port) bool { return o.ownPlane == free }) {
				free++
			}
			p.ownPlane = free
		}
	}
}
