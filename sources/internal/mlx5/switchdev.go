package mlx5

import (
	"regexp"
	"strings"
)

// In switchdev mode an RDMA device keeps its own counters in DEVICE/hw_counters, and has a port for each
// vport of the eswitch. A physical function's ports form a block: its own vport, each VF that it could have,
// each subfunction, and last its uplink. Functions that share the device follow each other in PCI order.
// Every port repeats the first function's counters/, and only a VF's port has hw_counters that move.

// VPortPrefix starts the names of a port's hw_counters in switchdev mode.
const VPortPrefix = "vport_"

// CountsVPort reports whether an RDMA counter is one that a representor's port keeps for its VF.
func CountsVPort(name string) bool { return strings.HasPrefix(name, VPortPrefix) }

// HasVPorts tells switchdev mode from an RDMA device's hca_type and its number of ports. In any other mode it has two at most.
func HasVPorts(hcaType string, ports int) bool { return strings.HasPrefix(hcaType, "MT") && ports > 2 }

var representor = regexp.MustCompile(`pf\d+`) // pf0vf1, c1pf0sf2, pf0hpf

// IsRepresentor reports whether the netdev with this phys_port_name stands for another function.
func IsRepresentor(physPortName string) bool { return representor.MatchString(physPortName) }

// Block is the RDMA ports of one physical function.
type Block struct {
	// First is the function's own vport, and Last the end of the block.
	First, Last int
	// Uplink is the physical port. A bond has one for all its members.
	Uplink int
}

// PortOfVF gives the RDMA port that represents the function's VF with this index, if the block has one.
func (b Block) PortOfVF(index int) (port int, ok bool) {
	port = b.First + 1 + index
	return port, index >= 0 && port <= b.Last && port != b.Uplink
}

// Blocks divides a device's ports among its physical functions, given how many VFs each can have,
// or zeros where they can have equally many. It returns nil if the numbers do not fit.
func Blocks(ports int, vfs []int, bond bool) []Block {
	others := ports
	for _, n := range vfs {
		others -= n
	}
	if bond {
		others += len(vfs) - 1
	}
	const ownAndUplink = 2
	if len(vfs) == 0 || others%len(vfs) != 0 || others/len(vfs) < ownAndUplink {
		return nil
	}
	blocks := make([]Block, len(vfs))
	first := 1
	for i, n := range vfs {
		last := first + n + others/len(vfs) - 1
		uplink := last
		if bond && i > 0 {
			last, uplink = last-1, blocks[0].Uplink
		}
		blocks[i] = Block{First: first, Last: last, Uplink: uplink}
		first = last + 1
	}
	return blocks
}

// VPortFunction names a VF by the RDMA port that represents it, for readers that cannot know its PCI address.
func VPortFunction(port string) string { return "vport" + port }
