// Package mlx5 holds what every reader of NVIDIA's NICs must know of their driver: how it lays out
// an RDMA device in switchdev mode, and which of its counters can stand still at zero.
package mlx5

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Driver is the name of the PCI driver. Under older kernels an uplink in switchdev mode gives ethtool RepresentorDriver.
const (
	Driver            = "mlx5_core"
	RepresentorDriver = "mlx5e_rep"
)

// Model is a PCI device ID.
type Model uint16

// The models that are told apart.
const (
	ConnectX8  Model = 0x1023
	ConnectX9  Model = 0x1025
	DataDirect Model = 0x2100
	BlueField2 Model = 0xa2d6
	BlueField3 Model = 0xa2dc
	BlueField4 Model = 0xa2df
)

// ParseModel reads a PCI function's device file (0x1023) or an RDMA device's hca_type (MT4131).
// Other text gives 0.
func ParseModel(text string) Model {
	id, err := strconv.ParseUint(strings.TrimPrefix(text, "MT"), 0, 16)
	if err != nil {
		return 0
	}
	return Model(id)
}

// Multiplane reports whether the NIC can balance several planes in hardware.
func (m Model) Multiplane() bool { return m == ConnectX8 || m == ConnectX9 }

// SuperNIC reports whether Spectrum-X runs on the model, and may have replaced DCQCN with its own algorithm.
func (m Model) SuperNIC() bool { return m.Multiplane() || m == BlueField3 || m == BlueField4 }

// BlueField reports whether the model is a DPU.
func (m Model) BlueField() bool { return m == BlueField2 || m == BlueField3 || m == BlueField4 }

// Virtual reports whether the model is a VF. In a virtual machine nothing else tells.
func (m Model) Virtual() bool {
	return slices.Contains([]Model{0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3}, m)
}

// MayLackDCQCN reports whether the NIC may run another congestion control. A VF does not show which NIC it belongs to.
func (m Model) MayLackDCQCN() bool { return m.SuperNIC() || m.Virtual() }

// CountsDCQCN reports whether an RDMA counter is one of those that NVIDIA defines for DCQCN.
// Under another algorithm they may never move, and then their zero is no measurement.
func CountsDCQCN(name string) bool {
	return name == "np_cnp_sent" || name == "rp_cnp_handled" || name == "rp_cnp_ignored" || name == "np_ecn_marked_roce_packets"
}

var portRegister = regexp.MustCompile(`_phy$|^[rt]x_prio\d_|^[rt]x_global_pause|^tx_pause_storm_|_pci_|^module_`)

// FromPortRegister reports whether an ethtool statistic comes from the physical port's registers.
// The driver lists these also on a function that may not read them, where they stay at zero.
func FromPortRegister(name string) bool { return portRegister.MatchString(name) }

// PortHidden reports whether a function is denied its port's registers: the port seems never to have
// carried a byte, though the function has received some or is a VF. statistic looks up an ethtool statistic.
func PortHidden(model Model, statistic func(name string) (value uint64, listed bool)) bool {
	received, listed := statistic("rx_bytes_phy")
	sent, _ := statistic("tx_bytes_phy")
	if !listed || received > 0 || sent > 0 {
		return false
	}
	rdma, _ := statistic("rx_vport_rdma_unicast_bytes")
	ethernet, _ := statistic("rx_vport_unicast_bytes")
	return model.Virtual() || rdma > 0 || ethernet > 0
}

// PortHiddenRemedy explains what PortHidden has found.
const PortHiddenRemedy = "a NIC may not read its physical port's counters, as a VF in a virtual machine may not, so its port bytes, " +
	"pauses, discards and errors are unknown; read them on the hypervisor or the leaf"
