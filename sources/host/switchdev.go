package host

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"railscope/sources/internal/mlx5"
)

const switchdev = "switchdev"

// uplinks lists a PCI function's netdevs, less those that stand for its VFs.
func uplinks(function string) []string {
	if function == "" {
		return nil
	}
	return slices.DeleteFunc(list(function, "net"), func(netdev string) bool {
		return mlx5.IsRepresentor(readText(function, "net", netdev, "phys_port_name"))
	})
}

// eswitchOf asks devlink, which needs CAP_NET_ADMIN, and then sysfs.
func (f *finder) eswitchOf(function, netdev string) string {
	_, reachable := f.identify(netdev, "")
	if reachable && isFunction(function) {
		mode := f.kernel.eswitchMode(filepath.Base(function))
		if mode != "" {
			return mode
		}
	}
	mode := readText(f.netDir(netdev), "compat/devlink/mode")
	if mode == "legacy" || mode == switchdev {
		return mode
	}
	hasRepresentors := isFunction(function) && len(uplinks(function)) < len(list(function, "net"))
	return choose(hasRepresentors, switchdev, "")
}

// hasVPorts tells by its counters that an RDMA device's ports are an eswitch's vports, even before it has a VF.
func hasVPorts(device string) bool {
	if len(list(device, "ports")) < 2 {
		return false
	}
	return countsVPort(filepath.Join(device, "ports/1/hw_counters")) ||
		exists(device, "hw_counters") && linkName(device, "device/driver") == mlx5.Driver
}

func countsVPort(dir string) bool { return slices.ContainsFunc(list(dir), mlx5.CountsVPort) }

// useVPorts points a port in switchdev mode at its uplink and its device's own counters, and
// the VFs of all ports that share the device at the RDMA ports that represent them.
func useVPorts(owner *port, ports []*port) {
	device := filepath.Dir(filepath.Dir(owner.rdmaDir))
	portDir := func(number int) string { return filepath.Join(device, "ports", strconv.Itoa(number)) }
	functions, blocks := blocksOf(owner, len(list(device, "ports")))
	if exists(device, "hw_counters") {
		owner.rdmaDir = portDir(blocks[0].Uplink)
		owner.counters.traffic = filepath.Join(owner.rdmaDir, "counters")
		owner.counters.hardware = filepath.Join(device, "hw_counters")
	} else {
		owner.counters.unprovenZeros = true // such older kernels list the names on each port, and do not refresh them
	}
	for _, p := range ports {
		position := slices.Index(functions, p.pciDir)
		if position < 0 || p.rdmaDevice != owner.rdmaDevice {
			continue
		}
		p.eswitch = switchdev
		for i, v := range p.vfs {
			number, ok := blocks[position].PortOfVF(v.index)
			dir := filepath.Join(portDir(number), "hw_counters")
			if ok && countsVPort(dir) {
				p.vfs[i].vportDir = dir
			}
		}
	}
}

// blocksOf lists the functions that share a port's RDMA device, and the block of each. It goes by the PCI
// tree, since a function has its block also when it is excluded. The first function's VFs are
// where they are whatever follows, so only it is listed if the numbers do not fit.
func blocksOf(owner *port, ports int) (functions []string, blocks []mlx5.Block) {
	functions = []string{owner.pciDir}
	for _, sibling := range siblingsWithoutRDMA(owner) {
		if owner.sharedRDMA || owner.model.Multiplane() {
			functions = append(functions, sibling)
		}
	}
	vfs := make([]int, len(functions))
	for i, function := range functions {
		vfs[i], _ = strconv.Atoi(readText(function, "sriov_totalvfs"))
	}
	blocks = mlx5.Blocks(ports, vfs, owner.bond != "")
	if blocks == nil {
		return functions[:1], []mlx5.Block{{First: 1, Last: ports, Uplink: ports}}
	}
	return functions, blocks
}

var representorOfVF = regexp.MustCompile(`^pf\d+vf(\d+)$`)

// representors gives the netdev that stands for each VF of a function, by the VF's index.
func (f *finder) representors(function string) map[int]string {
	netdevs := map[int]string{}
	for _, netdev := range list(function, "net") {
		match := representorOfVF.FindStringSubmatch(readText(function, "net", netdev, "phys_port_name"))
		if match == nil {
			continue
		}
		info, reachable := f.identify(netdev, "")
		if reachable && info.driver == mlx5.Driver {
			index, _ := strconv.Atoi(match[1])
			netdevs[index] = netdev
		}
	}
	return netdevs
}
