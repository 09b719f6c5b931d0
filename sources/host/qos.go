package host

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"railscope/internal/support/snapshot"
	"railscope/sources/internal/mlx5"
)

const priorities = 8

// From linux/dcbnl.h.
const (
	dcbAttrIEEE   = 13
	dcbETS        = 1
	dcbPFC        = 2
	dcbAppTable   = 3
	dcbBuffer     = 10
	dcbApp        = 1
	etsClassesAt  = 27 // prio_tc in struct ieee_ets
	selectorDSCP  = 5
	dcbCommandGet = 21
	dcbAttrIfname = 1
)

// dcb is a port's IEEE DCB settings. What the driver does not report is nil.
type dcb struct {
	pfc              []int
	classes, buffers []byte
	// dscp lists the DSCP values of each priority.
	dscp [][]int
}

// parseDCB reads the attributes of a reply to DCB_CMD_IEEE_GET.
func parseDCB(reply []byte) (dcb, error) {
	var d dcb
	err := eachAttribute(reply, func(kind uint16, ieee []byte) error {
		if kind != dcbAttrIEEE {
			return nil
		}
		return eachAttribute(ieee, d.take)
	})
	return d, err
}

func (d *dcb) take(kind uint16, data []byte) error {
	switch {
	case kind == dcbPFC && len(data) >= 2:
		d.pfc = []int{}
		for priority := range priorities {
			if data[1]>>priority&1 != 0 {
				d.pfc = append(d.pfc, priority)
			}
		}
	case kind == dcbETS && len(data) >= etsClassesAt+priorities:
		d.classes = data[etsClassesAt:][:priorities]
	case kind == dcbBuffer && len(data) >= priorities:
		d.buffers = data[:priorities]
	case kind == dcbAppTable:
		d.dscp = make([][]int, priorities)
		return eachAttribute(data, func(kind uint16, app []byte) error {
			if kind == dcbApp && len(app) >= 4 && app[0] == selectorDSCP && app[1] < priorities {
				d.dscp[app[1]] = append(d.dscp[app[1]], int(binary.NativeEndian.Uint16(app[2:])))
			}
			return nil
		})
	}
	return nil
}

func (d *dcb) trustsDSCP() bool {
	return slices.ContainsFunc(d.dscp, func(values []int) bool { return len(values) > 0 })
}

// priorityOf returns the priority that a DSCP is mapped to, or nothing.
func (d *dcb) priorityOf(dscp string) string {
	n, err := strconv.Atoi(dscp)
	if priority := slices.IndexFunc(d.dscp, func(values []int) bool { return slices.Contains(values, n) }); err == nil && priority >= 0 {
		return strconv.Itoa(priority)
	}
	return ""
}

func joinNumbers(numbers []int) string {
	var texts []string
	for _, n := range slices.Sorted(slices.Values(numbers)) {
		texts = append(texts, strconv.Itoa(n))
	}
	return cmp.Or(strings.Join(texts, ","), "none")
}

func (p *port) addQoS(values *snapshot.Values, d dcb) {
	if d.pfc != nil {
		values.Text(state(p.name, "pfc"), joinNumbers(d.pfc))
	}
	// Only on mlx5 does an empty table mean that PCP is trusted; other firmware keeps a map of its own.
	if d.trustsDSCP() || d.dscp != nil && p.driver == mlx5.Driver {
		values.Text(state(p.name, "trust"), choose(d.trustsDSCP(), "dscp", "pcp"))
	}
	for priority := range priorities {
		at := func(leaf string) snapshot.Leaf {
			return snapshot.At(nicPath+"/priorities/priority[index=*]/"+leaf, p.name, strconv.Itoa(priority))
		}
		if d.trustsDSCP() {
			values.Text(at("dscp"), joinNumbers(d.dscp[priority]))
		}
		if d.classes != nil {
			values.Uint(at("class"), uint64(d.classes[priority]))
		}
		if d.buffers != nil {
			values.Uint(at("buffer"), uint64(d.buffers[priority]))
		}
	}
	p.addECN(values, d)
}

// addECN reads the files that NVIDIA's own driver adds. The kernel's driver has none, and then nothing is known.
func (p *port) addECN(values *snapshot.Values, d dcb) {
	dataDSCP, cnpDSCP := p.defaultDSCP(), readText(p.netDir, "ecn/roce_np/cnp_dscp")
	dataPriority := d.priorityOf(dataDSCP)
	values.Digits(state(p.name, "roce-dscp"), dataDSCP)
	values.Digits(state(p.name, "roce-priority"), dataPriority)
	values.Digits(state(p.name, "cnp-dscp"), cnpDSCP)
	values.Digits(state(p.name, "cnp-priority"), d.priorityOf(cnpDSCP))
	if p.plane > 0 {
		return // the first plane's settings hold for all
	}
	notifying, reacting := enabledPriorities(p.netDir+"/ecn/roce_np/enable"), enabledPriorities(p.netDir+"/ecn/roce_rp/enable")
	if notifying != nil {
		values.Text(state(p.name, "ecn"), joinNumbers(notifying))
	}
	if reacting != nil {
		on := len(reacting) > 0
		priority, err := strconv.Atoi(dataPriority)
		if err == nil {
			on = slices.Contains(reacting, priority)
		} else if len(d.pfc) == 1 { // the one lossless priority is RoCE's
			on = slices.Contains(reacting, d.pfc[0])
		}
		// The files stay on while another algorithm is chosen, whether or not that is running.
		if !on || p.runsDCQCN() {
			values.Text(state(p.name, "congestion-control"), choose(on, "on", "off"))
		}
	}
}

// defaultDSCP reads "Global tclass=106". Without it each application chooses.
func (p *port) defaultDSCP() string {
	if p.rdmaDir == "" {
		return ""
	}
	line, _, _ := strings.Cut(readText(p.rdmaDir, "../../tc/1/traffic_class"), "\n")
	tos, err := strconv.ParseUint(strings.TrimPrefix(line, "Global tclass="), 10, 8)
	return choose(err == nil, strconv.Itoa(int(tos>>2)), "")
}

// enabledPriorities returns nil if the folder cannot be read.
func enabledPriorities(dir string) []int {
	enabled := []int{}
	for priority := range priorities {
		switch readText(dir, strconv.Itoa(priority)) {
		case "":
			return nil
		case "1":
			enabled = append(enabled, priority)
		}
	}
	return enabled
}
