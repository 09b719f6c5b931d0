package host

import (
	"errors"
	"path/filepath"
	"slices"
	"syscall"
)

var (
	errHiddenVF = errors.New("a VF is in a pod's network namespace and has no representor that counts for it, so its retransmits and " +
		"timeouts are missing; give the agent the host's PID namespace and CAP_SYS_PTRACE (agent.hiddenVFs in the Helm chart), " +
		"or use switchdev mode with a driver and firmware that have vport_ counters")
	errHiddenRDMA = errors.New("a port's RDMA device is in another network namespace, so its CNPs, ECN marks and retransmits are " +
		"missing; run on the host's network, and where pods get whole ports give the agent the host's PID namespace and " +
		"CAP_SYS_PTRACE (agent.hiddenVFs in the Helm chart)")
	errHiddenNetdev = errors.New("a port's netdev is in another network namespace, so its pauses, bytes and errors are " +
		"missing; run on the host's network, and where pods get whole ports read those on the leaf")
)

// isHidden reports whether a function's device of one class (net or infiniband) has moved to another
// namespace. The class's folder then stays, empty; it goes when the device is removed.
func isHidden(function, class string) bool {
	return function != "" && exists(function, class) && len(list(function, class)) == 0
}

// addHiddenPorts finds the physical functions whose RDMA device exclusive mode hides.
func (f *finder) addHiddenPorts() {
	const infiniBandClass = "0x020700"
	known := map[string]*port{}
	for _, p := range f.ports {
		known[p.pci] = p
	}
	for _, address := range list(f.cfg.Sysfs, "bus/pci/devices") {
		function := filepath.Join(f.cfg.Sysfs, "bus/pci/devices", address)
		if !isHidden(function, "infiniband") || exists(function, "physfn") || f.excluded[address] {
			continue
		}
		shared := known[address] != nil && known[address].sharedRDMA
		if shared || !f.cfg.InfiniBand && readText(function, "class") == infiniBandClass {
			continue
		}
		f.addHiddenPort(address, resolve(function))
	}
}

func (f *finder) addHiddenPort(address, function string) {
	name := address
	netdevs := uplinks(function)
	if len(netdevs) > 0 {
		name = netdevs[0]
	} else if f.netdevs[function+"/1"] != "" {
		name = f.netdevs[function+"/1"]
	}
	p := f.add(name, function)
	if p == nil {
		return
	}
	p.hidden = true
	inPod := f.lookInPods(address)
	p.rdmaDevice, p.rdmaDir = inPod.rdmaDevice, inPod.rdmaDir
	p.counters = countersOfPort(p.rdmaDir)
}

// hiddenProblems says what namespaces keep from being read.
func hiddenProblems(ports []*port) map[string]error {
	problems := map[string]error{"hidden vfs": nil, "hidden rdma": nil, "hidden netdevs": nil}
	for _, p := range ports {
		if slices.ContainsFunc(p.vfs, vf.unreadable) {
			problems["hidden vfs"] = errHiddenVF
		}
		if p.hidden && p.rdmaDevice == "" {
			problems["hidden rdma"] = errHiddenRDMA
		}
		if p.hidden && p.netDir == "" {
			problems["hidden netdevs"] = errHiddenNetdev
		}
	}
	return problems
}

// podMounts finds hidden functions. A sysfs shows the namespace that it was mounted in, so a pod's own mount is needed.
type podMounts struct {
	// last and next remember through which mount each function was seen, in the last survey and in this one.
	last, next map[string]string
	// all is nil until this survey needs it.
	all []string
}

func (m *podMounts) startSurvey() { *m = podMounts{last: m.next, next: map[string]string{}} }

// lookInPods returns the devices of a function that exclusive mode hides, or none.
func (f *finder) lookInPods(address string) devices {
	m := &f.pods
	search := func(roots ...string) (devices, bool) {
		for _, root := range roots {
			found := devicesOf(filepath.Join(root, "bus/pci/devices", address))
			if root != "" && found.rdmaDir != "" {
				m.next[address] = root
				return found, true
			}
		}
		return devices{}, false
	}
	found, ok := search(m.last[address])
	if ok {
		return found
	}
	if m.all == nil {
		m.all = f.otherSysfsMounts()
	}
	found, _ = search(m.all...)
	return found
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
		root := filepath.Join(f.cfg.Procfs, pid, "root/sys")
		if sameKindOfFilesystem(root, f.cfg.Sysfs) {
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
