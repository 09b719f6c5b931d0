package host

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"railscope/internal/support/snapshot"
)

// devices is what one view of a PCI function's folder shows.
type devices struct{ netdev, rdmaDevice, rdmaDir string }

func devicesOf(function string) (d devices) {
	netdevs, rdmaDevices := list(function, "net"), list(function, "infiniband")
	if len(netdevs) > 0 {
		d.netdev = netdevs[0]
	}
	if len(rdmaDevices) > 0 {
		d.rdmaDevice, d.rdmaDir = rdmaDevices[0], filepath.Join(function, "infiniband", rdmaDevices[0], "ports/1")
	}
	return d
}

// vf is a virtual function of a port. It is known by its PCI address, because pods rename its devices.
type vf struct {
	pci   string
	index int
	devices
	counters                 rdmaCounters
	netdevHidden, rdmaHidden bool
	// In switchdev mode, vportDir holds what the eswitch counts for the VF, and the netdev representor has its traffic.
	vportDir, representor string
}

func (v vf) add(values *snapshot.Values, port string) {
	values.Text(snapshot.At(vfPath+"/state/rdma-device", port, v.pci), v.rdmaDevice)
	values.Text(snapshot.At(vfPath+"/state/netdev", port, v.pci), v.netdev)
	values.Text(snapshot.At(vfPath+"/state/hidden", port, v.pci), choose(v.netdevHidden || v.rdmaHidden, "on", "off"))
}

func (v vf) unreadable() bool { return v.rdmaHidden && v.rdmaDir == "" && v.vportDir == "" }

func (f *finder) findVFs(ports []*port) {
	claimed := map[string]bool{} // two ports can be one function
	for _, p := range ports {
		if p.pciDir == "" || claimed[p.pci] {
			continue
		}
		claimed[p.pci] = true
		representors := f.representors(p.pciDir)
		for _, name := range list(p.pciDir) {
			digits, isVF := strings.CutPrefix(name, "virtfn")
			if !isVF {
				continue
			}
			v := f.describeVF(filepath.Join(p.pciDir, name))
			v.index, _ = strconv.Atoi(digits)
			v.representor = representors[v.index]
			if v.pci != "" && !matchesAny(f.cfg.Exclude, v.rdmaDevice) {
				p.vfs = append(p.vfs, v)
			}
		}
	}
}

func (f *finder) describeVF(link string) vf {
	v := vf{pci: linkName(link), devices: devicesOf(link), netdevHidden: isHidden(link, "net"), rdmaHidden: isHidden(link, "infiniband")}
	if v.rdmaHidden {
		inPod := f.lookInPods(v.pci)
		v.devices = devices{netdev: cmp.Or(inPod.netdev, v.netdev), rdmaDevice: inPod.rdmaDevice, rdmaDir: inPod.rdmaDir}
	}
	v.counters = countersOfPort(v.rdmaDir)
	return v
}
