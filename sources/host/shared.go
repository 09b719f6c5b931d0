package host

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

// functionsOnACard is how many functions a PCI device number has.
const functionsOnACard = 8

func (f *finder) bondMembers(bond string) []string {
	members := strings.Fields(readText(f.netDir(bond), "bonding/slaves"))
	slices.SortFunc(members, fabric.CompareNames)
	return members
}

func (f *finder) addBondMembers(p *port) {
	bond := linkName(f.netDir(p.name), "master")
	if bond == "" {
		return
	}
	for _, name := range f.bondMembers(bond) {
		member := f.add(name, resolve(f.netDir(name), "device"))
		if member != nil {
			member.bond = bond
			shareRDMA(p, member)
		}
	}
}

func shareRDMA(owner, other *port) {
	if owner.rdmaDir != "" && other.rdmaDevice == "" {
		other.rdmaDevice = owner.rdmaDevice
		owner.sharedRDMA, other.sharedRDMA = true, true
	}
}

// siblingsWithoutRDMA lists the folders of the other physical functions of a card that have
// a netdev and no RDMA device. Only a card's first function has such siblings.
func siblingsWithoutRDMA(first *port) (functions []string) {
	if !strings.HasSuffix(first.pci, ".0") {
		return nil
	}
	for number := 1; number < functionsOnACard; number++ {
		function := strings.TrimSuffix(first.pciDir, "0") + strconv.Itoa(number)
		if exists(function, "net") && !exists(function, "physfn") && len(list(function, "infiniband")) == 0 {
			functions = append(functions, function)
		}
	}
	return functions
}

// addSiblings finds the other ports that a card's first RDMA device counts for: the planes that a
// ConnectX-8 or ConnectX-9 balances in hardware, or the uplinks of any other multiport eswitch.
func (f *finder) addSiblings(first *port) {
	multiplane := first.model.Multiplane()
	hasOwnDevice := !multiplane && first.eswitch != switchdev
	if first.rdmaDir == "" || first.bond != "" || hasOwnDevice {
		return
	}
	for _, function := range siblingsWithoutRDMA(first) {
		netdevs := uplinks(function)
		if len(netdevs) == 0 || !multiplane && f.eswitchOf(function, netdevs[0]) != switchdev {
			continue
		}
		p := f.add(netdevs[0], function)
		if p == nil {
			continue
		}
		shareRDMA(first, p)
		if multiplane {
			plane, _ := strconv.Atoi(strings.TrimPrefix(filepath.Ext(function), "."))
			first.plane, p.plane = 0, fabric.Index(plane)
		}
	}
}
