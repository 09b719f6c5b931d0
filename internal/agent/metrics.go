package agent

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"railscope/fabric"
)

// leafMetric says which metric a kind of leaf becomes. Its labels are the path's keys.
type leafMetric struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	scale float64
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("railscope_nic_"+name, help, append([]string{"port"}, labels...), nil)
}

func gauge(name, help string, scale float64, labels ...string) leafMetric {
	return leafMetric{describe(name, help, labels...), prometheus.GaugeValue, scale}
}

// raw is untyped because drivers mix gauges in with their counters.
func raw(name, help string, labels ...string) leafMetric {
	return leafMetric{describe(name, help, labels...), prometheus.UntypedValue, 1}
}

// seriesByLeaf goes by the names in a path after the NIC's.
var seriesByLeaf = map[string]leafMetric{
	"ethtool/counter/value":            raw("ethtool_statistic", "An ethtool statistic, in the driver's unit.", "name"),
	"rdma/counter/value":               raw("rdma_statistic", "A counter of the RDMA port, in the driver's unit.", "name"),
	"vfs/vf/rdma/counter/value":        raw("vf_rdma_statistic", "A counter of a VF's RDMA port, in the driver's unit.", "function", "name"),
	"vfs/vf/representor/counter/value": raw("vf_representor_statistic", "An ethtool statistic of a VF's representor, whose rx is what the VF sent.", "function", "name"),
	"standard/counter/value":           raw("standard_statistic", "A pause or FEC statistic of ethtool's netlink interface.", "name"),
	"kernel/counter/value":             raw("kernel_statistic", "A counter that the kernel keeps for the netdev.", "name"),
	"state/oper-status":                gauge("up", "1 while the link is up.", 1),
	"state/speed-mbps":                 gauge("speed_bytes_per_second", "Speed of the link.", 1e6/8),
	"state/mtu":                        gauge("mtu_bytes", "MTU of the netdev.", 1),
	"module/state/temperature":         gauge("module_temperature_celsius", "Temperature of the module.", 1),
	"module/state/voltage":             gauge("module_voltage_volts", "Supply voltage of the module.", 1),
	"module/lane/rx-power":             gauge("module_rx_power_dbm", "Light received; -40 means none.", 1, "lane"),
	"module/lane/tx-power":             gauge("module_tx_power_dbm", "Light sent; -40 means none.", 1, "lane"),
	"module/lane/bias":                 gauge("module_bias_amperes", "Laser bias current.", 1e-3, "lane"),
}

// problemLeaf is what splitLeaf makes of /host/problems/problem/message.
const problemLeaf = "problem/message"

var (
	infoLeaves  = []string{"state/driver", "state/firmware", "state/pci-address", "state/rdma-device", "state/gpu"}
	infoDesc    = describe("info", "What a port is; always 1.", "driver", "firmware", "pci_address", "rdma_device", "gpu")
	problemDesc = prometheus.NewDesc("railscope_agent_problem", "1 while a part of the host cannot be read; the log says why.", []string{"part"}, nil)
)

// treeCollector makes metrics of what a Tree holds at each scrape. It never reads a NIC itself.
type treeCollector struct{ tree *Tree }

func (c treeCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- infoDesc
	descs <- problemDesc
	for _, s := range seriesByLeaf {
		descs <- s.desc
	}
}

func (c treeCollector) Collect(metrics chan<- prometheus.Metric) {
	for _, m := range c.gather() {
		metrics <- m
	}
}

func (c treeCollector) gather() (metrics []prometheus.Metric) {
	c.tree.mu.Lock()
	defer c.tree.mu.Unlock()
	now := time.Now()
	info := map[string][]string{}
	for _, l := range c.tree.bySlot {
		name, keys := splitLeaf(l.path)
		if !l.current(now) || len(keys) == 0 {
			continue
		}
		if name == problemLeaf {
			metrics = append(metrics, prometheus.MustNewConstMetric(problemDesc, prometheus.GaugeValue, 1, keys[0]))
		} else if s, ok := seriesByLeaf[name]; ok {
			m, err := prometheus.NewConstMetric(s.desc, s.kind, l.number()*s.scale, keys...)
			if err == nil {
				metrics = append(metrics, m)
			}
		} else if i := slices.Index(infoLeaves, name); i >= 0 {
			if info[keys[0]] == nil {
				info[keys[0]] = make([]string, len(infoLeaves))
			}
			info[keys[0]][i] = l.label()
		}
	}
	for port, labels := range info {
		metrics = append(metrics, prometheus.MustNewConstMetric(infoDesc, prometheus.GaugeValue, 1, append([]string{port}, labels...)...))
	}
	return metrics
}

// splitLeaf returns the names after the NIC's, and the value of every key.
func splitLeaf(path fabric.Path) (name string, keys []string) {
	var names []string
	for i, e := range path {
		if i >= 2 {
			names = append(names, e.Name)
		}
		for _, k := range e.Keys {
			keys = append(keys, k.Value)
		}
	}
	return strings.Join(names, "/"), keys
}

func (l *leaf) number() float64 {
	switch {
	case l.kind == fabric.Float:
		return math.Float64frombits(l.bits)
	case l.text == "up":
		return 1
	}
	return float64(l.bits)
}

func (l *leaf) label() string {
	if l.kind == fabric.Uint {
		return fabric.Index(l.bits).String()
	}
	return l.text
}
