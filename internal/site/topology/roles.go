package topology

import (
	"regexp"
	"strings"

	"railscope/fabric"
)

var (
	switchPort = regexp.MustCompile(`(?i)^(swp\d|ethernet|etp?-?\d|[xg]e-\d|eth\d+/|\w+gig)`)
	hostPort   = regexp.MustCompile(`(?i)^(eth\d+$|eth_|en[a-z]|ib|mlx5_|rdma|roce|bond|net|nic|rail)`)
)

// assignRoles tells hosts from switches, then gives switches their tier by distance from the hosts.
func (b *builder) assignRoles() {
	for _, node := range b.Hosts {
		if name, ok := b.names.find(node); ok && b.devices[name].role == "" {
			b.devices[name].role = fabric.Host
		}
	}
	var reached []*device
	for _, d := range b.order {
		if d.role == "" {
			d.role = roleByPortNames(d)
		}
		if d.role == fabric.Host {
			reached = append(reached, d)
		}
	}
	seen := map[*device]bool{}
	for ; len(reached) > 0; reached = reached[1:] {
		below := reached[0]
		for _, p := range below.ports {
			if p.peer == nil || seen[p.peer.device] || p.peer.device.role == fabric.Host {
				continue
			}
			d := p.peer.device
			if d.role == fabric.UnknownRole {
				d.role = tierAbove(below.role, d.name)
			}
			seen[d], reached = true, append(reached, d)
		}
	}
}

func roleByPortNames(d *device) fabric.Role {
	role := fabric.UnknownRole
	for _, p := range d.ports {
		if switchPort.MatchString(p.Port.Port) {
			return fabric.UnknownRole
		}
		if hostPort.MatchString(p.Port.Port) || macKey(p.Port.Port) != "" {
			role = fabric.Host
		}
	}
	return role
}

// tierAbove trusts a name that says leaf: by links alone, a leaf whose hosts are unseen looks like a higher tier.
func tierAbove(below fabric.Role, name string) fabric.Role {
	switch {
	case below == fabric.Host || strings.Contains(strings.ToLower(name), "leaf"):
		return fabric.Leaf
	case below == fabric.Leaf:
		return fabric.Spine
	}
	return fabric.Core
}
