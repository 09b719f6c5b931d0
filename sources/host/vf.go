package host

import (
	"path/filepath"
	"strings"
	"syscall"

	"railscope/internal/agent/snapshot"
)

// vf is a virtual function of a port. It is known by its PCI address, because pods rename its devices.
type vf struct {
	pci, netdev         string
	rdmaDevice, rdmaDir string
	hidden              bool
}

func (v vf) add(values *snapshot.Values, port string) {
	values.Text(snapshot.At(vfPath+"/state/rdma-device", port, v.pci), v.rdmaDevice)
	values.Text(snapshot.At(vfPath+"/state/netdev", port, v.pci), v.netdev)
	values.Text(snapshot.At(vfPath+"/state/hidden", port, v.pci), choose(v.hidden, "on", "off"))
}

// look fills in what one view of the function's folder shows.
func (v *vf) look(function string) bool {
	if netdevs := list(function, "net"); len(netdevs) > 0 {
		v.netdev = netdevs[0]
	}
	devices := list(function, "infiniband")
	if len(devices) > 0 {
		v.rdmaDevice, v.rdmaDir = devices[0], filepath.Join(function, "infiniband", devices[0], "ports/1")
	}
	return len(devices) > 0
}

func (f *finder) findVFs(ports []*port) {
	var roots []string // found only if needed
	seenThrough := map[string]string{}
	claimed := map[string]bool{} // two ports can be one function
	for _, p := range ports {
		if p.pciDir == "" || claimed[p.pci] {
			continue
		}
		claimed[p.pci] = true
		for _, name := range list(p.pciDir) {
			if !strings.HasPrefix(name, "virtfn") {
				continue
			}
			v, function := vf{pci: linkName(p.pciDir, name)}, filepath.Join(p.pciDir, name)
			visible := v.look(function)
			// The folder stays, empty, when a device moves to another namespace.
			rdmaHidden := !visible && exists(function, "infiniband")
			v.hidden = rdmaHidden || v.netdev == "" && exists(function, "net")
			if rdmaHidden {
				seenThrough[v.pci] = f.lookInPods(&v, &roots)
			}
			if v.pci != "" && !matchesAny(f.cfg.Exclude, v.rdmaDevice) {
				p.vfs = append(p.vfs, v)
			}
		}
	}
	f.podRoots = seenThrough
}

// lookInPods finds a VF that exclusive mode hides, and returns the sysfs that shows it.
// A sysfs shows the namespace that it was mounted in, so the pod's own mount is needed.
func (f *finder) lookInPods(v *vf, roots *[]string) string {
	shows := func(root string) bool { return root != "" && v.look(filepath.Join(root, "bus/pci/devices", v.pci)) }
	if known := f.podRoots[v.pci]; shows(known) {
		return known
	}
	if *roots == nil {
		*roots = f.otherSysfsMounts()
	}
	for _, root := range *roots {
		if shows(root) {
			return root
		}
	}
	return ""
}

// otherSysfsMounts lists the /sys of the oldest process of each pair of network and mount namespaces.
func (f *finder) otherSysfsMounts() []string {
	roots := []string{}
	seen := map[[2]string]bool{}
	for _, pid := range list(f.cfg.Procfs) {
		namespaces := [2]string{linkName(f.cfg.Procfs, pid, "ns/net"), linkName(f.cfg.Procfs, pid, "ns/mnt")}
		if namespaces[0] == "" || seen[namespaces] {
			continue
		}
		seen[namespaces] = true
		if root := filepath.Join(f.cfg.Procfs, pid, "root/sys"); sameKindOfFilesystem(root, f.cfg.Sysfs) {
			roots = append(roots, root)
		}
	}
	return roots
}

// sameKindOfFilesystem keeps ordinary files that a pod has put at /sys from passing as counters.
func sameKindOfFilesystem(a, b string) bool {
	var x, y syscall.Statfs_t
	return syscall.Statfs(a, &x) == nil && syscall.Statfs(b, &y) == nil && x.Type == y.Type
}
