package scrape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"railscope/sources/internal/mlx5"
)

// seriesKinds is a set of the kinds of series that an RDMA port has.
type seriesKinds uint8

const (
	// linkSeries are the port's state, and the statistics of its netdev.
	linkSeries seriesKinds = 1 << iota
	trafficSeries
	transportSeries
	// vportSeries are the transport counters that a port keeps for a VF in switchdev mode.
	vportSeries

	allSeries = linkSeries | trafficSeries | transportSeries | vportSeries
)

// renamedDCQCN is node_exporter's names for what mlx5.CountsDCQCN knows.
var renamedDCQCN = []string{
	"node_infiniband_np_cnp_packets_sent_total", "node_infiniband_rp_cnp_packets_handled_total",
	"node_infiniband_rp_cnp_ignored_packets_received_total", "node_infiniband_np_ecn_marked_roce_packets_received_total",
}

func counterName(s sample) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(s.name, "node_infiniband_"), "rdma_"), "_total")
}

func kindOf(s sample) seriesKinds {
	name := counterName(s)
	switch {
	case s.labels["netdev"] != "" || !strings.HasSuffix(s.name, "_total"):
		return linkSeries
	case mlx5.CountsVPort(name):
		return vportSeries
	case strings.HasPrefix(name, "port_"):
		return trafficSeries
	}
	return transportSeries
}

// place is where an RDMA port's series belong. The zero place takes none.
type place struct {
	port, vf string
	kinds    seriesKinds
	// unprovenZeros says that the counters of DCQCN may never move here.
	unprovenZeros bool
}

func (p place) takes(s sample) bool {
	countsDCQCN := mlx5.CountsDCQCN(counterName(s)) || slices.Contains(renamedDCQCN, s.name)
	unproven := p.unprovenZeros && countsDCQCN && s.value == 0
	return p.kinds&kindOf(s) != 0 && !unproven
}

func (h *host) placeDevices(devices []*rdmaDevice) {
	vfs := map[string][]*rdmaDevice{}
	for _, d := range devices {
		if d.isVF && d.pci != "" {
			vfs[d.parent] = append(vfs[d.parent], d)
		}
	}
	for _, d := range devices {
		switch {
		case d.isVF:
		case d.isSwitchdev():
			h.placeSwitchdev(d, vfs[d.name])
		default:
			h.placePorts(d)
			h.placeVFs(d, vfs[d.name])
		}
	}
	for _, d := range devices {
		h.addSiblings(d)
	}
}

func (h *host) placePorts(d *rdmaDevice) {
	for _, p := range d.ports {
		if p.infiniBand {
			continue
		}
		name := p.device
		if p.number != "1" {
			name += "/" + p.number
		}
		netdev := h.netdevOf(name, p.netdev)
		h.identify(netdev, d)
		h.places[p.rdmaKey] = place{port: netdev, kinds: allSeries, unprovenZeros: d.model().MayLackDCQCN()}
	}
}

func (h *host) placeVFs(parent *rdmaDevice, vfs []*rdmaDevice) {
	for _, vf := range vfs {
		if parent.netdev != "" && !vf.ports[0].infiniBand {
			h.places[vf.ports[0].rdmaKey] = place{port: parent.netdev, vf: vf.pci, kinds: allSeries}
		}
	}
}

// placeSwitchdev leaves the traffic out: each RDMA port repeats the physical function's, which misses the VFs'.
func (h *host) placeSwitchdev(d *rdmaDevice, vfs []*rdmaDevice) {
	last := d.ports[len(d.ports)-1]
	uplinks := slices.DeleteFunc(slices.Clone(d.ports), func(p *rdmaPort) bool { return !p.physical })
	first := ""
	if len(uplinks) > 0 {
		first = uplinks[0].netdev
	}
	h.identify(h.netdevOf(d.name, first), d)
	h.switchdev[d.netdev] = true
	h.places[d.ports[0].rdmaKey] = place{port: d.netdev, kinds: transportSeries, unprovenZeros: true} // older kernels count there
	if len(uplinks) == 0 && len(h.siblingsOf(d.netdev)) == 0 {
		h.places[last.rdmaKey] = place{port: d.netdev, kinds: linkSeries}
	}
	for i, p := range uplinks {
		netdev := d.netdev
		if i > 0 {
			netdev = p.netdev
			h.share(d, netdev)
		}
		h.places[p.rdmaKey] = place{port: netdev, kinds: linkSeries}
	}
	// A VF is counted either by its representor or by its own device, which exclusive mode hides.
	representors := slices.DeleteFunc(slices.Clone(d.ports[1:]), func(p *rdmaPort) bool {
		return p == last || p.physical || !p.active || !p.countsVPorts
	})
	if len(vfs) >= len(representors) {
		h.placeVFs(d, vfs)
		return
	}
	for _, p := range representors {
		h.places[p.rdmaKey] = place{port: d.netdev, vf: mlx5.VPortFunction(p.number), kinds: vportSeries}
	}
}

// netdevOf gives an RDMA port its netdev's name, or failing that its own.
func (h *host) netdevOf(name, reported string) string {
	netdev := cmp.Or(h.ports[name], reported, h.namesake(name))
	if netdev == "" {
		h.alone = append(h.alone, name)
	}
	return cmp.Or(netdev, name)
}

// namesake finds the netdev that was named as an RDMA device was: by udev (rocep4s0, enp4s0np0),
// or by NVIDIA's operator (roce_r0_p1, eth_r0_p1; with planes balanced in hardware, roce_r0 and eth_r0_p0).
func (h *host) namesake(device string) string {
	where, ok := strings.CutPrefix(device, "roce")
	if !ok {
		return ""
	}
	names := []string{"en" + where, "eth" + where, "eth" + where + "_p0", "eth_p0" + where}
	for _, netdev := range slices.Sorted(maps.Keys(h.drivers)) {
		if slices.Contains(names, netdev) || strings.HasPrefix(netdev, "en"+where+"np") {
			return netdev
		}
	}
	return ""
}

func (h *host) identify(netdev string, d *rdmaDevice) {
	d.netdev = cmp.Or(d.netdev, netdev)
	h.values.Text(state(netdev, "rdma-device"), d.name)
	h.values.Text(state(netdev, "pci-address"), d.pci)
	h.values.Text(state(netdev, "firmware"), d.firmware)
}

// siblingsOf lists the other ports of the card whose first function has this netdev.
func (h *host) siblingsOf(first string) (siblings []string) {
	card, isFirst := strings.CutSuffix(h.addresses[first], ".0")
	for _, netdev := range slices.Sorted(maps.Keys(h.drivers)) {
		if isFirst && netdev != first && strings.HasPrefix(h.addresses[netdev], card+".") {
			siblings = append(siblings, netdev)
		}
	}
	return siblings
}

// addSiblings gives a device the ports of its card that have none: the members of a bond, or planes balanced in hardware.
func (h *host) addSiblings(d *rdmaDevice) {
	mayShare := d.isSwitchdev() || d.model().Multiplane() || strings.Contains(d.name, "_bond_")
	if !mayShare || d.netdev == "" || len(h.alone) > 0 {
		return
	}
	for _, netdev := range h.siblingsOf(d.netdev) {
		if !h.hasDevice(netdev) {
			h.share(d, netdev)
		}
	}
}

func (h *host) hasDevice(netdev string) bool {
	for _, at := range h.places {
		if at.port == netdev {
			return true
		}
	}
	return false
}

func (h *host) share(d *rdmaDevice, netdev string) {
	if h.switchdev[d.netdev] {
		h.switchdev[netdev] = true
	}
	h.values.Text(state(netdev, "rdma-device"), d.name)
	h.values.Text(state(netdev, "shared-rdma"), "on")
	h.values.Text(state(d.netdev, "shared-rdma"), "on")
}

func (h *host) unjoined() error {
	if len(h.alone) == 0 {
		return nil
	}
	return fmt.Errorf("the netdev of %s is unknown, so each is a port of its own; set rdma_ports, such as {%s: eth0}", strings.Join(h.alone, ", "), h.alone[0])
}
