package host

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"railscope/internal/dev/testenv"
)

func TestCapturedH100Tree(t *testing.T) {
	m := newMachine(t)
	for line := range strings.Lines(string(testenv.Capture(t, "mlx5/sysfs-h100-host.txt"))) {
		m.write(m.sys, strings.Replace(strings.TrimPrefix(strings.TrimSpace(line), "/sys/"), ":", "=", 1))
	}
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "mlx5_bond_0")
	expect(t, inspector, h100Values...)
	expectPorts(t, m.inspect(Config{InfiniBand: true, Exclude: []string{"mlx5_[4-8]"}}), "mlx5_0 mlx5_1 mlx5_9 mlx5_bond_0")
}

func TestWhichNetdevsAreRead(t *testing.T) {
	m := newMachine(t)
	m.netdev(m.function("0000:00:1e.0"), "veth0", "veth", "statistics/rx_bytes=77")
	m.netdev(m.function("0000:00:1f.0"), "dummy0", "dummy")
	m.setStatistics("veth0", "peer_ifindex=3")
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "")
	expect(t, inspector, "system.nics=0")
	expectProblem(t, inspector, "nics", "--nic.include")
	inspector = m.inspect(Config{Include: []string{"veth*"}})
	expectPorts(t, inspector, "veth0")
	expect(t, inspector, "veth0 port.rx_bytes=77", "veth0 port.link_downs=1")

	m.write(m.nic(0), "net/eth0/statistics/rx_bytes=5")
	inspector = m.inspect(Config{})
	expectPorts(t, inspector, "eth0")
	expect(t, inspector, "eth0 port.rx_bytes=") // the kernel's count misses RDMA
	expectPorts(t, m.inspect(Config{Include: []string{"dummy*"}}), "dummy0 eth0")
	expectPorts(t, m.inspect(Config{Exclude: []string{"mlx5_0", "*[yh]0"}, Include: []string{"eth0", "veth0"}}), "")
}

func TestSoftRoCEFollowsItsNetdev(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.netdev(m.function("0000:00:01.0/0000:01:00.0"), "eth1", "igb")
		m.netdev(m.function("0000:00:02.0/0000:02:00.0"), "eth2", "igb")
		device := m.sys + "/class/infiniband/rxe1"
		m.write(device+"/ports/1", "link_layer=Ethernet", "gid_attrs/ndevs/0=eth1", "hw_counters/completer_retry_err=143", "hw_counters/sent_pkts=9")
		inspector := m.inspect(Config{})
		expect(t, inspector, "eth1 rdma.retransmits=143", "eth1 rdma.tx_packets=9", "eth1 nic.pci=0000:01:00.0", "eth1 nic.rdma_device=rxe1")

		m.must(os.RemoveAll(device + "/ports/1/gid_attrs"))
		m.write(device, "parent=eth2")
		pass(discoveryInterval)
		expectPorts(t, inspector, "eth2")
		expect(t, inspector, "eth2 nic.rdma_device=rxe1", "eth1 nic.rdma_device=")
	})
}

func TestNamesakeInOurNamespaceIsNotRead(t *testing.T) {
	m := newMachine(t)
	m.write(m.nic(0), "net/eth0/ifindex=7")
	m.setStatistics("eth0", "rx_bytes_phy=1")
	inspector := m.inspect(Config{})
	expect(t, inspector, "eth0 port.rx_bytes=", "eth0 port.up=1")
	if problems := inspector.Result().Problems; len(problems) != 1 || !strings.Contains(problems[0], "host's network") {
		t.Errorf("problems: %v", problems)
	}
}

func TestBondCountsRDMAOnce(t *testing.T) {
	m := newMachine(t)
	m.write(m.sys, "class/net/bond0/bonding/slaves=eth1 eth0")
	for i := range 2 {
		function, name := m.function(fmt.Sprint("0000:00:01.0/0000:10:00.", i)), fmt.Sprint("eth", i)
		m.link(m.sys+"/class/net/bond0", m.netdev(function, name, "mlx5_core")+"/master")
		m.setStatistics(name, "rx_bytes_phy=500", "rx_vport_rdma_unicast_bytes=400")
		if i == 0 {
			m.rdma(function, "mlx5_bond_0", "counters/port_rcv_data=200", "gid_attrs/ndevs/0=bond0")
		}
	}
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "eth0 eth1")
	expect(t, inspector, "eth0 rdma.rx_bytes=800", "eth1 rdma.rx_bytes=", "eth1 port.rx_bytes=500",
		"eth0 nic.shared_rdma=on", "eth1 nic.shared_rdma=on", "eth1 nic.bond=bond0", "eth1 nic.rdma_device=mlx5_bond_0")
}

func TestPlanesBalancedInHardware(t *testing.T) {
	m := newMachine(t)
	m.gpu("0000:00:01.0/0000:11:00.0")
	for card, device := range []string{"0x1023", "0x1021"} { // a ConnectX-7's second port is no plane
		for plane := range 2 {
			function := m.function(fmt.Sprintf("0000:00:0%d.0/0000:%d0:00.%d", card+1, card+1, plane), "device="+device)
			m.netdev(function, fmt.Sprintf("eth_p%d_r%d", plane, card), "mlx5_core")
			if plane == 0 {
				m.rdma(function, fmt.Sprint("roce_r", card), "hw_counters/np_cnp_sent=3")
			}
		}
	}
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "eth_p0_r0 eth_p0_r1 eth_p1_r0")
	expect(t, inspector, "eth_p0_r0 nic.plane=0", "eth_p1_r0 nic.plane=1", "eth_p0_r1 nic.plane=", "eth_p1_r0 nic.gpu=0",
		"eth_p0_r0 rdma.cnp_sent=3", "eth_p1_r0 rdma.cnp_sent=", "eth_p1_r0 nic.shared_rdma=on")
}

// Older kernels list the names on each port, and never refresh them.
func TestSwitchdevZeroIsUnknown(t *testing.T) {
	m := newMachine(t)
	function := m.nic(0, "hw_counters/np_cnp_sent=0", "hw_counters/rp_cnp_handled=6", "hw_counters/packet_seq_err=0")
	m.netdev(function, "a_rep", "mlx5e_rep", "phys_port_name=pf0vf0")
	m.write(function, "infiniband/mlx5_0/ports/2/link_layer=Ethernet")
	inspector := m.inspect(Config{})
	expectPorts(t, inspector, "eth0")
	expect(t, inspector, "eth0 nic.eswitch=switchdev", "eth0 rdma.cnp_sent=", "eth0 rdma.cnp_handled=6", "eth0 rdma.sequence_errors=0")
}

func TestHiddenVFIsReadThroughItsPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		function := m.nic(0, "hw_counters/roce_adp_retrans=0")
		process := func(pid string, vf, retransmits int) {
			m.link(fmt.Sprintf("net:[%d]", vf), filepath.Join(m.proc, pid, "ns/net"))
			m.write(fmt.Sprintf("%s/%s/root/sys/bus/pci/devices/0000:10:00.%d", m.proc, pid, vf+2), "net/net1/",
				fmt.Sprint("infiniband/rdma_rail0/ports/1/hw_counters/roce_adp_retrans=", retransmits))
		}
		for vf := range 3 {
			m.vf(function, vf)
		}
		process("100", 0, 11)
		process("200", 1, 22)
		inspector := m.inspect(Config{})
		expect(t, inspector, "eth0 rdma.retransmits=0", "eth0 rdma.retransmits 0000:10:00.2=11", "eth0 rdma.retransmits 0000:10:00.3=22",
			"eth0 vf.rdma_device 0000:10:00.2=rdma_rail0", "eth0 vf.hidden 0000:10:00.2=on",
			"eth0 vf.hidden 0000:10:00.4=on", "eth0 rdma.retransmits 0000:10:00.4=")
		expectProblem(t, inspector, "hidden vfs", "CAP_SYS_PTRACE", "agent.hiddenVFs")

		m.must(os.RemoveAll(m.proc + "/100"))
		process("300", 0, 12)
		process("400", 2, 0)
		pass(discoveryInterval + time.Second)
		expect(t, inspector, "eth0 rdma.retransmits 0000:10:00.2=12")
		expectProblem(t, inspector, "hidden vfs")
	})
}

type kubelet struct {
	podresources.UnimplementedPodResourcesListerServer
}

func (kubelet) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	pod := func(name string, container *podresources.ContainerResources) *podresources.PodResources {
		return &podresources.PodResources{Namespace: "ml", Name: name, Containers: []*podresources.ContainerResources{container}}
	}
	return &podresources.ListPodResourcesResponse{PodResources: []*podresources.PodResources{
		pod("worker-0", &podresources.ContainerResources{Devices: []*podresources.ContainerDevices{
			{ResourceName: "nvidia.com/gpu", DeviceIds: []string{"GPU-5c3f"}},
			{ResourceName: "nvidia.com/rail0", DeviceIds: []string{"0000:10:00.2", "0000:77:00.2"}},
		}}),
		pod("worker-1", &podresources.ContainerResources{DynamicResources: []*podresources.DynamicResource{
			{ClaimResources: []*podresources.ClaimResource{{DriverName: "dra.net", DeviceName: "pci-0000-10-00-0"}}},
		}}),
	}}, nil
}

func (m *machine) startKubelet() string {
	dir, err := os.MkdirTemp("", "kubelet") // a test's own folder can be too long for a socket
	m.must(err)
	listener, err := net.Listen("unix", dir+"/kubelet.sock")
	m.must(err)
	server := grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, kubelet{})
	go func() { _ = server.Serve(listener) }()
	m.t.Cleanup(func() {
		server.Stop()
		_ = os.RemoveAll(dir)
	})
	return dir + "/kubelet.sock"
}

func TestPodsFromTheKubelet(t *testing.T) {
	m := newMachine(t)
	function := m.nic(0)
	m.vf(function, 0)
	m.vf(function, 1)
	expect(t, m.inspect(Config{KubeletSocket: m.startKubelet()}), "eth0 vf.pod 0000:10:00.2=ml/worker-0",
		"eth0 vf.pod 0000:10:00.3=", "eth0 vf.pod 0000:10:00.0=ml/worker-1", "eth0 vf.pod 0000:77:00.2=")

	inspector := m.inspect(Config{KubeletSocket: m.proc + "/none", LLDPCLI: m.proc + "/none"})
	expect(t, inspector, "eth0 port.up=1")
	if problems := strings.Join(inspector.Result().Problems, "\n"); !strings.Contains(problems, "mount its pod-resources") || !strings.Contains(problems, "start lldpd") {
		t.Errorf("problems: %s", problems)
	}
}
