package host

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
	"railscope/internal/agent/snapshot"
)

const switchdev = "switchdev"

// identity is what reading a port's counters depends on.
type identity struct {
	name, driver string
	// netDir is the netdev's folder, if it has one; reachable says that ioctls on name reach that netdev.
	netDir    string
	reachable bool
	// pciDir is the function's folder in the PCI tree, with links resolved.
	pci, pciDir string
	// rdmaDir is the RDMA port's folder. Of ports that share an RDMA device, only one has it.
	rdmaDevice, rdmaDir string
	sharedRDMA          bool
	eswitch             string
}

// port is a physical port.
type port struct {
	identity
	firmware, bond string
	gpu, plane     fabric.Index
	vfs            []vf
}

// addDriver adds the facts that decide what the port's counters mean.
func (p *identity) addDriver(values *snapshot.Values) {
	values.Text(snapshot.At(statePath+"driver", p.name), p.driver)
	if p.sharedRDMA {
		values.Text(snapshot.At(statePath+"shared-rdma", p.name), "on")
	}
}

var (
	pciAddress  = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
	representor = regexp.MustCompile(`pf\d+`) // in a phys_port_name: pf0vf1, c1pf0sf2, pf0hpf
)

// finder finds a host's ports, time after time.
type finder struct {
	cfg    Config
	kernel kernel
	gpus   []gpu
	// netdevs remembers the netdev of an RDMA port, which keeps its name while a pod has the netdev.
	netdevs map[string]string
	// podRoots remembers through which process a hidden VF was seen.
	podRoots map[string]string
	// hadRoCE keeps a driver's reload from bringing in the host's other interfaces.
	hadRoCE bool
	ports   map[string]*port
}

func newFinder(cfg Config, k kernel) *finder {
	return &finder{cfg: cfg, kernel: k, gpus: findGPUs(cfg.Sysfs), netdevs: map[string]string{}, podRoots: map[string]string{}}
}

func (f *finder) netDir(netdev string) string { return filepath.Join(f.cfg.Sysfs, "class/net", netdev) }

func (f *finder) find() []*port {
	f.ports = map[string]*port{}
	for _, device := range list(f.cfg.Sysfs, "class/infiniband") {
		f.addRDMADevice(device)
	}
	for _, p := range f.sorted() {
		f.addBondMembers(p)
		f.addPlanes(p)
	}
	f.hadRoCE = f.hadRoCE || len(f.ports) > 0
	f.addOthers()
	ports := f.sorted()
	pairGPUs(ports, f.gpus)
	for _, p := range ports {
		if gpu, ok := f.cfg.GPUs[p.name]; ok {
			p.gpu = fabric.Index(gpu)
		}
	}
	f.findVFs(ports)
	return ports
}

func (f *finder) sorted() []*port {
	return slices.SortedFunc(maps.Values(f.ports), func(a, b *port) int { return fabric.CompareNames(a.name, b.name) })
}

func (f *finder) addRDMADevice(device string) {
	dir := filepath.Join(f.cfg.Sysfs, "class/infiniband", device)
	function := resolve(dir, "device")
	if parent := resolve(dir, "device/physfn"); parent != "" {
		// A VF belongs to its port, which need not have RDMA itself.
		if netdevs := uplinks(parent); len(netdevs) > 0 && len(list(parent, "infiniband")) == 0 {
			f.add(netdevs[0], parent)
		}
		return
	}
	if matchesAny(f.cfg.Exclude, device) {
		return
	}
	netdevs := uplinks(function)
	for _, number := range list(dir, "ports") {
		portDir := filepath.Join(dir, "ports", number)
		if !f.cfg.InfiniBand && readText(portDir, "link_layer") == "InfiniBand" {
			continue
		}
		netdev := f.netdevOf(portDir, netdevs)
		if netdev == "" && len(netdevs) > 0 {
			continue // in switchdev mode the further ports stand for VFs
		}
		if p := f.add(cmp.Or(netdev, rdmaPortName(device, number)), function); p != nil && p.rdmaDir == "" {
			p.rdmaDevice, p.rdmaDir = device, portDir
			p.firmware = cmp.Or(readText(dir, "fw_ver"), p.firmware)
		}
	}
}

func rdmaPortName(device, number string) string {
	return choose(number == "1" || number == "", device, device+"/"+number)
}

// uplinks lists a PCI function's netdevs, less those that stand for its VFs.
func uplinks(function string) []string {
	if function == "" {
		return nil
	}
	return slices.DeleteFunc(list(function, "net"), func(netdev string) bool {
		return representor.MatchString(readText(function, "net", netdev, "phys_port_name"))
	})
}

// netdevOf prefers the function's own netdevs to the GID table, which can name a VLAN or a bond.
func (f *finder) netdevOf(portDir string, own []string) string {
	number, _ := strconv.Atoi(filepath.Base(portDir))
	netdev := ""
	if i := slices.IndexFunc(own, func(n string) bool { return readText(f.netDir(n), "dev_port") == strconv.Itoa(number-1) }); i >= 0 {
		netdev = own[i]
	} else if number == 1 && len(own) > 0 {
		netdev = own[0]
	} else if len(own) == 0 {
		netdev = cmp.Or(f.netdevs[portDir], f.netdevOfGIDs(portDir))
	}
	f.netdevs[portDir] = netdev
	return netdev
}

func (f *finder) netdevOfGIDs(portDir string) string {
	for gid := range 4 { // a port's own GIDs come first, and reading an unused one fails
		if netdev := readText(portDir, "gid_attrs/ndevs", strconv.Itoa(gid)); netdev != "" {
			if members := f.bondMembers(netdev); len(members) > 0 {
				return members[0]
			}
			return netdev
		}
	}
	return ""
}

// add returns the port of that name, or nil if it is excluded.
func (f *finder) add(name, function string) *port {
	if p := f.ports[name]; p != nil || matchesAny(f.cfg.Exclude, name) {
		return p
	}
	p := &port{identity: identity{name: name}, gpu: fabric.None, plane: fabric.None}
	f.ports[name] = p
	if dir := f.netDir(name); exists(dir) {
		p.netDir = dir
	}
	if function != "" {
		p.driver = linkName(function, "driver")
	}
	if pciAddress.MatchString(filepath.Base(function)) {
		p.pci, p.pciDir = filepath.Base(function), function
	}
	if info, ok := f.identify(name, p.driver); ok {
		p.reachable, p.driver, p.firmware = true, info.driver, info.firmware
		if p.pci != "" {
			p.eswitch = f.kernel.eswitchMode(p.pci)
		}
	}
	if p.eswitch == "" && p.netDir != "" {
		p.eswitch = eswitchInSysfs(p)
	}
	return p
}

func eswitchInSysfs(p *port) string {
	if mode := readText(p.netDir, "compat/devlink/mode"); mode == "legacy" || mode == switchdev {
		return mode
	}
	return choose(p.pciDir != "" && len(uplinks(p.pciDir)) < len(list(p.pciDir, "net")), switchdev, "")
}

// identify asks the kernel about a netdev. When sysfs is another namespace's or a copy,
// the same name can mean another interface, which must not be read in its place.
func (f *finder) identify(netdev, driver string) (driverInfo, bool) {
	dir := f.netDir(netdev)
	if !exists(dir) {
		return driverInfo{}, false
	}
	info, err := f.kernel.identify(netdev)
	index := strconv.Itoa(info.index)
	return info, err == nil && cmp.Or(readText(dir, "ifindex"), index) == index &&
		(!portCounterDrivers[driver] || driver == info.driver)
}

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
		if member := f.add(name, resolve(f.netDir(name), "device")); member != nil {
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

// addPlanes finds the other planes of a ConnectX-8 or ConnectX-9 that balances them in hardware:
// sibling functions with a netdev and no RDMA device.
func (f *finder) addPlanes(first *port) {
	if !strings.HasSuffix(first.pci, ".0") || first.bond != "" || !slices.Contains([]string{"0x1023", "0x1025"}, readText(first.pciDir, "device")) {
		return
	}
	for plane := 1; plane < 8; plane++ {
		function := strings.TrimSuffix(first.pciDir, "0") + strconv.Itoa(plane)
		netdevs := uplinks(function)
		if len(netdevs) == 0 || exists(function, "physfn") || len(list(function, "infiniband")) > 0 {
			return
		}
		if p := f.add(netdevs[0], function); p != nil {
			first.plane, p.plane = 0, fabric.Index(plane)
			shareRDMA(first, p)
		}
	}
}

// addOthers adds the netdevs that were asked for, and on a host without RoCE all that have statistics.
func (f *finder) addOthers() {
	for _, netdev := range list(f.cfg.Sysfs, "class/net") {
		asked, dir := matchesAny(f.cfg.Include, netdev), f.netDir(netdev)
		if !asked && (f.hadRoCE || len(f.cfg.Include) > 0) {
			continue
		}
		if exists(dir, "device/physfn") || representor.MatchString(readText(dir, "phys_port_name")) || netdev == "bonding_masters" ||
			slices.ContainsFunc(list(dir, "device/infiniband"), func(device string) bool { return matchesAny(f.cfg.Exclude, device) }) {
			continue
		}
		const infiniBandType = "32" // ARPHRD_INFINIBAND
		if info, ok := f.identify(netdev, ""); asked || ok && info.statistics > 0 && readText(dir, "type") != infiniBandType {
			f.add(netdev, resolve(dir, "device"))
		}
	}
}
