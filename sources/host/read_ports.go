package host

import (
	"cmp"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/snapshot"
	"railscope/sources/internal/mlx5"
)

const noDeviceCounters = "an RDMA device is in switchdev mode, where its CNPs and ECN marks are not under its ports; " +
	"save `grep -r . /sys/class/infiniband/*/{ports,hw_counters}`"

// savedPort is what saved output holds on one RDMA port, or without a number on its device as a whole.
type savedPort struct {
	device, number string
	files          map[string]string
	counters       []savedCounter
}

type savedCounter struct {
	name  string
	value uint64
}

func (p *savedPort) addCounter(name, text string) {
	value, err := counterOf(text)
	if err == nil && name != cacheSetting {
		p.counters = append(p.counters, savedCounter{name, value})
	}
}

func (p *savedPort) has(wanted func(name string) bool) bool {
	return slices.ContainsFunc(p.counters, func(c savedCounter) bool { return wanted(c.name) })
}

func addSavedPorts(values *snapshot.Values, all []*savedPort) {
	var devices []*savedDevice
	byName := map[string]*savedDevice{}
	for _, p := range all {
		d := byName[p.device]
		if d == nil {
			d = &savedDevice{whole: &savedPort{device: p.device}}
			byName[p.device], devices = d, append(devices, d)
		}
		if p.number == "" {
			d.whole = p
		} else {
			d.ports = append(d.ports, p)
		}
	}
	for _, d := range devices {
		slices.SortStableFunc(d.ports, func(a, b *savedPort) int { return fabric.CompareNames(a.number, b.number) })
		if d.isSwitchdev() {
			d.addSwitchdev(values)
		} else {
			d.addPlain(values)
		}
	}
}

type savedDevice struct {
	whole *savedPort
	ports []*savedPort
}

func (d *savedDevice) isSwitchdev() bool {
	countsVPort := func(p *savedPort) bool { return p.has(mlx5.CountsVPort) }
	return slices.ContainsFunc(d.ports, countsVPort) || len(d.ports) > 1 && d.whole.has(mlx5.CountsDCQCN) ||
		mlx5.HasVPorts(d.whole.files["hca_type"], len(d.ports))
}

// addPlain puts what a driver counts for the whole device under its first port.
func (d *savedDevice) addPlain(values *snapshot.Values) {
	ports := d.ports
	if len(ports) == 0 && len(d.whole.counters) > 0 {
		ports = []*savedPort{{device: d.whole.device}}
	}
	for i, p := range ports {
		name := d.addLink(values, p, p.number)
		d.addCounters(values, name, p.counters)
		if i == 0 {
			d.addCounters(values, name, d.whole.counters)
		}
	}
}

// addSwitchdev gives the device one port. Its last RDMA port is an uplink, but nothing saved says which others are.
func (d *savedDevice) addSwitchdev(values *snapshot.Values) {
	last := len(d.ports) - 1
	name := d.addLink(values, d.ports[last], "")
	values.Text(state(name, "eswitch"), switchdev)
	own := slices.DeleteFunc(slices.Concat(d.ports[0].counters, d.whole.counters), func(c savedCounter) bool { return mlx5.CountsVPort(c.name) })
	if !d.whole.has(mlx5.CountsDCQCN) {
		own = slices.DeleteFunc(own, isZeroOfDCQCN) // older kernels list the names on each port, and do not refresh them
		values.Text(snapshot.At(problemPath, "switchdev"), noDeviceCounters)
	}
	d.addCounters(values, name, own)
	for _, p := range d.ports {
		counters := slices.DeleteFunc(slices.Clone(p.counters), func(c savedCounter) bool { return !mlx5.CountsVPort(c.name) })
		if !slices.ContainsFunc(counters, func(c savedCounter) bool { return c.value > 0 }) {
			continue // an idle VF cannot be told from an uplink or an unused port
		}
		for _, c := range counters {
			values.Uint(snapshot.At(vfRDMAPath, name, mlx5.VPortFunction(p.number), c.name), c.value)
		}
	}
}

func (d *savedDevice) addLink(values *snapshot.Values, p *savedPort, number string) (name string) {
	name = cmp.Or(p.files["gid_attrs/ndevs/0"], rdmaPortName(cmp.Or(p.device, unnamedPort), number))
	values.Text(state(name, "rdma-device"), p.device)
	values.Text(state(name, "firmware"), d.whole.files["fw_ver"])
	values.Text(state(name, "oper-status"), rdmaStatus(p.files["state"]))
	rate, ok := leadingNumber(p.files["rate"])
	if ok {
		values.Uint(state(name, "speed-mbps"), uint64(rate*1000))
	}
	return name
}

func (d *savedDevice) addCounters(values *snapshot.Values, port string, counters []savedCounter) {
	unproven := mlx5.ParseModel(d.whole.files["hca_type"]).MayLackDCQCN()
	for _, c := range counters {
		if !unproven || !isZeroOfDCQCN(c) {
			values.Uint(snapshot.At(rdmaPath, port, c.name), c.value)
		}
	}
}

func isZeroOfDCQCN(c savedCounter) bool { return c.value == 0 && mlx5.CountsDCQCN(c.name) }
