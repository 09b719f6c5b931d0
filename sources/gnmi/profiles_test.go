package gnmi

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/internal/dev/testenv"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// expect checks an inspection for lines of "port index counter value" or "port fact item value".
func expect(t *testing.T, got normalize.Inspection, profileName string, wanted []string) (lines []string) {
	t.Helper()
	for _, v := range got.Values {
		lines = append(lines, fmt.Sprint(v.Port, " ", v.Index, " ", v.Counter, " ", v.Text))
	}
	for _, f := range got.Facts {
		lines = append(lines, fmt.Sprint(f.Port, " ", f.Name, " ", f.Item, " ", f.Value))
	}
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	for _, want := range wanted {
		if !slices.Contains(lines, want) {
			t.Errorf("%q is not among %q", want, lines[:min(len(lines), 40)])
		}
	}
	if got.Profile != profileName || len(got.Problems)+len(got.Unreadable) > 0 {
		t.Errorf("profile %s, want %s; problems %q; unreadable %q", got.Profile, profileName, got.Problems, got.Unreadable)
	}
	return lines
}

func TestProfilesOnCaptures(t *testing.T) {
	for _, c := range []struct {
		file, profile string
		want          []string
	}{
		{"other-gnmi/module-prefixes-no-key.json", "openconfig", []string{`"1" port.rx_bytes 95890972327359`, `"1" port.tx_bytes 885293268981054`}},
		{"arista/gnmi-interface-counters.json", "openconfig", []string{"Ethernet35 port.rx_bytes 0"}},
		{"juniper/gnmi-qmon.json", "juniper", []string{
			"xe-0/0/0:0 0 queue.tx_packets 97812973", "xe-0/0/0:0 0 queue.tx_bytes 25084650213", "xe-0/0/0:0 0 queue.buffer_peak_bytes 416"}},
		{"juniper/gnmi-optics.json", "juniper", []string{
			"et-0/0/0 optic.temperature_celsius 36.66", "et-0/0/0 0 optic.rx_power_dbm -0.07", "et-0/0/0 0 optic.tx_power_dbm 2.32",
			"et-0/0/0 module.low_alarm rx_power_dbm -13"}},
		{"sonic/db-port-counters.json", "sonic", []string{
			"oid:0x1000000000002 port.tx_bytes 724180131467", "oid:0x1000000000002 port.link_pause_tx_frames 11314978553",
			"oid:0x1000000000002 port.rx_packets 149903"}},
		{"sonic/db-port-name-map.json", "sonic", []string{"Ethernet40 link.alias oid oid:0x100000000000c"}},
		{"sonic/db-port-rates.json", "sonic", []string{"oid:0x1000000000016 port.pre_fec_ber 0"}},
		{"sonic/db-port-table.json", "sonic", []string{
			"Ethernet40 link.alias etp10", "Ethernet40 port.up 1", "Ethernet40 port.speed_bps 100000000000", "Ethernet0 link.mtu 9100"}},
		{"sonic/reply-ports-wildcard.json", "sonic", []string{"Ethernet68/1 7 queue.pause_rx_frames 2", "Ethernet1/1 7 queue.pause_rx_frames 1"}},
		{"sonic/reply-queues.json", "sonic", []string{"Ethernet68/1 1 queue.buffer_peak_bytes 64"}},
		{"sonic/reply-pfcwd.json", "sonic", []string{"Ethernet68 3 queue.watchdog_events 0", "Ethernet68 4 queue.watchdog_events 0"}},
		{"sonic/reply-pg-watermarks.json", "sonic", []string{"Ethernet16/1 5 queue.headroom_peak_bytes 0"}},
		{"sonic/reply-queue-name-map.json", "sonic", []string{"Ethernet68 link.alias queue 3 oid:0x1500000000091e"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			inspector := normalize.NewInspector(profile.Builtin())
			err := Read(c.file, testenv.Capture(t, c.file), inspector)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, inspector.Result(), c.profile, c.want)
		})
	}
}

const (
	ifTree    = "/interfaces/interface[name=swp1]"
	qosTree   = "/qos/interfaces/interface[interface-id=swp1]"
	nxosQueue = "/System/ipqos-items/queuing-items/policy-items/out-items/intf-items/If-list[name=eth1/1]/queCmap-items"
)

// These trees are written from vendors' models and manuals. Each must give exactly its lines.
var documentedTrees = []struct {
	name, profile string
	updates       []*pb.Update
	want          []string
}{
	{"Cumulus 5.13", "cumulus", []*pb.Update{
		subtree(qosTree+"/state/switch-priority[priority=3]/counters", `{"in-pause-pkts": 1, "out-pause-pkts": 2}`),
		subtree(ifTree, `{"state": {"counters": {"in-unicast-pkts": 3, "carrier-transitions": 9}},
			"ethernet": {"state": {"port-speed": "openconfig-if-ethernet:SPEED_400GB"}, "phy": {"state": {"corrected-bits": 5}}}}`),
	}, []string{"swp1 3 queue.pause_rx_frames 1", "swp1 3 queue.pause_tx_frames 2", "swp1 port.rx_packets 3", "swp1 port.link_downs 4",
		"swp1 port.speed_bps 400000000000", "swp1 port.fec_corrected_bits 5"}},
	{"Cumulus 5.16", "cumulus", []*pb.Update{
		subtree(qosTree, `{"switch-priority": [{"priority": 3, "state": {"in-pause-duration": "70000", "counters": {"in-discards": 4}}}],
			"input": {"priority-group": [{"pg-id": 4, "state": {"counters": {"in-octets": 8}}}]},
			"output": {"queues": {"queue": [{"name": "3", "state": {"no-buffer-uc-dropped-pkts": 1, "wred-dropped-pkts": 2, "max-queue-len": 999,
				"shared-buffer": {"data": {"max-occupancy-since-last-sample": 384}}}}, {"name": "12", "state": {"transmit-pkts": 1}}]}}}`),
		subtree(ifTree+"/state/counters", `{"in-pkts": 10, "in-unicast-pkts": 9, "carrier-transitions": 9, "carrier-down-transitions": 5}`),
		subtree(ifTree+"/ethernet/state", `{"negotiated-port-speed": "SPEED_200GB", "port-speed": "SPEED_400GB"}`),
		subtree(ifTree+"/phy/histograms/state/rs-num-corr-err", `[{"upper-boundary": 6, "count": 50}, {"upper-boundary": 7, "count": 2}, {"upper-boundary": 15, "count": 1}]`),
		subtree("/interfaces/interface[name=eth0]/state/counters", `{"in-octets": 1}`),
		subtree("/system/adaptive-routing/state/counters", `{"congestion-changes": 6}`),
	}, []string{"swp1 3 queue.pause_rx_seconds 0.07", "swp1 3 queue.rx_drops 4", "swp1 3 queue.rx_bytes 8", "swp1 3 queue.tx_drops 3",
		"swp1 3 queue.buffer_peak_bytes 384", "swp1 port.rx_packets 10", "swp1 port.link_downs 5", "swp1 port.speed_bps 200000000000",
		"swp1 port.fec_tail_blocks 3", "* port.reroutes 6"}},
	{"Cumulus 5.18", "cumulus", []*pb.Update{
		subtree(ifTree+"/state/counters", `{"out-hoq-drops": 1, "out-hoq-stall-drops": 2, "out-sll-drops": 4, "in-buffer-full": 5, "in-buffer-almost-full": 6}`),
		subtree(ifTree+"/phy", `{"state": {"symbol-errors": 7}, "ber": {"state": {"effective-ber": "0.000000000002"}}, "fec": {"state": {"corrected-bits": 0}},
			"link-down-information": {"state": {"reason-code-local": 23, "reason-status-local": "CABLE_WAS_UNPLUGGED", "reason-status-remote": "NO_LINK_DOWN_INDICATION"}}}`),
		subtree(qosTree, `{"packet-trimming": {"state": {"counters": {"trimmed-unicast-pkts": 9}}},
			"output": {"queues": {"queue": [{"name": "1", "state": {"trimmed-unicast-pkts": 8}}]}}}`),
		subtree("/components/component[name=transceiver1]/transceiver/physical-channels/channel[index=2]/state", `{"rx-los": true, "rx-cdr-lol": false}`),
	}, []string{"swp1 port.head_of_queue_drops 3", "swp1 port.lifetime_drops 4", "swp1 port.rx_buffer_full 5", "swp1 port.rx_buffer_almost_full 6",
		"swp1 port.symbol_errors 7", "swp1 port.post_fec_ber 0.000000000002", "swp1 port.fec_corrected_bits 0", "swp1 link.down_reason local CABLE_WAS_UNPLUGGED",
		"swp1 port.trimmed_packets 9", "swp1 1 queue.trimmed_packets 8", "transceiver1 2 optic.rx_signal_lost 1", "transceiver1 2 optic.rx_lock_lost 0"}},
	{"What Just Happened", "cumulus", []*pb.Update{
		subtree("/wjh/channels/channel[name=buffer]/aggregate-events", `{"event": [
			{"event-id": "1", "state": {"reason-name": "Tail drop", "count": "30", "ingress-interface": "swp1", "egress-interface": "swp2",
				"aggregation-window-end": "1790000030000000000", "packet": {"source-port": 4791}}},
			{"event-id": "2", "state": {"reason-name": "Tail drop", "count": "4", "ingress-interface": "swp3", "egress-interface": "swp2",
				"aggregation-window-end": "1790000030000000000"}}]}`),
	}, []string{"swp2 drop.reason Tail drop Tail drop", "swp2 drop.count Tail drop 34", "swp2 drop.time Tail drop 1790000030"}},
	{"neighbours and modules", "openconfig", []*pb.Update{
		subtree("/lldp/interfaces/interface[name=swp1]/neighbors", `{"neighbor": [{"id": "1", "state": {"system-name": "gpu01", "port-id-type": "MAC_ADDRESS"}}]}`),
		subtree("/network-instances/network-instance[name=a]/protocols/protocol[name=BGP]/bgp/neighbors/neighbor[neighbor-address=swp1]/state", `{"session-state": "ESTABLISHED"}`),
		subtree("/components/component[name=cpu]/state/temperature", `{"instant": "70.0"}`),
		subtree("/components/component[name=transceiver1]", `{"state": {"temperature": {"instant": "41.5"}}, "transceiver": {"state": {"serial-no": "007"},
			"physical-channels": {"channel": [{"index": 1, "state": {"input-power": {"instant": "Q3oAAA=="}}}]},
			"thresholds": {"threshold": [{"severity": "openconfig-alarm-types:CRITICAL", "state": {"input-power-lower": "-12.50"}}]}}}`),
	}, []string{"swp1 lldp.system 1 gpu01", "swp1 lldp.port_type 1 mac", "routing.bgp_state swp1 established", "transceiver1 optic.temperature_celsius 41.5",
		"transceiver1 module.serial 007", "transceiver1 1 optic.rx_power_dbm 250", "transceiver1 module.low_alarm rx_power_dbm -12.5"}},
	{"SONiC", "sonic", []*pb.Update{
		subtree("/COUNTERS/Ethernet*", `{"etp1": {"SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US": "500", "SAI_PORT_STAT_PFC_3_RX_PKTS_last": "9"}}`),
		subtree("/COUNTERS/Ethernet*/Queues", `{"etp1:3": {"SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": "7"}, "etp1:11": {"SAI_QUEUE_STAT_BYTES": "1"}}`),
		subtree("/TRANSCEIVER_DOM_SENSOR", `{"Ethernet0": {"rx2power": "-inf", "temperature": "N/A"}}`),
		subtree("/NEIGH_STATE_TABLE", `{"fc00::2": {"state": "Idle"}}`),
	}, []string{"etp1 3 queue.pause_rx_seconds 0.0005", "etp1 3 queue.ecn_marked 7", "Ethernet0 2 optic.rx_power_dbm -40", "routing.bgp_state fc00::2 idle"}},
	{"SONiC's storms, trimming, link quality and buffers", "sonic", []*pb.Update{
		subtree("/COUNTERS/Ethernet*", `{"etp1": {"SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION": "500",
			"SAI_PORT_STAT_TRIM_PACKETS": "9", "SAI_PORT_STAT_TX_TRIM_PACKETS": "7", "SAI_PORT_STAT_DROPPED_TRIM_PACKETS": "2"}}`),
		subtree("/COUNTERS/Ethernet*/Queues", `{"etp1:3": {"PFC_WD_STATUS": "stormed", "PFC_WD_QUEUE_STATS_DEADLOCK_RESTORED": "4",
			"PFC_WD_QUEUE_STATS_TX_DROPPED_PACKETS": "10", "PFC_WD_QUEUE_STATS_RX_DROPPED_PACKETS": "1", "PFC_WD_QUEUE_STATS_TX_DROPPED_PACKETS_LAST": "100",
			"SAI_QUEUE_STAT_TRIM_PACKETS": "6", "SAI_QUEUE_STAT_DROPPED_TRIM_PACKETS": "5"}}`),
		subtree("/RATES/Ethernet*", `{"etp1": {"FEC_POST_BER": "0.001", "FEC_PRE_BER_MAX": "0.002", "FEC_MAX_T": "5", "FEC_FLR": "0.003", "FEC_FLR_PREDICTED": "0.004"},
			"etp2": {"FEC_MAX_T": "-1"}}`),
		subtree("/RATES/Ethernet*/FEC_PRE_BER", `{"etp2": {"FEC_PRE_BER": "0.005"}}`),
		subtree("/BUFFER_PG_TABLE", `{"Ethernet0:3-4": {"profile": "pg_lossless_400000_40m_profile"}}`),
		subtree("/BUFFER_PROFILE_TABLE", `{"pg_lossless_400000_40m_profile": {"xoff": "145408"}}`),
	}, []string{"etp1 3 queue.pause_rx_seconds 0.0005", "etp1 port.trimmed_packets 9", "etp1 port.trimmed_drops 2",
		"etp1 3 queue.watchdog_active 1", "etp1 3 queue.watchdog_recoveries 4", "etp1 3 queue.watchdog_drops 11",
		"etp1 3 queue.trimmed_packets 6", "etp1 3 queue.trimmed_drops 5",
		"etp1 port.post_fec_ber 0.001", "etp1 port.pre_fec_ber_peak 0.002", "etp1 port.fec_most_symbols 5", "etp1 port.frame_loss_ratio 0.003",
		"etp1 port.predicted_frame_loss_ratio 0.004", "etp2 port.pre_fec_ber 0.005",
		"Ethernet0 qos.buffer_profile 3-4 pg_lossless_400000_40m_profile", "qos.headroom_bytes pg_lossless_400000_40m_profile 145408"}},
	{"Arista 4.36", "arista", []*pb.Update{
		subtree("/interfaces/interface[name=Ethernet1/1]", `{"state": {"counters": {"last-update": "1790000000500000000"}}, "ethernet": {
			"state": {"enable-flow-control": true},
			"phys": {"phy": [{"index": 0, "state": {}, "ingress": {"fec": {"state": {"pre-fec-ber": "PpDG96C17Y0="}}}}]},
			"pfc": {"priorities": {"priority": [{"index": 3, "state": {"pfc-on-total-rx-time": "2500000000", "pfc-on-max-rx-time": "1000000",
				"rx-transitions": "6", "dropped-pkts": "7", "all-buffers-octets-max-last-poll": "8"}}]},
				"watchdog": {"tx-queues": {"tx-queue": [{"index": 3, "queue-type": "UNICAST", "state": {"recovery-count": 2}}]}}}}}`),
		subtree("/qos/interfaces/interface[interface-id=Ethernet1/1]/output/queues/queue[name=Ethernet1/1-3]",
			`{"state": {"transmit-octets": "1", "ecn-marked-pkts": "2", "dropped-pkts": "3"}, "latency": {"state": {"max-latency": 4000}}}`),
		subtree("/qos/interfaces/interface[interface-id=Ethernet1/1]/output/queues/queue[name=AF-1]/state", `{"transmit-octets": "9"}`),
		subtree("/arista/pfc/profiles/profile[name=lossless]/bytes/state", `{"headroom": "150000", "pause-max": "900000"}`),
		subtree("/components/component[name=DomTemperatureSensor49]/state/temperature", `{"instant": "30.5"}`),
	}, []string{"Ethernet1/1 link.read_time 1790000000.5", "Ethernet1/1 link.pause on", "Ethernet1/1 port.pre_fec_ber 0.00000025",
		"Ethernet1/1 3 queue.pause_rx_seconds 2.5", "Ethernet1/1 3 queue.pause_rx_longest_seconds 0.001", "Ethernet1/1 3 queue.pause_rx_transitions 6",
		"Ethernet1/1 3 queue.rx_drops 7", "Ethernet1/1 3 queue.rx_buffer_peak_bytes 8", "Ethernet1/1 3 queue.watchdog_recoveries 2",
		"Ethernet1/1 3 queue.tx_bytes 1", "Ethernet1/1 3 queue.ecn_marked 2", "Ethernet1/1 3 queue.tx_drops 3", "Ethernet1/1 3 queue.latency_peak_seconds 0.000004",
		"qos.headroom_bytes lossless 150000", "qos.xoff_bytes lossless 900000", "Ethernet49 optic.temperature_celsius 30.5"}},
	{"SR Linux's buffers and link quality", "srlinux", []*pb.Update{
		subtree("/interface[name=ethernet-1/1]", `{"oper-down-reason": "lower-layer-down", "ethernet": {"flow-control": {"receive": true, "transmit": false},
			"forward-error-correction": {"statistics": {"host-if-fec-router": {"frame-error-count": "3"}}}}}`),
		subtree("/qos/interfaces/interface[interface-id=ethernet-1/1]/pfc/statistics", `{"total-packet-pfc-discards": "4"}`),
		subtree("/qos/interfaces/interface[interface-id=ethernet-1/1]/pfc/pfc-queue[pfc-queue-name=pfc-3]",
			`{"peak-pfc-buffer-used": 5, "pfc-on-threshold-bytes": 6, "pfc-maximum-pfc-reserved-share": 7}`),
	}, []string{"ethernet-1/1 link.down_reason local lower-layer-down", "ethernet-1/1 link.pause rx on", "ethernet-1/1 link.pause tx off",
		"ethernet-1/1 port.fec_uncorrectable_blocks 3", "ethernet-1/1 3 queue.rx_drops 4", "ethernet-1/1 3 queue.rx_buffer_peak_bytes 5",
		"ethernet-1/1 qos.xoff_bytes pfc-3 6", "ethernet-1/1 qos.headroom_bytes pfc-3 7"}},
	{"Arista", "arista", []*pb.Update{
		subtree("/interfaces/interface[name=Ethernet1/1]/ethernet/pfc", `{"priorities": {"priority": [{"index": 3, "state": {"in-frames": "4"}}]},
			"watchdog": {"tx-queues": {"tx-queue": [{"index": 3, "queue-type": "UNICAST", "state": {"stuck-count": 2}},
				{"index": 3, "queue-type": "MULTICAST", "state": {"stuck-count": 9}}]}}}`),
		subtree("/qos/interfaces/interface[interface-id=Ethernet1/1]/output/queues/queue[name=3]/state", `{"dropped-pkts": 5, "wred-dropped-pkts": 5}`),
	}, []string{"Ethernet1/1 3 queue.pause_rx_frames 4", "Ethernet1/1 3 queue.watchdog_events 2", "Ethernet1/1 3 queue.tx_drops 5"}},
	{"Juniper", "juniper", []*pb.Update{
		count("/interfaces/interface[name=et-0/0/1]/ethernet/state/counters/jnx-pfc-statistics[priority=3]/out-mac-pause-frames", 4),
	}, []string{"et-0/0/1 3 queue.pause_tx_frames 4"}},
	{"NX-OS", "nxos", []*pb.Update{
		subtree(nxosQueue, `{"QueuingStats-list": [{"pfcRxPpp": "4", "cmapName": "c-out-8q-q3"}, {"cmapName": "c-out-8q-q-default", "txBytes": "8"}]}`),
	}, []string{"eth1/1 3 queue.pause_rx_frames 4", "eth1/1 0 queue.tx_bytes 8"}},
	{"SR Linux", "srlinux", []*pb.Update{
		subtree("/srl_nokia-interfaces:interface[name=ethernet-1/1]", `{"oper-state": "up", "statistics": {"in-octets": "5"}, "ethernet": {"port-speed": "400G"}}`),
		subtree("/qos/interfaces/interface[interface-id=ethernet-1/1]/pfc/statistics", `{"pfc-priority": [{"index": 3, "pfc-pause-frames-generated": "2"}]}`),
	}, []string{"ethernet-1/1 port.up 1", "ethernet-1/1 port.rx_bytes 5", "ethernet-1/1 port.speed_bps 400000000000", "ethernet-1/1 3 queue.pause_tx_frames 2"}},
}

func TestProfilesOnDocumentedTrees(t *testing.T) {
	for _, c := range documentedTrees {
		t.Run(c.name, func(t *testing.T) {
			inspector := normalize.NewInspector(profile.Builtin())
			_, err := newDecoder(inspector, new(sync.Mutex)).decode(encoded(carrying(c.updates...)))
			if err != nil {
				t.Fatal(err)
			}
			if lines := expect(t, inspector.Result(), c.profile, c.want); len(lines) != len(c.want) {
				t.Errorf("got more than is wanted: %q", lines)
			}
		})
	}
}

func TestASONiCDumpWithItsNameMapsNamesPorts(t *testing.T) {
	inspector := normalize.NewInspector(profile.Builtin())
	err := Read("dump.json", []byte(`{
		"COUNTERS:oid:0x1": {"type": "hash", "value": {"SAI_PORT_STAT_IF_IN_OCTETS": "5"}},
		"COUNTERS:oid:0x2": {"SAI_QUEUE_STAT_BYTES": "6"},
		"COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"},
		"COUNTERS_QUEUE_NAME_MAP": {"Ethernet0:3": "oid:0x2"}}`), inspector)
	if err != nil {
		t.Fatal(err)
	}
	err = Read("Ethernet8.json", []byte(`{"SAI_PORT_STAT_IF_IN_OCTETS": "7"}`), inspector)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, inspector.Result(), "sonic", []string{"Ethernet0 port.rx_bytes 5", "Ethernet0 3 queue.tx_bytes 6", "Ethernet8 port.rx_bytes 7"})
}

func TestModelsChooseTheProfile(t *testing.T) {
	for model, want := range map[string]string{
		"openconfig-qos": "openconfig", "nvidia-qos-augments": "cumulus", "sonic-db": "sonic", "arista-intf-augments": "arista",
		"Juniper Networks, Inc.": "juniper", "Cisco-NX-OS-device": "nxos", "srl_nokia-interfaces": "srlinux",
	} {
		plan := normalize.NewInspector(profile.Builtin()).Plan([]string{"openconfig-interfaces", model})
		if plan.Profile != want {
			t.Errorf("%s chose %s, want %s", model, plan.Profile, want)
		}
		for i, a := range plan.Subscriptions {
			for j, b := range plan.Subscriptions {
				// SONiC's paths are not subtrees: a port's counters do not hold its queues.
				if i != j && a.Target == "" && strings.HasPrefix(nameOf(b)+"/", nameOf(a)+"/") {
					t.Errorf("%s subscribes twice to %s", want, nameOf(b))
				}
			}
		}
	}
}

func TestSONiCsCountersArePolled(t *testing.T) {
	for _, s := range normalize.NewInspector(profile.Builtin()).Plan([]string{"sonic-db"}).Subscriptions {
		if s.Poll != (s.Target == "COUNTERS_DB") {
			t.Errorf("%s of %s: poll is %t", s.Path, s.Target, s.Poll)
		}
	}
}

func TestCumulus513IsSampledSlowly(t *testing.T) {
	cumulus, err := profile.Builtin().Named("cumulus")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]time.Duration{
		"/state/switch-priority[priority=3]/counters/in-pause-pkts": 10 * time.Second,
		"/switch-priority[priority=3]/state/counters/in-pause-pkts": time.Second,
	} {
		if got := cumulus.Interval(time.Millisecond, cumulus.ReleaseOf(mustParse(qosTree+path))); got != want {
			t.Errorf("%s: sampled every %s, want %s", path, got, want)
		}
	}
}
