package scrape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/sources/internal/mlx5"
)

// activeState is node_exporter's number for an RDMA port that is up.
const activeState = 4

type rdmaKey struct{ device, number string }

func keyOf(s sample) rdmaKey { return rdmaKey{s.labels["device"], cmp.Or(s.labels["port"], "1")} }

func isRDMA(metric string) bool {
	return strings.HasPrefix(metric, "rdma_") || strings.HasPrefix(metric, "node_infiniband_")
}

// rdmaDevice is what an exporter tells of one. Each exporter gives only some of the fields.
type rdmaDevice struct {
	name, hcaType, firmware, pci string
	// parent is the RDMA device of a VF's port.
	parent string
	isVF   bool
	ports  []*rdmaPort
	// netdev is the port that has the device's counters, once it is placed.
	netdev string
}

type rdmaPort struct {
	rdmaKey
	netdev                           string
	infiniBand, active, countsVPorts bool
	// physical says that its netdev has a physical port's counters, which a representor lacks.
	physical bool
}

func (d *rdmaDevice) model() mlx5.Model { return mlx5.ParseModel(d.hcaType) }

func (d *rdmaDevice) isSwitchdev() bool {
	return mlx5.HasVPorts(d.hcaType, len(d.ports)) || slices.ContainsFunc(d.ports, func(p *rdmaPort) bool { return p.countsVPorts })
}

// devicesIn lists the RDMA devices that have ports, in order.
func devicesIn(samples []sample) (devices []*rdmaDevice) {
	byName, ports := map[string]*rdmaDevice{}, map[rdmaKey]*rdmaPort{}
	for _, s := range samples {
		key := keyOf(s)
		if !isRDMA(s.name) || key.device == "" {
			continue
		}
		if byName[key.device] == nil {
			byName[key.device] = &rdmaDevice{name: key.device}
		}
		d := byName[key.device]
		d.note(s)
		if s.labels["port"] == "" {
			continue
		}
		if ports[key] == nil {
			ports[key] = &rdmaPort{rdmaKey: key}
			d.ports = append(d.ports, ports[key])
		}
		ports[key].note(s)
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), fabric.CompareNames) {
		d := byName[name]
		slices.SortFunc(d.ports, func(a, b *rdmaPort) int { return fabric.CompareNames(a.number, b.number) })
		if len(d.ports) > 0 {
			devices = append(devices, d)
		}
	}
	return devices
}

func (d *rdmaDevice) note(s sample) {
	switch s.name {
	case "node_infiniband_info":
		d.hcaType, d.firmware = s.labels["hca_type"], s.labels["firmware_version"]
	case "rdma_port_info":
		d.pci, d.parent, d.isVF = s.labels["pci_addr"], s.labels["pf_device"], s.labels["is_vf"] == "true"
	}
}

func (p *rdmaPort) note(s sample) {
	p.netdev = cmp.Or(p.netdev, s.labels["netdev"])
	switch {
	case s.name == "rdma_port_info":
		p.infiniBand, p.active = s.labels["link_layer"] == "InfiniBand", s.labels["state"] == "ACTIVE"
	case s.name == "node_infiniband_state_id":
		p.active = s.value == activeState
	case strings.HasPrefix(s.name, "rdma_phy_"):
		p.physical = true
	case kindOf(s) == vportSeries:
		p.countsVPorts = true
	}
}
