package scrape

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"railscope/internal/agent/ethtoolname"
	"railscope/internal/agent/snapshot"
)

// Where an exporter keeps the driver's name, a value goes to the agent's path, and the host
// profile's rules apply. Other series go under metricPath for the scrape profile, with
// any further labels after them: …/metric[name=rdma_roce_pfc_pause_frames_total]/series[labels=rx,3].
const (
	nicPath    = "/nics/nic[name=*]"
	vfPath     = nicPath + "/vfs/vf[pci-address=*]"
	metricPath = "/exporter/port[name=*]/metric[name=*]"
)

var errNoNICs = errors.New("the exporter reports no RoCE NIC; point address at rdma_exporter, " +
	"or at a node_exporter that runs with --collector.infiniband and --collector.ethtool")

// place is where an RDMA port's series belong.
type place struct {
	port, vf string
	skip     bool
}

// host turns one exposition into paths.
type host struct {
	values snapshot.Values
	// failure says that one of the exporter's collectors failed.
	failure error

	ports map[string]string
	// drivers holds the netdevs that are fabric ports.
	drivers map[string]string
	places  map[[2]string]place
	// alone lists the RDMA devices whose netdev is unknown.
	alone []string
}

func translate(text []byte, ports map[string]string) (*host, error) {
	samples, err := parse(text)
	if err != nil {
		return nil, err
	}
	h := &host{ports: ports, drivers: map[string]string{}, places: map[[2]string]place{}}
	h.findNetdevs(samples)
	h.findRDMAPorts(samples)
	if len(h.drivers)+len(h.places) == 0 {
		h.takeOtherNetdevs(samples)
	}
	for _, netdev := range slices.Sorted(maps.Keys(h.drivers)) {
		h.values.Text(state(netdev, "driver"), h.drivers[netdev])
	}
	for _, s := range samples {
		h.add(s)
	}
	if h.values.Len() == 0 {
		return nil, cmp.Or(h.failure, errNoNICs)
	}
	return h, nil
}

func state(port, leaf string) snapshot.Leaf { return snapshot.At(nicPath+"/state/"+leaf, port) }

// findNetdevs takes those with a RoCE NIC's physical counters, which leaves out VFs and representors.
func (h *host) findNetdevs(samples []sample) {
	for _, netdev := range h.ports {
		h.drivers[netdev] = ""
	}
	for _, s := range samples {
		if strings.HasPrefix(s.name, "node_ethtool_") {
			if driver := ethtoolname.Driver(statisticName(s.name)); driver != "" {
				h.drivers[s.labels["device"]] = driver
			}
		}
	}
}

// takeOtherNetdevs is for a host without RoCE: it takes those that ethtool knows.
func (h *host) takeOtherNetdevs(samples []sample) {
	for _, s := range samples {
		if s.name == "node_ethtool_info" {
			h.drivers[s.labels["device"]] = s.labels["driver"]
		}
	}
}

func rdmaKey(s sample) [2]string { return [2]string{s.labels["device"], cmp.Or(s.labels["port"], "1")} }

func (h *host) findRDMAPorts(samples []sample) {
	infos := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.name != "rdma_port_info" })
	for _, s := range infos {
		if s.labels["link_layer"] == "InfiniBand" {
			h.places[rdmaKey(s)] = place{skip: true}
		} else if s.labels["is_vf"] != "true" {
			h.join(rdmaKey(s), s.labels["netdev"])
		}
	}
	for _, s := range infos {
		if s.labels["is_vf"] == "true" {
			parent := h.places[[2]string{s.labels["pf_device"], "1"}]
			h.places[rdmaKey(s)] = place{port: parent.port, vf: s.labels["pci_addr"], skip: parent.port == "" || s.labels["pci_addr"] == ""}
		}
	}
	for _, s := range samples {
		if _, known := h.places[rdmaKey(s)]; !known && s.labels["device"] != "" && s.labels["port"] != "" && isRDMA(s.name) {
			h.join(rdmaKey(s), s.labels["netdev"])
		}
	}
}

func isRDMA(metric string) bool {
	return strings.HasPrefix(metric, "rdma_") || strings.HasPrefix(metric, "node_infiniband_")
}

// join gives an RDMA port its netdev's name, or failing that its own.
func (h *host) join(key [2]string, netdev string) {
	name := key[0]
	if key[1] != "1" {
		name += "/" + key[1]
	}
	netdev = cmp.Or(h.ports[name], netdev, h.namesake(name))
	if netdev == "" {
		h.alone = append(h.alone, name)
	}
	h.places[key] = place{port: cmp.Or(netdev, name)}
}

// namesake finds enp132s0 or enp132s0np0 for rocep132s0: udev names both by their PCI address.
func (h *host) namesake(device string) string {
	if where, ok := strings.CutPrefix(device, "roce"); ok {
		for netdev := range h.drivers {
			if netdev == "en"+where || strings.HasPrefix(netdev, "en"+where+"np") {
				return netdev
			}
		}
	}
	return ""
}

func (h *host) unjoined() error {
	if len(h.alone) == 0 {
		return nil
	}
	return fmt.Errorf("the netdev of %s is unknown, so each is a port of its own; set rdma_ports, such as {%s: eth0}", strings.Join(h.alone, ", "), h.alone[0])
}

func (h *host) add(s sample) {
	_, isPort := h.drivers[s.labels["device"]]
	switch at, known := h.places[rdmaKey(s)]; {
	case strings.HasSuffix(s.name, "_scrape_collector_success"):
		h.noteFailure(s)
	case isRDMA(s.name) && known && !at.skip:
		h.addRDMA(s, at)
	case isPort && !isRDMA(s.name):
		h.addNetdev(s, s.labels["device"])
	}
}

func (h *host) noteFailure(s sample) {
	// node_exporter's infiniband collector also "fails" on a host that has no RDMA device.
	if name := s.labels["collector"]; s.value == 0 && (name == "ethtool" || name == "infiniband" && len(h.places) == 0) {
		h.failure = fmt.Errorf("the exporter's %s collector failed or found nothing; see its log, and that the RDMA driver is loaded", name)
	}
}

func (h *host) addNetdev(s sample, port string) {
	n, ok := s.count()
	switch name := statisticName(s.name); {
	case s.name == "node_ethtool_info":
		h.values.Text(state(port, "firmware"), s.labels["firmware_version"])
		if strings.Count(s.labels["bus_info"], ":") == 2 {
			h.values.Text(state(port, "pci-address"), s.labels["bus_info"])
		}
	case s.name == "node_network_info":
		h.values.Text(state(port, "mac-address"), s.labels["address"])
	case !ok || len(s.labels) > 1 && !strings.HasPrefix(s.name, "node_ethtool_"):
	case !strings.HasPrefix(s.name, "node_ethtool_"):
		h.values.Uint(snapshot.At(metricPath, port, s.name), n)
	case len(h.alone) == 0 || !strings.Contains(name, "_vport_rdma_"): // else its RDMA device may count the same
		h.values.Uint(snapshot.At(nicPath+"/ethtool/counter[name=*]/value", port, name), n)
	}
}

func (h *host) addRDMA(s sample, at place) {
	n, ok := s.count()
	counter, isCounter := strings.CutSuffix(strings.TrimPrefix(s.name, "rdma_"), "_total")
	switch {
	case s.name == "rdma_port_info" && at.vf != "":
		h.values.Text(snapshot.At(vfPath+"/state/rdma-device", at.port, at.vf), s.labels["device"])
		h.values.Text(snapshot.At(vfPath+"/state/netdev", at.port, at.vf), s.labels["netdev"])
	case s.name == "rdma_port_info", s.name == "node_infiniband_info":
		h.values.Text(state(at.port, "rdma-device"), s.labels["device"])
		h.values.Text(state(at.port, "pci-address"), s.labels["pci_addr"])
		h.values.Text(state(at.port, "firmware"), s.labels["firmware_version"])
		h.values.Text(snapshot.At(metricPath+"/state", at.port, s.name), s.labels["state"])
	case !ok:
	case isCounter && strings.HasPrefix(s.name, "rdma_") && s.labels["netdev"]+s.labels["qp_type"] == "":
		if at.vf != "" {
			h.values.Uint(snapshot.At(vfPath+"/rdma/counter[name=*]/value", at.port, at.vf, counter), n)
		} else {
			h.values.Uint(snapshot.At(nicPath+"/rdma/counter[name=*]/value", at.port, counter), n)
		}
	case at.vf != "": // what else a VF has mirrors its port
	case qualifier(s) != "":
		h.values.Uint(snapshot.At(metricPath+"/series[labels=*]", at.port, s.name, qualifier(s)), n)
	default:
		h.values.Uint(snapshot.At(metricPath, at.port, s.name), n)
	}
}

// qualifier joins the values of the labels that tell a port's series of one metric apart: "rx,3".
func qualifier(s sample) string {
	var values []string
	for _, label := range []string{"direction", "priority", "op", "severity", "traffic", "lane", "qp_type", "counter"} {
		if value := s.labels[label]; value != "" {
			values = append(values, value)
		}
	}
	return strings.Join(values, ",")
}
