package scrape

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// fourPlanes calls line for each of the twelve ports of a device whose planes each have a vport, a VF and an uplink.
func fourPlanes(line func(port, plane int, role string) string) string {
	var text strings.Builder
	for i := range 12 {
		text.WriteString(line(i+1, i/3, []string{"own", "vf", "uplink"}[i%3]))
	}
	return text.String()
}

func throughRDMAExporter(port, plane int, role string) string {
	labels := fmt.Sprintf(`device="roce_r0",port="%d"`, port)
	state, netdev, retransmits := "ACTIVE", fmt.Sprint("eth_r0_p", plane), 0
	text := fmt.Sprintf("rdma_port_xmit_data_total{%s} 10\n", labels)
	switch role {
	case "own":
		state, netdev = "DOWN", ""
	case "vf":
		netdev, retransmits = fmt.Sprint("rep", plane), 4242+plane
	case "uplink":
		text += fmt.Sprintf("rdma_phy_rx_crc_errors_total{%s,netdev=%q} %d\n", labels, netdev, plane)
	}
	return text + fmt.Sprintf("rdma_port_info{%s,netdev=%q,state=%q,link_layer=\"Ethernet\"} 1\n", labels, netdev, state) +
		fmt.Sprintf("rdma_vport_roce_adp_retrans_total{%s} %d\n", labels, retransmits)
}

func throughNodeExporter(port, plane int, role string) string {
	state, text := activeState, ""
	if role == "own" {
		state = 1
		netdev := fmt.Sprintf(`device="eth_r0_p%d"`, plane)
		text = fmt.Sprintf("node_ethtool_info{%s,bus_info=\"0000:13:00.%d\"} 1\nnode_ethtool_received_bytes_phy{%[1]s} 7\n"+
			"node_ethtool_received_vport_rdma_unicast_bytes{%[1]s} 1\nnode_network_carrier{%[1]s} 1\n", netdev, plane)
	}
	return text + fmt.Sprintf("node_infiniband_state_id{device=\"roce_r0\",port=\"%d\"} %d\n", port, state) +
		fmt.Sprintf("node_infiniband_port_data_received_bytes_total{device=\"roce_r0\",port=\"%d\"} 40\n", port)
}

func TestWhatAnExporterLeavesUnknown(t *testing.T) {
	const planes = "eth_r0_p0 eth_r0_p1 eth_r0_p2 eth_r0_p3"
	for name, c := range map[string]struct {
		text, ports, shared, problem string
		rows                         []string
	}{
		"switchdev through rdma_exporter": {
			text: fourPlanes(throughRDMAExporter), ports: planes, shared: planes, problem: "run railscope-agent",
			rows: []string{"eth_r0_p0 rdma.retransmits vport2=4242", "eth_r0_p0 rdma.retransmits vport11=4245", "eth_r0_p0 rdma.retransmits vport3=",
				"eth_r0_p0 rdma.tx_bytes=", "eth_r0_p0 port.up=1", "eth_r0_p3 port.fcs_errors=3"},
		},
		"a VF that is not hidden counts once": {
			text: throughRDMAExporter(1, 0, "own") + throughRDMAExporter(2, 0, "vf") + throughRDMAExporter(3, 0, "uplink") +
				`rdma_port_info{device="vf",port="1",is_vf="true",pf_device="roce_r0",pci_addr="0000:13:00.4"} 1` + "\n" +
				`rdma_roce_adp_retrans_total{device="vf",port="1"} 4242`,
			ports: "eth_r0_p0", problem: "switchdev",
			rows: []string{"eth_r0_p0 rdma.retransmits 0000:13:00.4=4242", "eth_r0_p0 rdma.retransmits vport2="},
		},
		"switchdev through node_exporter": {
			text:  fourPlanes(throughNodeExporter) + `node_infiniband_info{device="roce_r0",hca_type="MT4131"} 1`,
			ports: planes, shared: planes, problem: "run railscope-agent",
			rows: []string{"eth_r0_p0 port.up=1", "eth_r0_p2 port.rx_bytes=7", "eth_r0_p0 rdma.rx_bytes=", "eth_r0_p1 rdma.rx_bytes="},
		},
		"a virtual machine": {
			text: `node_infiniband_info{device="roce_r0",hca_type="MT4126"} 1
node_infiniband_np_cnp_packets_sent_total{device="roce_r0",port="1"} 0
node_infiniband_rp_cnp_packets_handled_total{device="roce_r0",port="1"} 8
node_ethtool_received_bytes_phy{device="eth_r0"} 0
node_ethtool_received_prio3_pause{device="eth_r0"} 0`,
			ports: "eth_r0", problem: "virtual machine",
			rows: []string{"eth_r0 port.rx_bytes=", "eth_r0 queue.pause_rx_frames 3=", "eth_r0 rdma.cnp_sent=", "eth_r0 rdma.cnp_handled=8"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inspector := newInspector()
			err := Read("metrics", []byte(c.text), inspector)
			if err != nil {
				t.Fatal(err)
			}
			await(t, inspector, c.problem, c.rows...)
			var ports, shared []string
			for _, v := range inspector.Result().Values {
				ports = append(ports, v.Port)
			}
			for _, f := range inspector.Result().Facts {
				if f.Name == "nic.shared_rdma" {
					shared = append(shared, f.Port)
				}
			}
			for want, got := range map[*string][]string{&c.ports: ports, &c.shared: shared} {
				slices.Sort(got)
				if strings.Join(slices.Compact(got), " ") != *want {
					t.Errorf("got %q, want %q", got, *want)
				}
			}
		})
	}
}
