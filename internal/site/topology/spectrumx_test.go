package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestRailAndPlaneInAName(t *testing.T) {
	for want, names := range map[string]string{
		"2/1": "eth_r2_p1 eth_p1_r2 roce_p1_r2 ETH_R2_P1 net_rail2_plane1 net-plane1-rail2 eth_r2p1 p1r2 rail_2_plane_1 gpurail2p1 eth_n0_r2_p1 net_5_1_2",
		"2/":  "eth_r2 eth_rail2 rail2 rdma_r2 roce_r2_n1 eth0_rail2 ethrail2 rail-2",
		"/1":  "eth_plane1",
		"/":   "eth2 enp3s0f1np1 enp3s0f0r2 enP22s22f0np0 br2 p1 p2p1 eth_p1 mlx5_2 rdma2 rxe2 rocep2s0 eth_r20000 bond0.2",
	} {
		for name := range strings.FieldsSeq(names) {
			got := laneInName(name)
			if fmt.Sprintf("%v/%v", got.rail, got.plane) != want {
				t.Errorf("%s gives %v, want %s", name, got, want)
			}
		}
	}
}

func TestPlanesWithoutAPlan(t *testing.T) {
	expect(t, site(
		"fact a:eth_r3_p1 nic.gpu 0", "fact a:ens9 nic.rdma_device roce_r4_p1",
		"fact a:ens1f1 nic.gpu 1", "fact a:ens1f1 nic.pci 0000:10:00.1", "fact a:ens1f0 nic.gpu 1", "fact a:ens1f0 nic.pci 0000:10:00.0",
		"fact a:ens2f0 nic.gpu 2", "fact a:ens2f0 nic.pci 0000:20:00.0", "fact a:ens2f1 nic.gpu 2", "fact a:ens2f1 nic.pci 0000:20:00.1",
		"fact a:ens2f1 nic.plane 0",
		"fact a:ens5f0 nic.gpu 5", "fact a:ens5f0 nic.pci 0000:50:00.0", "fact a:ens5f1 nic.gpu 6", "fact a:ens5f1 nic.pci 0000:50:00.1",
	), map[string]string{
		"a:eth_r3_p1": "host rail=3 plane=1 peer=:",
		"a:ens9":      "host rail=4 plane=1 peer=:",
		"a:ens1f0":    "host rail=1 plane=0 peer=:",
		"a:ens1f1":    "host rail=1 plane=1 peer=:",
		"a:ens2f0":    "host rail=2 plane=1 peer=:",
		"a:ens5f1":    "host rail=6 plane=0 peer=:", // a card that serves two rails is not multiplane
	})
}

func TestWhichPortsAreInTheFabric(t *testing.T) {
	built := Build(site(
		"fact leaf:swp9 link.mtu 9000", "plan far:swp1 a:eth0", "fact a:eth0 nic.driver veth",
		"lldp a:eth1 leaf swp1", "lldp a:eth2 far swp2", "fact a:eth3 nic.gpu 3", "fact a:eth4 nic.last_neighbour fabric_switch",
		"lldp a:eth5 frontend swp1", "fact a:eth5 nic.rdma_device mlx5_8", "fact cpu:eth0 nic.rdma_device mlx5_0",
		"fact a:eth6 nic.gpu 6", "fact a:eth6 nic.loss released",
	))
	var outside []string
	for _, p := range built.Ports() {
		if p.Membership != fabric.InFabric {
			outside = append(outside, p.String())
		}
	}
	if got := strings.Join(outside, " "); got != "a:eth5 a:eth6 cpu:eth0" {
		t.Errorf("outside the fabric: %s", got)
	}
}

// gpuHost has GPUs whose minor numbers start at the third, and the port ethN for each GPU N that is named.
func gpuHost(gpus int, served ...int) (lines []string) {
	for gpu := range gpus {
		lines = append(lines, fmt.Sprintf("fact n gpu.index %d 0000:%d4:00.0", gpu, gpu+1), fmt.Sprintf("fact n gpu.minor %d 0000:%d4:00.0", (gpu+2)%gpus, gpu+1))
	}
	for _, gpu := range served {
		lines = append(lines, fmt.Sprintf("fact n:eth%d nic.gpu %[1]d", gpu))
	}
	return append(lines, "fact n:enbf0 nic.rdma_device mlx5_8")
}

func TestWhatAJobHolds(t *testing.T) {
	four := gpuHost(4, 0, 1, 2, 3)
	byRail := append(gpuHost(4), "plan a:swp1 n:eth0 0", "plan b:swp1 n:eth1 1")
	var planes []string
	for _, p := range []string{"n:eth_r0_p0", "n:eth_r0_p1", "n:eth_r1_p0", "n:eth_r1_p1"} {
		planes = append(planes, "fact "+p+" nic.shared_rdma on", "fact "+p+" nic.rdma_device roce_r"+p[7:8])
	}
	planes = append(planes, "fact n:eth_r1_p0 vf.hidden on 0000:23:00.4")
	on := func(order fabric.GPUOrder, gpus ...int) fabric.Allocation {
		return fabric.Allocation{GPUs: gpus, GPUOrder: order}
	}
	for name, c := range map[string]struct {
		host  []string
		given fabric.Allocation
		want  string
	}{
		"an index":              {four, on(fabric.PCIOrder, 0), "eth0"},
		"a minor number":        {four, on(fabric.MinorOrder, 0), "eth2"},
		"either":                {four, on(fabric.UnknownOrder, 0), "eth0 eth2"},
		"an address":            {four, fabric.Allocation{GPUs: []int{0}, GPUAddresses: []string{"00000000:44:00.0"}}, "eth3"},
		"an address alone":      {four, fabric.Allocation{GPUAddresses: []string{"0000:24:00.0"}}, "eth1"},
		"an older agent":        {gpuHost(0, 0, 1), fabric.Allocation{GPUs: []int{1}, GPUOrder: fabric.MinorOrder, GPUAddresses: []string{"0000:24:00.0"}}, "eth1"},
		"a GPU without a NIC":   {gpuHost(4, 0, 1), on(fabric.PCIOrder, 3), ""},
		"beside one with a NIC": {gpuHost(4, 0, 1, 2), on(fabric.PCIOrder, 0, 3), "eth0"},
		"unpaired NICs":         {append(gpuHost(4, 0, 1), "fact n:eth_r2 link.mtu 9000", "fact n:eth_r3 link.mtu 9000"), on(fabric.PCIOrder, 3), "eth_r2 eth_r3"},
		"a NIC for two GPUs":    {gpuHost(4, 0, 2), on(fabric.PCIOrder, 3), "eth2"},
		"a rail for two GPUs":   {byRail, on(fabric.PCIOrder, 1), "eth0"},
		"planes in hardware":    {planes, fabric.Allocation{Pod: "ml/a", NICs: []string{"0000:23:00.4"}}, "eth_r1_p0/0000:23:00.4 eth_r1_p1/0000:23:00.4"},
		"one port of a bond":    {planes, fabric.Allocation{NICs: []string{"eth_r0_p1"}}, "eth_r0_p0 eth_r0_p1"},
	} {
		in := site(c.host...)
		c.given.Node = "n"
		var got []string
		for _, a := range Build(in).Allocate([]fabric.Allocation{c.given}, nil, in.Facts) {
			got = append(got, strings.TrimSuffix(a.Port+"/"+a.Function, "/"))
		}
		slices.Sort(got)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: holds %q, want %q", name, got, c.want)
		}
	}
}
