package audit_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/store"
)

// A site shows mistakes. want lists all its findings as "kind severity device:port", each with words that it must hold after a bar.
type site struct {
	name    string
	arrange func(*pod)
	want    []string
}

func swapRails(p *pod) {
	p.cable("gpu02:eth0", "leaf02:swp2")
	p.cable("gpu02:eth1", "leaf01:swp2")
}

func planOf(name string, change func(*fabric.Cable)) func([]fabric.Cable) []fabric.Cable {
	return func(plan []fabric.Cable) []fabric.Cable {
		change(&plan[slices.IndexFunc(plan, func(c fabric.Cable) bool { return c.A == port(name) || c.B == port(name) })])
		return slices.DeleteFunc(plan, func(c fabric.Cable) bool { return c.A.IsZero() })
	}
}

func twoPlanes(p *pod) {
	p.scenario.Shape.Planes, p.nvue = 2, nil
	for _, host := range []string{"gpu01", "gpu02", "gpu03", "gpu04"} {
		p.agentSays[host] = map[string]string{}
		for nic := range 6 {
			p.agentSays[host][fmt.Sprintf("/nics/nic[name=eth%d]/state/plane", nic)] = strconv.Itoa(nic % 2)
		}
	}
}

// spectrumBuffers has the pause threshold that NVIDIA's manual prints, which is far below the ECN minimum.
func spectrumBuffers(p *pod, pool string) {
	p.nvue["leaf01"]["/interface/swp2/qos/pfc/xoff-threshold"] = "18.94 KB"
	p.nvue["leaf01"]["/interface/swp2/qos/roce/status/lossless-pool-size"] = pool
}

// trims puts a switch in lossy-multi-tc mode, with the DSCP map of NVIDIA's manual.
func trims(p *pod, name string) {
	maps.Copy(p.nvue[name], map[string]string{
		"/qos/roce/mode": "lossy-multi-tc", "/qos/roce/packet-trim": "enabled", "/qos/roce/pfc/pfc-priority": "-",
		"/qos/roce/prio-map/1/dscp": "1,2", "/qos/roce/prio-map/3/dscp": "5,6", "/qos/roce/prio-map/4/dscp": "11-40",
		"/qos/roce/prio-map/5/dscp": "41-50", "/qos/roce/prio-map/6/dscp": "-",
	})
}

const (
	ecnMin    = "/qos/roce/congestion-control/min-threshold"
	vf        = "/nics/nic[name=eth0]/vfs/vf[pci-address=0000:18:00.%d]/state/hidden"
	podOfVF   = "/nics/nic[name=eth0]/pods/pod[pci-address=0000:18:00.%d]/name"
	nextMonth = "2026-12-01"
)

var liveSites = []site{
	{"healthy", func(*pod) {}, nil},
	{"healthy without a plan", (*pod).noPlan, nil},
	{"healthy with two planes", twoPlanes, nil},
	{"no LLDP is unknown", func(p *pod) { p.set("", ".*", "neighbor[id") }, nil},
	{"no LLDP on one link and no plan", func(p *pod) {
		p.noPlan()
		p.set("", "leaf01", "=swp5]", "neighbor[id")
		p.set("", "spine01", "=swp1]", "neighbor[id")
	}, nil},
	{"no agents", func(p *pod) { p.scenario.Noise.NoAgents = 1 }, nil},
	{"management ports are no part of the fabric", func(p *pod) {
		for path, value := range map[string]string{"link/mtu": "1500", "link/oper-status": "up", "lldp/neighbor/oob/chassis/system-name": "oob", "lldp/neighbor/oob/port/name": "swp9"} {
			p.nvue["leaf01"]["/interface/eth0/"+path] = value
		}
	}, nil},

	{"two cables of a server swapped", swapRails, []string{"miscabled critical gpu02:eth0|swap these two: the cables in gpu02:eth0 and gpu02:eth1"}},
	{"two uplinks swapped", func(p *pod) {
		p.cable("leaf01:swp5", "spine01:swp3")
		p.cable("leaf02:swp5", "spine01:swp1")
	}, []string{"miscabled critical spine01:swp1|swap these two: the cables in spine01:swp1 and spine01:swp3"}},
	{"a cable in the wrong port", func(p *pod) {
		p.replan = planOf("leaf01:swp1", func(c *fabric.Cable) { c.A.Port = "swp30" })
	}, []string{"miscabled critical gpu01:eth0|from leaf01:swp1 to leaf01:swp30"}},
	{"three cables rotated", func(p *pod) {
		p.cable("gpu01:eth0", "leaf01:swp2")
		p.cable("gpu02:eth0", "leaf01:swp3")
		p.cable("gpu03:eth0", "leaf01:swp1")
	}, []string{"miscabled critical leaf01:swp1", "miscabled critical leaf01:swp2", "miscabled critical leaf01:swp3"}},
	{"a planned link is down", func(p *pod) { p.unplug("leaf01:swp5", "spine01:swp1") }, []string{"missing_link critical leaf01:swp5|spine01:swp1"}},
	{"a link that the plan lacks", func(p *pod) { p.replan = planOf("leaf02:swp6", func(c *fabric.Cable) { *c = fabric.Cable{} }) },
		[]string{"unplanned_link warning leaf02:swp6"}},
	{"rails swapped without a plan", func(p *pod) { p.noPlan(); swapRails(p) }, []string{"wrong_rail critical gpu02:eth0|swap these two"}},
	{"a NIC beside another GPU", func(p *pod) { p.set("2", "gpu03", "=eth0]", "/gpu") }, []string{"wrong_rail critical gpu03:eth0|rail 2"}},
	{"planes swapped without a plan", func(p *pod) {
		twoPlanes(p)
		p.noPlan()
		p.cable("gpu02:eth0", "leaf04:swp2")
		p.cable("gpu02:eth1", "leaf01:swp2")
	}, []string{"wrong_plane critical gpu02:eth0|swap these two"}},
	{"an uplink missing without a plan", func(p *pod) { p.noPlan(); p.unplug("leaf01:swp5", "spine01:swp1") }, []string{"asymmetry warning leaf01:|3 uplinks"}},
	{"a server lacks a rail", func(p *pod) { p.noPlan(); p.unplug("leaf01:swp2", "gpu02:eth0") }, []string{"asymmetry warning gpu02:|2 links"}},

	{"all differ from the intent", func(p *pod) {
		p.config = "intent: [{role: spine, settings: {system.release: 5.10, routing.adaptive: true}}]"
	},
		[]string{"intent_mismatch warning spine01:|system.release 5.10,", "intent_mismatch warning spine02:"}},
	{"an intent in other words", func(p *pod) {
		p.config = `intent: [{devices: ["LEAF[01-02].example.com"], settings: {qos.ecn: [3, 0], qos.trust: "DSCP, pcp", link.speed: 400G, qos.priority_dscp/3: 24-31}}]`
	}, nil},
	{"a declared difference", func(p *pod) {
		p.set("5.15.1", "leaf02", "software-version")
		p.config = "intent: [{settings: {system.release: 5.16.0}, role: leaf}, {devices: leaf02, settings: {system.release: 5.15.1}}]"
	}, nil},
	{"one leaf marks late", func(p *pod) { p.nvue["leaf02"][ecnMin] = "600000" }, []string{"setting_outlier warning leaf02:|600000"}},
	{"rounding is no drift", func(p *pod) {
		p.nvue["leaf02"][ecnMin] = "159744"
		p.config = "intent: [{role: spine, settings: {qos.ecn_min_bytes: 159744}}]"
	}, nil},
	{"an absent setting is unknown", func(p *pod) { delete(p.nvue, "leaf02"); p.config = "intent: [{settings: {qos.mode: lossless}}]" }, nil},
	{"congestion control off", func(p *pod) { p.set("off", "gpu04", "=eth1]", "congestion-control") }, []string{"setting_outlier warning gpu04:eth1"}},
	{"old firmware", func(p *pod) { p.set("28.39.1002", "gpu03", "/firmware"); p.set("5.15.1", "leaf02", "software-version") },
		[]string{"firmware_outlier warning gpu03:|28.39.1002", "firmware_outlier warning leaf02:|5.15.1"}},
	{"another family of NIC", func(p *pod) { p.set("32.43.1014", "gpu03", "/firmware") }, nil},
	{"a DSCP of a lossy queue", func(p *pod) { p.set("10", "gpu01", "=eth2]", "roce-dscp") }, []string{"qos_mismatch critical gpu01:eth2|priority 1, with DSCP 10"}},
	{"a NIC's default class", func(p *pod) { p.scenario.Faults = faults(fabric.WrongQueue, "gpu01:eth2") }, []string{"qos_mismatch critical gpu01:eth2|priority 0"}},
	{"a leaf trusts only PCP", func(p *pod) { p.nvue["leaf03"]["/qos/roce/trust/trust-mode"] = "pcp" }, []string{"qos_mismatch critical leaf03:|qos.trust pcp"}},
	{"PFC off on a NIC", func(p *pod) { p.set("none", "gpu02", "=eth1]", "/pfc") }, []string{"pfc_mismatch critical gpu02:eth1"}},
	{"PFC off on a leaf", func(p *pod) { p.nvue["leaf01"]["/qos/roce/pfc/pfc-priority"] = "none" }, []string{"pfc_mismatch critical leaf01:"}},
	{"a small MTU on a spine", func(p *pod) { p.set("1500", "spine02", "=swp1]", "/mtu") }, []string{"mtu_mismatch critical spine02:swp1|1500"}},
	{"a small MTU on a NIC", func(p *pod) { p.set("1500", "gpu02", "=eth1]", "/mtu") }, []string{"mtu_mismatch critical gpu02:eth1|1500"}},
	{"hosts below their switches' MTU", func(p *pod) { p.set("9000", "gpu..", "/mtu") }, nil},
	{"FEC off at one end", func(p *pod) { p.nvue["leaf01"]["/interface/swp1/link/fec"] = "none" }, []string{"fec_mismatch critical leaf01:swp1"}},
	{"speeds differ", func(p *pod) { p.set("200000", "gpu02", "=eth1]", "speed-mbps") }, []string{"speed_mismatch critical gpu02:eth1|200G"}},
	{"a link came up slow", func(p *pod) {
		p.set("SPEED_200GB", "leaf01", "=swp5]", "port-speed")
		p.set("SPEED_200GB", "spine01", "=swp1]", "port-speed")
	}, []string{"speed_mismatch warning leaf01:swp5|200G"}},
	{"Spectrum's own thresholds", func(p *pod) { spectrumBuffers(p, "15.16 MB") }, nil},
	{"a threshold within headroom is no pause threshold", func(p *pod) { spectrumBuffers(p, "n/a") }, nil},
	{"marks only after pauses", func(p *pod) { spectrumBuffers(p, "100 KB") }, []string{"ecn_above_pause critical leaf01:swp2|121795 bytes"}},
	{"the largest of Arista's profiles", func(p *pod) {
		const path = "/arista/pfc/profiles/profile[name=%s]/bytes/state/pause-max"
		p.gnmiSays = map[string]map[string]string{
			"leaf01": {fmt.Sprintf(path, "a"): "100000", fmt.Sprintf(path, "b"): "900000"},
			"leaf02": {fmt.Sprintf(path, "a"): "100000", fmt.Sprintf(path, "b"): "110000"},
		}
	}, []string{"ecn_above_pause critical leaf02:|110000 bytes"}},
	{"marks after a declared pause threshold", func(p *pod) { p.config = "intent: [{devices: leaf01, settings: {qos.xoff_bytes: 120000}}]" },
		[]string{"ecn_above_pause critical leaf01:"}},
	{"a cable longer than headroom is sized for", func(p *pod) { p.replan = planOf("leaf01:swp5", func(c *fabric.Cable) { c.Metres = 300 }) },
		[]string{"headroom_short critical leaf01:swp5|300 m", "headroom_short critical spine01:swp1"}},
	// 9,216 + 50,505 on the wire + 57,920 of response + 819 + 4,200.
	{"too few bytes of headroom", func(p *pod) {
		for port, size := range map[string]string{"swp1": "64000", "swp2": "120000", "swp3": "125000", "swp4": "40000"} {
			p.nvue["leaf01"]["/interface/"+port+"/qos/pfc/port-buffer"] = size
		}
		p.nvue["leaf01"]["/interface/swp4/qos/buffer/shared-headroom-pool/max-pool-loan"] = "90000"
	}, []string{"headroom_short critical leaf01:swp1|122660 bytes", "headroom_short warning leaf01:swp2|slow to stop"}},
	{"a port with SONiC's profile for a slower link", func(p *pod) {
		p.gnmiSays = map[string]map[string]string{"leaf01": {
			"/BUFFER_PROFILE_TABLE/slow/xoff": "30000", "/BUFFER_PROFILE_TABLE/fast/xoff": "300000",
			"/BUFFER_PG_TABLE/swp1:3-4/profile": "fast", "/BUFFER_PG_TABLE/swp2:3-4/profile": "slow", "/BUFFER_PG_TABLE/swp2:0/profile": "lossy",
		}}
	}, []string{"headroom_short critical leaf01:swp2|30000 bytes"}},
	{"link-level pause is set", func(p *pod) {
		p.nvue["leaf01"]["/interface/swp2/qos/link-pause/rx"], p.nvue["leaf01"]["/interface/swp2/qos/link-pause/tx"] = "disable", "enable"
		p.nvue["leaf01"]["/interface/swp3/qos/link-pause/rx"] = "disable"
	}, []string{"link_pause warning leaf01:swp2|link-level pause is on"}},
	{"link-level pause is declared", func(p *pod) {
		p.nvue["leaf01"]["/interface/swp2/qos/link-pause/tx"] = "enable"
		p.config = "intent: [{devices: leaf01, settings: {link.pause: on}}]"
	}, nil},
	{"a fabric that trims", func(p *pod) {
		for name := range p.nvue {
			trims(p, name)
		}
		p.replan = planOf("leaf01:swp5", func(c *fabric.Cable) { c.Metres = 300 })
	}, nil},
	{"one leaf trims under lossless spines", func(p *pod) {
		p.nvue["leaf01"]["/qos/roce/packet-trim"], p.nvue["leaf01"]["/qos/roce/pfc/pfc-priority"] = "enabled", "-"
	}, []string{"pfc_mismatch critical leaf01:"}},
	{"half of the PCIe lanes", func(p *pod) { p.set("8", "gpu04", "=eth0]", "/pcie-width") }, []string{"pcie_degraded critical gpu04:eth0|x8"}},
	{"older slots, declared", func(p *pod) {
		p.set("16", "gpu..", "/pcie-speed")
		p.config = "intent: [{role: host, settings: {pcie.speed: 16}}]"
	}, nil},
	{"not saved", func(p *pod) { p.nvue["spine01"]["/config/unsaved"] = "true" }, []string{"unsaved_config warning spine01:"}},
	{"a VF that no pod holds", func(p *pod) {
		p.agentSays["gpu01"] = map[string]string{fmt.Sprintf(vf, 2): "on", fmt.Sprintf(podOfVF, 2): "ml/worker-0", fmt.Sprintf(vf, 3): "on", fmt.Sprintf(vf, 4): "off"}
		p.agentSays["gpu02"] = map[string]string{fmt.Sprintf(vf, 2): "on"} // its agent may not ask the kubelet
	}, []string{"leaked_vf warning gpu01:eth0|0000:18:00.3"}},

	{"light below the alarm", func(p *pod) { p.set("-8", "gpu01", "=eth1]", "lane[index=3]/rx-power") }, []string{"optic_level critical gpu01:eth1|-8.00 dBm on lane 3"}},
	{"a warm module", func(p *pod) { p.set("72", "gpu01", "=eth1]", "state/temperature") }, []string{"optic_level warning gpu01:eth1|70 °C"}},
	{"a dim lane", func(p *pod) { p.set("-4", "gpu01", "=eth1]", "lane[index=3]/rx-power") }, []string{"optic_lane warning gpu01:eth1|lane 3"}},
	{"a dark lane", func(p *pod) { p.set("-40", "gpu01", "=eth1]", "lane[index=3]/rx-power") }, []string{"optic_lane warning gpu01:eth1|lane 3"}},
	{"unused lanes", func(p *pod) {
		for _, lane := range []string{"lane[index=3]", "lane[index=4]"} {
			p.set("-40", "gpu01", "=eth1]", lane, "power")
			p.set("0", "gpu01", "=eth1]", lane, "bias")
			p.set("-40", "gpu02", "=eth1]", lane, "rx-power")
		}
	}, nil},
	{"copper", func(p *pod) { p.set("copper", "gpu01", "=eth1]", "medium"); p.set("0", "gpu01", "=eth1]", "bias") }, nil},
}

// historyFindings are those of the one site that needs hours of history.
var historyFindings = []string{
	"high_ber critical leaf01:swp1|3.0e-05", "leaked_claim warning gpu01:eth0|ml/done-0", "high_ber warning leaf01:swp2",
	"rising_ber warning gpu01:eth0|up from 1.0e-09", "fec_tail warning leaf01:swp3",
}

func expect(t *testing.T, findings []audit.Finding, want []string) {
	t.Helper()
	for i, f := range findings {
		head, words := "", ""
		if i < len(want) {
			head, words, _ = strings.Cut(want[i], "|")
		}
		if got := fmt.Sprint(f.Kind, " ", f.Severity, " ", f.PortID); got != head || !strings.Contains(f.Expected+f.Seen+f.Remedy, words) {
			t.Errorf("finding %d is %s (expected %s; seen %s; %s), want %q with %q", i, got, f.Expected, f.Seen, f.Remedy, head, words)
		}
		if f.Expected == "" || f.Seen == "" || f.Remedy == "" || f.Ports == nil {
			t.Errorf("%s at %s leaves something out", f.Kind, f.PortID)
		}
	}
	if len(findings) < len(want) {
		t.Errorf("missing: %q", want[len(findings):])
	}
}

func TestSimulatedSites(t *testing.T) {
	for _, s := range liveSites {
		t.Run(s.name, func(t *testing.T) {
			p := newPod(t)
			s.arrange(p)
			expect(t, p.check(p.live()), s.want)
		})
	}
}

func TestEveryKindHasASite(t *testing.T) {
	shown := slices.Clone(historyFindings)
	for _, s := range liveSites {
		shown = append(shown, s.want...)
	}
	for _, kind := range audit.Kinds() {
		if !slices.ContainsFunc(shown, func(want string) bool { return strings.HasPrefix(want, string(kind)+" ") }) {
			t.Errorf("no simulated site shows %s", kind)
		}
	}
}

func TestHistory(t *testing.T) { testHistory(t, store.Config{}) }

func testHistory(t *testing.T, database store.Config) {
	const length = 70 * time.Minute
	p := newPod(t)
	p.scenario.Shape.Servers, p.scenario.Shape.Rails, p.scenario.Shape.Spines, p.scenario.Shape.LinksPerSpine = 2, 1, 1, 1
	p.scenario.Jobs[0].Servers = []int{0, 1}
	p.nvue = map[string]map[string]string{"leaf01": {}}
	p.set("", "gpu..", "/lane[index")
	rises := func(at time.Duration) float64 { return map[bool]float64{false: 1e-9, true: 4e-7}[at > 61*time.Minute] }
	p.errorsAt("leaf01:swp1", func(time.Duration) float64 { return 3e-5 })
	p.errorsAt("leaf01:swp2", func(time.Duration) float64 { return 2e-6 })
	p.errorsAt("gpu01:eth0", rises)
	// The same rise, but with another module, is the start of a new trend.
	p.errorsAt("gpu02:eth0", rises)
	p.change(func(fabric.Reading) string { return fmt.Sprint("SN", p.sim.Elapsed() > 55*time.Minute) }, "gpu02", "serial")
	p.agentSays["gpu01"] = map[string]string{fmt.Sprintf(podOfVF, 2): "ml/done-0", fmt.Sprintf(podOfVF, 3): "ml/busy-0"}
	for name, end := range map[string]fabric.Time{"done": start + 20*fabric.Minute, "busy": 0} {
		p.runs = append(p.runs, fabric.Run{
			ID: name, JobID: name, Interval: fabric.Interval{Start: start, End: end}, Allocations: []fabric.Allocation{{Node: "gpu01", Pod: "ml/" + name + "-0"}},
		})
	}
	s, history := p.stored(database, length, func() {
		p.nvue["leaf01"]["/interface/swp3/link/phy-detail/rs-num-corr-err-bin8"] = fmt.Sprint(int(p.sim.Elapsed().Minutes()))
	})
	expect(t, p.check(s), historyFindings)

	loads := must(audit.BusiestLinks(t.Context(), history, s, 0))
	// The job's ring sends for six seconds in ten, and stays under its leaf.
	if len(loads) != 6 || loads[3].Mean < 0.5 || loads[0].BusiestHour > 0.7 || loads[4].Mean != 0 || loads[0].Hours < 1.1 || loads[0].Hours > 1.2 {
		t.Errorf("loads are %+v", loads)
	}
}
