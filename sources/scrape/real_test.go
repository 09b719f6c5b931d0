//go:build servers

package scrape

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
)

// scrapeTree runs the real node_exporter on a sysfs tree that is given as path:value lines.
func scrapeTree(t *testing.T, dump string, want ...string) {
	program := testenv.Program(t, "prometheus-node-exporter")
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	for line := range strings.Lines(dump) {
		path, value, _ := strings.Cut(line, ":")
		check(os.MkdirAll(filepath.Dir(root+path), 0o755))
		check(os.WriteFile(root+path, []byte(value), 0o644))
	}
	address := testenv.FreeAddress(t)
	exporter := exec.CommandContext(t.Context(), program, "--web.listen-address="+address, "--path.sysfs="+root+"/sys",
		"--collector.disable-defaults", "--collector.infiniband", "--collector.netclass")
	check(exporter.Start())
	t.Cleanup(func() { _ = exporter.Wait() })
	cfg := Config{Address: address, Access: access.Config{Plaintext: true}, Ports: map[string]string{"mlx5_0": "eth0"}}
	await(t, start(t, cfg), "", want...)
}

func TestRealNodeExporter(t *testing.T) {
	const device, netdev = "/sys/class/infiniband/mlx5_0/", "/sys/class/net/eth0/"
	const port = device + "ports/1/"
	scrapeTree(t, strings.Join([]string{
		device + "board_id:MT_1", device + "fw_ver:28.41.1000", device + "hca_type:MT4129",
		port + "state:1: DOWN", port + "phys_state:3: Disabled", port + "rate:40 Gb/sec (4X QDR)", port + "link_layer:Ethernet",
		port + "counters/port_rcv_data:100", port + "hw_counters/lifespan:10",
		netdev + "carrier:1", netdev + "speed:400000", netdev + "carrier_down_count:2", netdev + "operstate:up",
	}, "\n"), "eth0 rdma.rx_bytes=400", "eth0 port.up=1", "eth0 port.speed_bps=400000000000", "eth0 port.link_downs=2")
}

func TestRealNodeExporterOnCapturedTree(t *testing.T) {
	scrapeTree(t, string(testenv.Capture(t, "mlx5/sysfs-h100-host.txt")), "mlx5_bond_0 rdma.tx_bytes=921770677727356",
		"mlx5_bond_0 port.speed_bps=200000000000", "mlx5_bond_0 port.up=1", "mlx5_bond_0 rdma.cnp_sent=")
}

func TestRealNodeExporterInSwitchdevMode(t *testing.T) {
	const device = "/sys/class/infiniband/mlx5_0/"
	dump := device + "board_id:MT_1\n" + device + "fw_ver:40.46.1006\n" + device + "hca_type:MT4131\n"
	for i, state := range []string{"1: DOWN", "4: ACTIVE", "4: ACTIVE"} {
		for _, file := range []string{"state:" + state, "phys_state:5: LinkUp", "rate:400 Gb/sec (4X NDR)", "link_layer:Ethernet",
			"counters/port_rcv_data:100", "hw_counters/vport_roce_adp_retrans:0"} {
			dump += fmt.Sprintf("%sports/%d/%s\n", device, i+1, file)
		}
	}
	scrapeTree(t, dump, "eth0 port.up=1", "eth0 rdma.rx_bytes=", "mlx5_0/2 port.up=", "mlx5_0/3 port.up=")
}
