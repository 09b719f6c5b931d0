package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/normalize"
)

// switchdevCard adds a ConnectX-8 whose one RDMA device serves some planes. Each function could have two VFs and
// a subfunction, and has one VF, in a pod. Plane P's VF has 4242+P retransmits. It returns the functions' folders.
func (m *machine) switchdevCard(rail, planes int) (functions []string) {
	const block = 5
	chain := fmt.Sprintf("0000:%d0:01.0/0000:%[1]d1:00.0/0000:%[1]d2:00.0/0000:%[1]d3:00.", rail)
	for plane := range planes {
		function := m.function(fmt.Sprint(chain, plane), "device=0x1023", "sriov_totalvfs=2")
		m.netdev(function, fmt.Sprintf("eth_r%d_p%d", rail, plane), "mlx5_core", fmt.Sprint("phys_port_name=p", plane))
		representor := fmt.Sprintf("rep_r%d_p%d", rail, plane)
		m.netdev(function, representor, "mlx5e_rep", fmt.Sprintf("phys_port_name=pf%dvf0", plane))
		m.setStatistics(representor, "vport_rx_bytes=1", "rx_vport_rdma_unicast_bytes=5000", "tx_vport_rdma_unicast_bytes=300")
		vf := m.function(fmt.Sprint(chain, 4+plane), "device=0x101e", "net/", "infiniband/")
		m.link(function, vf+"/physfn")
		m.link(vf, function+"/virtfn0")
		functions = append(functions, function)
	}
	device := filepath.Dir(filepath.Dir(m.rdma(functions[0], fmt.Sprint("roce_r", rail))))
	m.write(device, "hw_counters/np_cnp_sent=777", "hw_counters/rp_cnp_handled=0", "hw_counters/roce_adp_retrans=0")
	for i := range planes * block {
		state, retransmits := "1: DOWN", 0
		switch i % block {
		case 1:
			state, retransmits = "4: ACTIVE", 4242+i/block
		case block - 1:
			state = "4: ACTIVE"
		}
		m.write(fmt.Sprint(device, "/ports/", i+1), "link_layer=Ethernet", "state="+state, "counters/port_xmit_data=10",
			fmt.Sprint("hw_counters/vport_roce_adp_retrans=", retransmits))
	}
	return functions
}

var fourPlanes = []string{
	"eth_r1_p0 rdma.cnp_sent=777", "eth_r1_p0 rdma.retransmits=0", "eth_r1_p0 rdma.tx_bytes=40", "eth_r1_p0 rdma.cnp_handled=",
	"eth_r1_p1 rdma.cnp_sent=", "eth_r1_p1 rdma.tx_bytes=", "eth_r1_p0 port.up=1", "eth_r1_p3 port.up=1",
	"eth_r1_p0 rdma.retransmits 0000:13:00.4=4242", "eth_r1_p3 rdma.retransmits 0000:13:00.7=4245",
	"eth_r1_p3 nic.plane=3", "eth_r1_p3 nic.shared_rdma=on", "eth_r1_p3 nic.rdma_device=roce_r1", "eth_r1_p3 nic.eswitch=switchdev",
}

func TestSwitchdevNeedsNoPrivileges(t *testing.T) {
	m := newMachine(t)
	m.switchdevCard(1, 4)
	m.switchdevCard(2, 1)
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "eth_r1_p0 eth_r1_p1 eth_r1_p2 eth_r1_p3 eth_r2_p0")
	expect(t, inspector, fourPlanes...)
	expect(t, inspector, "eth_r1_p0 rdma.tx_bytes 0000:13:00.4=5000", "eth_r1_p0 rdma.rx_bytes 0000:13:00.4=300",
		"eth_r2_p0 rdma.cnp_sent=777", "eth_r2_p0 rdma.retransmits 0000:23:00.4=4242", "eth_r2_p0 nic.shared_rdma=",
		"eth_r2_p0 qos.congestion_algorithm=unknown", "system.nics=5")
	result := inspector.Result()
	if len(result.Problems)+len(result.Unknown) > 0 {
		t.Errorf("problems %v, unknown paths %v", result.Problems, result.Unknown)
	}

	// An excluded plane keeps its ports of the RDMA device.
	expect(t, m.inspect(Config{Exclude: []string{"eth_r1_p1"}}), "eth_r1_p2 rdma.retransmits 0000:13:00.6=4244", "eth_r1_p1 port.up=")
	expect(t, m.inspect(Config{CongestionControl: "DCQCN"}), "eth_r1_p0 rdma.cnp_handled=0")
}

func TestSwitchdevWithoutVPortCountersSaysSo(t *testing.T) {
	m := newMachine(t)
	function := m.switchdevCard(1, 1)[0]
	folders, _ := filepath.Glob(function + "/infiniband/*/ports/*/hw_counters")
	for _, folder := range folders {
		m.must(os.RemoveAll(folder))
	}
	m.netdevs["eth_r1_p0"].driver = "mlx5e_rep"
	m.link(m.sys+"/bus/pci/drivers/mlx5_core", function+"/driver")
	m.setStatistics("eth_r1_p0", "rx_bytes_phy=8")
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "eth_r1_p0")
	expect(t, inspector, "eth_r1_p0 rdma.cnp_sent=777", "eth_r1_p0 port.rx_bytes=8", "eth_r1_p0 nic.driver=mlx5_core", "eth_r1_p0 rdma.retransmits 0000:13:00.4=")
	expectProblem(t, inspector, "hidden vfs", "vport_")
}

// The VF's own counters come and go as pods take it, and count the same events as its representor.
func TestVFCountsOnceWhileItMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		function := m.switchdevCard(1, 1)[0]
		own := function + "/virtfn0/infiniband/mlx5_9"
		totals := m.collect(Config{}, nil, 50, func(second int) {
			m.write(function, fmt.Sprint("infiniband/roce_r1/ports/2/hw_counters/vport_roce_adp_retrans=", 4242+3*second))
			if second < 15 || second > 35 {
				m.write(own, fmt.Sprint("ports/1/hw_counters/roce_adp_retrans=", 3*second))
			} else {
				m.must(os.RemoveAll(own))
			}
		})
		if totals[fabric.RDMARetransmits] != 150 {
			t.Errorf("there were %v retransmits, want 150", totals[fabric.RDMARetransmits])
		}
	})
}

func TestWholePortInAPodIsHiddenAndNotGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		function := m.nic(0, "hw_counters/np_cnp_sent=1")
		inspector := m.inspect(Config{})
		for _, moved := range []string{function + "/net/eth0", function + "/infiniband/mlx5_0", m.sys + "/class/net/eth0", m.sys + "/class/infiniband/mlx5_0"} {
			m.must(os.RemoveAll(moved))
		}
		pass(discoveryInterval)
		expect(t, inspector, "eth0 nic.hidden=on", "eth0 nic.pci=0000:10:00.0", "eth0 rdma.cnp_sent=", "system.nics=1")
		expectProblem(t, inspector, "hidden rdma", "CAP_SYS_PTRACE")
		expect(t, m.inspect(Config{}), "0000:10:00.0 nic.hidden=on")

		m.link("net:[7]", m.proc+"/100/ns/net")
		m.write(m.proc+"/100/root/sys/bus/pci/devices/0000:10:00.0", "infiniband/mlx5_0/ports/1/hw_counters/np_cnp_sent=2")
		pass(discoveryInterval)
		expect(t, inspector, "eth0 rdma.cnp_sent=2")
		expectProblem(t, inspector, "hidden rdma")
	})
}

func TestVFInAVirtualMachineHasNoPortCounters(t *testing.T) {
	for name, c := range map[string]struct{ device, rdmaBytes string }{
		"known by its model, before any traffic": {"0x101e", "0"},
		"known by its traffic":                   {"0x9999", "50000000000000"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(m.nic(0, "hw_counters/roce_adp_retrans=0"), "device="+c.device)
			m.setStatistics("eth0", "rx_bytes_phy=0", "tx_bytes_phy=0", "rx_crc_errors_phy=0", "rx_prio3_bytes=0", "rx_prio3_pause=0",
				"outbound_pci_stalled_rd_events=0", "rx_vport_rdma_unicast_bytes="+c.rdmaBytes)
			inspector := m.inspect(Config{})
			expect(t, inspector, "eth0 port.rx_bytes=", "eth0 port.fcs_errors=", "eth0 queue.rx_bytes 3=", "eth0 queue.pause_rx_frames 3=",
				"eth0 port.pcie_stalls=", "eth0 rdma.rx_bytes="+c.rdmaBytes, "eth0 rdma.retransmits=0")
			expectProblem(t, inspector, "eth0 link", "virtual machine", "the leaf")
		})
	}
}

func TestCongestionControlIsNotCalledOnWithoutDCQCN(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		for i, device := range []string{"0x1021", "0xa2dc"} {
			function := m.nic(i, "hw_counters/np_cnp_sent=0")
			m.write(function, "device="+device)
			for priority := range priorities {
				m.write(function, fmt.Sprintf("net/eth%d/ecn/roce_rp/enable/%d=1", i, priority))
			}
		}
		expect(t, m.inspect(Config{CongestionControl: "programmable"}), "eth0 qos.congestion_control=", "eth0 rdma.cnp_sent=")
		inspector := m.inspect(Config{})
		expect(t, inspector, "eth0 qos.congestion_control=on", "eth0 rdma.cnp_sent=0", "eth1 qos.congestion_control=", "eth1 rdma.cnp_sent=")
		m.write(m.sys, "class/infiniband/mlx5_1/ports/1/hw_counters/np_cnp_sent=2")
		pass(time.Second)
		expect(t, inspector, "eth1 rdma.cnp_sent=2")
	})
}

// sharedTrees makes the trees of the shared inputs, and returns a machine for each name.
func sharedTrees(t *testing.T) func(name string) *machine {
	dir := t.TempDir()
	output, err := exec.Command("python3", testenv.Shared(t, "inputs", "make-spectrum-x-hosts"), dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return func(name string) *machine {
		m := newMachine(t)
		m.sys, m.proc = filepath.Join(dir, name), filepath.Join(dir, name+"-proc")
		return m
	}
}

func sumOf(inspector *normalize.Inspector, counter fabric.Counter) (sum float64) {
	for _, v := range inspector.Result().Values {
		if v.Counter == counter {
			sum += v.Value
		}
	}
	return sum
}

func expectSharedSwitchdev(t *testing.T, inspector *normalize.Inspector, ports string, devices float64) {
	t.Helper()
	expectPorts(t, inspector, ports)
	expect(t, inspector, "eth_r1_p0 rdma.cnp_sent=777", "eth_r1_p0 rdma.ecn_received=777", "eth_r1_p0 rdma.retransmits=777",
		"eth_r1_p0 rdma.retransmits 0000:23:00.4=4242", "eth_r1_p0 rdma.ack_timeouts 0000:23:00.4=4242", "eth_r1_p0 port.up=1", "eth_r1_p1 port.up=1")
	cnps, retransmits := sumOf(inspector, fabric.RDMACNPSent), sumOf(inspector, fabric.RDMARetransmits)
	if cnps != devices*777 || retransmits != devices*(777+4242) {
		t.Errorf("%v devices have %v CNPs and %v retransmits", devices, cnps, retransmits)
	}
}

const (
	hardwarePlanes = "eth_r0_p0 eth_r0_p1 eth_r0_p2 eth_r0_p3 eth_r1_p0 eth_r1_p1 eth_r1_p2 eth_r1_p3"
	softwarePlanes = "eth_r0_p0 eth_r0_p1 eth_r1_p0 eth_r1_p1"
)

func TestSharedSpectrumXTrees(t *testing.T) {
	tree := sharedTrees(t)
	expectSharedSwitchdev(t, tree("hwplb").inspect(Config{}), hardwarePlanes, 2)
	expectSharedSwitchdev(t, tree("swplb").inspect(Config{}), softwarePlanes, 4)
	expect(t, tree("gb300").inspect(Config{}), "eth_r0_p1 nic.gpu=0", "eth_r2_p0 nic.gpu=2", "eth_r3_p1 nic.gpu_pci=0019:06:00.0", "enP22s22f0np0 nic.gpu=")
	expect(t, tree("plain").inspect(Config{}), "ens2np0 nic.gpu_pci=0000:34:00.0", "gpu.index 0000:34:00.0=2", "gpu.minor 0000:34:00.0=0")
}
