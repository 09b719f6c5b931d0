package host

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"railscope/fabric"
	"railscope/internal/support/snapshot"
	"railscope/sources/internal/mlx5"
)

// identity is what reading a port's counters depends on.
type identity struct {
	name, driver string
	// netDir is the netdev's folder, if it has one; reachable says that ioctls on name reach that netdev.
	netDir    string
	reachable bool
	// pciDir is the function's folder in the PCI tree, with links resolved.
	pci, pciDir string
	model       mlx5.Model
	// rdmaDir is the RDMA port's folder. Of ports that share an RDMA device, only one has it, and counters.
	rdmaDevice, rdmaDir string
	counters            rdmaCounters
	sharedRDMA          bool
	eswitch             string
}

// port is a physical port.
type port struct {
	identity
	firmware, bond, algorithm, gpuPCI string
	gpu, plane                        fabric.Index
	// hidden says that its netdev or its RDMA device is in another namespace.
	hidden bool
	// vports says that its RDMA device has a port for each vport of the eswitch.
	vports bool
	vfs    []vf
}

// addDriver adds the facts that decide what the port's counters mean.
func (p *identity) addDriver(values *snapshot.Values) {
	values.Text(snapshot.At(statePath+"driver", p.name), p.driver)
	if p.sharedRDMA {
		values.Text(snapshot.At(statePath+"shared-rdma", p.name), "on")
	}
}

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// survey is what a host has at one time.
type survey struct {
	ports []*port
	gpus  []gpu
	// problems has the same parts each time, with nil for those that are well.
	problems map[string]error
}

// finder finds a host's ports, time after time.
type finder struct {
	cfg     Config
	kernel  kernel
	pairing *pairing
	pods    podMounts
	// netdevs remembers the netdev of an RDMA port, by FUNCTION/NUMBER, so that it keeps its name while a pod has it.
	netdevs map[string]string
	// excluded remembers the functions whose RDMA device is excluded, for when its name cannot be seen.
	excluded map[string]bool
	ports    map[string]*port
}

func newFinder(cfg Config, k kernel) *finder {
	return &finder{cfg: cfg, kernel: k, pairing: newPairing(cfg.Sysfs), netdevs: map[string]string{}, excluded: map[string]bool{}}
}

func (f *finder) netDir(netdev string) string { return filepath.Join(f.cfg.Sysfs, "class/net", netdev) }

var errNoNICs = errors.New("found no RoCE NIC; load the RDMA driver, check the sysfs path and the excluded names, and in a " +
	"container use the host's network; to read other netdevs, name them in --nic.include (include, under a target's local)")

func (f *finder) find() survey {
	f.ports = map[string]*port{}
	f.pods.startSurvey()
	for _, device := range list(f.cfg.Sysfs, "class/infiniband") {
		f.addRDMADevice(device)
	}
	for _, p := range f.sorted() {
		f.addBondMembers(p)
		f.addSiblings(p)
	}
	f.addHiddenPorts()
	f.addIncluded()
	ports := f.sorted()
	f.findVFs(ports)
	for _, p := range ports {
		if p.vports {
			useVPorts(p, ports)
		}
		p.judgeCongestionControl(f.cfg.CongestionControl)
	}
	problems := hiddenProblems(ports)
	problems["gpu pairs"] = f.pairing.pair(ports, f.cfg.GPUs)
	problems["nics"] = nil
	if len(ports) == 0 {
		problems["nics"] = errNoNICs
	}
	return survey{ports: ports, gpus: f.pairing.gpus, problems: problems}
}

func (f *finder) sorted() []*port {
	return slices.SortedFunc(maps.Values(f.ports), func(a, b *port) int { return fabric.CompareNames(a.name, b.name) })
}

func (f *finder) addRDMADevice(device string) {
	dir := filepath.Join(f.cfg.Sysfs, "class/infiniband", device)
	function, parent := resolve(dir, "device"), resolve(dir, "device/physfn")
	if parent != "" {
		// A VF belongs to its port, which need not have RDMA itself.
		netdevs := uplinks(parent)
		if len(netdevs) > 0 && len(list(parent, "infiniband")) == 0 {
			f.add(netdevs[0], parent)
		}
		return
	}
	if matchesAny(f.cfg.Exclude, device) {
		f.excluded[filepath.Base(function)] = true
		return
	}
	numbers, netdevs, vports := list(dir, "ports"), uplinks(function), hasVPorts(dir)
	if vports {
		numbers = numbers[:1]
	}
	for _, number := range numbers {
		portDir := filepath.Join(dir, "ports", number)
		if !f.cfg.InfiniBand && readText(portDir, "link_layer") == "InfiniBand" {
			continue
		}
		netdev := f.netdevOf(function, portDir, netdevs)
		if netdev == "" && len(netdevs) > 0 {
			continue // under older kernels too, the further ports stand for VFs
		}
		// A device made in software, such as Soft-RoCE's, has only its netdev's function.
		p := f.add(cmp.Or(netdev, rdmaPortName(device, number)), cmp.Or(function, resolve(f.netDir(netdev), "device")))
		if p != nil && p.rdmaDir == "" {
			p.rdmaDevice, p.rdmaDir, p.counters = device, portDir, countersOfPort(portDir)
			p.firmware = cmp.Or(readText(dir, "fw_ver"), p.firmware)
			p.vports = vports || p.eswitch == switchdev && p.driver == mlx5.Driver && len(list(dir, "ports")) > 1
		}
	}
}

func rdmaPortName(device, number string) string {
	return choose(number == "1" || number == "", device, device+"/"+number)
}

// netdevOf prefers the function's own netdevs to the GID table, which can name a VLAN, a bond or a pod's interface.
func (f *finder) netdevOf(function, portDir string, own []string) string {
	number, _ := strconv.Atoi(filepath.Base(portDir))
	key := function + "/" + filepath.Base(portDir)
	if function != "" && exists(function, "net") && len(own) == 0 {
		return f.netdevs[key]
	}
	if len(own) == 0 {
		// Soft-RoCE names its netdev also while it has no GID.
		return cmp.Or(f.netdevOfGIDs(portDir), readText(portDir, "../../parent"))
	}
	i := slices.IndexFunc(own, func(netdev string) bool { return readText(f.netDir(netdev), "dev_port") == strconv.Itoa(number-1) })
	if i < 0 && number != 1 {
		return ""
	}
	f.netdevs[key] = own[max(i, 0)]
	return f.netdevs[key]
}

func (f *finder) netdevOfGIDs(portDir string) string {
	for gid := range 4 { // a port's own GIDs come first, and reading an unused one fails
		netdev := readText(portDir, "gid_attrs/ndevs", strconv.Itoa(gid))
		if netdev == "" {
			continue
		}
		members := f.bondMembers(netdev)
		if len(members) > 0 {
			return members[0]
		}
		return netdev
	}
	return ""
}

// add returns the port of that name, or nil if it is excluded.
func (f *finder) add(name, function string) *port {
	if f.ports[name] != nil || matchesAny(f.cfg.Exclude, name) {
		return f.ports[name]
	}
	p := &port{identity: identity{name: name}, gpu: fabric.None, plane: fabric.None}
	f.ports[name] = p
	if function != "" {
		p.driver = linkName(function, "driver")
	}
	if isFunction(function) {
		p.pci, p.pciDir, p.model = filepath.Base(function), function, modelOf(function)
	}
	p.hidden = isHidden(function, "net")
	if p.hidden || !exists(f.netDir(name)) {
		return p
	}
	p.netDir, p.eswitch = f.netDir(name), f.eswitchOf(function, name)
	info, reachable := f.identify(name, p.driver)
	if reachable {
		p.reachable, p.driver, p.firmware = true, info.driver, info.firmware
	}
	return p
}

// identify asks the kernel about a netdev. When sysfs is another namespace's or a copy,
// the same name can mean another interface, which must not be read in its place.
func (f *finder) identify(netdev, driver string) (driverInfo, bool) {
	dir := f.netDir(netdev)
	if !exists(dir) {
		return driverInfo{}, false
	}
	info, err := f.kernel.identify(netdev)
	if info.driver == mlx5.RepresentorDriver {
		info.driver = mlx5.Driver
	}
	index := strconv.Itoa(info.index)
	sameIndex := cmp.Or(readText(dir, "ifindex"), index) == index
	sameDriver := !portCounterDrivers[driver] || driver == info.driver
	return info, err == nil && sameIndex && sameDriver
}

// addIncluded adds the netdevs that were asked for, other than VFs, representors and those of excluded RDMA devices.
func (f *finder) addIncluded() {
	for _, netdev := range list(f.cfg.Sysfs, "class/net") {
		if !matchesAny(f.cfg.Include, netdev) || netdev == "bonding_masters" {
			continue
		}
		dir := f.netDir(netdev)
		ofVF := exists(dir, "device/physfn") || mlx5.IsRepresentor(readText(dir, "phys_port_name"))
		excluded := slices.ContainsFunc(list(dir, "device/infiniband"), func(device string) bool { return matchesAny(f.cfg.Exclude, device) })
		if !ofVF && !excluded {
			f.add(netdev, resolve(dir, "device"))
		}
	}
}
