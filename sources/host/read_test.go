package host

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/normalize"
	"railscope/sources"
)

var _ sources.Reader = Read

var h100Values = []string{
	"mlx5_bond_0 rdma.tx_bytes=921770677727356", "mlx5_bond_0 rdma.retransmits=3", "mlx5_bond_0 rdma.cnp_sent=",
	"mlx5_bond_0 port.speed_bps=200000000000", "mlx5_bond_0 port.up=1", "mlx5_bond_0 nic.firmware=32.38.3056",
}

var capturedValues = map[string][]string{
	"mlx5/sysfs-h100-host.txt":     append([]string{"mlx5_0 rdma.tx_bytes="}, h100Values...),
	"mlx5/sysfs-roce-excerpt.txt":  {"mlx5_0 rdma.ack_timeouts=2705", "mlx5_0 rdma.cnp_sent=1333", "mlx5_0 rdma.ecn_received=0"},
	"mlx5/ethtool-S-linux4.15.txt": {"nic queue.rx_bytes 0=2202570777997", "nic port.link_pause_rx_frames=0", "nic queue.pause_rx_frames 3=", "nic nic.driver=mlx5_core"},
	"mlx5/rdma-statistic-mlx5-and-ionic.json": {
		"mlx5_3 rdma.cnp_sent=0", "mlx5_3 rdma.cnp_handled=0", "mlx5_3 rdma.cnp_ignored=0", "mlx5_3 rdma.ecn_received=0", "ionic_0 rdma.retransmits=0",
	},
	"bnxt/ethtool-S.txt":                   {"nic port.rx_bytes=577687185962088", "nic port.rx_discards=49337", "nic queue.pause_rx_seconds 3=0"},
	"irdma/ethtool-S-ice.txt":              {"nic port.tx_bytes=74057390445", "nic queue.pause_rx_frames 3=0", "nic queue.pause_rx_seconds 3="},
	"irdma/sysfs-i40iw-no-pma-excerpt.txt": {"i40iw0 nic.rdma_device=i40iw0", "i40iw0 rdma.rx_bytes=", "i40iw0 rdma.rx_packets="},
	"ionic/ethtool-S.txt":                  {"nic port.rx_bytes=75542062581996", "nic queue.pause_rx_seconds 3=0"},
	"ionic/rdma-statistic.json":            {"ionic_1 rdma.tx_bytes=3489656928", "ionic_1 rdma.retransmits=", "rocep68s0 rdma.tx_bytes=0"},
	"lldpd/json0-cumulus-leaf.json":        {"swp1 lldp.system 52:54:00:2e:ef:70 swp1=spine01", "swp1 lldp.port 52:54:00:2e:ef:70 swp1=swp1"},
	"lldpd/json-one-neighbour.json": {
		"eth0 lldp.system 00:11:22:33:44:55 535=switchad11", "eth0 lldp.port_type 00:11:22:33:44:55 535=local",
		"eth0 lldp.port_description 00:11:22:33:44:55 535=ge-0/0/15.0",
	},
	"lldpd/json-two-neighbours.json": {
		"Ethernet0 lldp.system 00:11:22:33:44:55 Ethernet1=", "Ethernet0 lldp.port 00:11:22:33:44:55 Ethernet1=Ethernet1",
		"Ethernet100 lldp.system 00:11:22:33:44:55 Ethernet26=switch13",
	},
}

func read(t *testing.T, name string, data []byte) *normalize.Inspector {
	t.Helper()
	inspector := newInspector()
	err := Read(name, data, inspector)
	if err != nil {
		t.Fatal(err)
	}
	return inspector
}

func TestCaptures(t *testing.T) {
	for name, want := range capturedValues {
		t.Run(name, func(t *testing.T) {
			data := testenv.Capture(t, name)
			inspector := read(t, name, data)
			expect(t, inspector, want...)
			if i := slices.IndexFunc(inspector.Result().Unknown, func(path string) bool {
				return strings.Contains(path, "lifespan") || strings.Contains(path, "queue_0_") || strings.Contains(path, "x_0_") || strings.Contains(path, "x0_") || strings.Contains(path, "[0")
			}); i >= 0 {
				t.Errorf("%s should have been left out", inspector.Result().Unknown[i])
			}
			asOnWindows := append([]byte("\ufeff\r\n"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
			expect(t, read(t, name, bytes.TrimSpace(asOnWindows)), want...)
		})
	}
}

func TestOtherCapturesAreLeftToOthers(t *testing.T) {
	root := testenv.Shared(t, "captures")
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && capturedValues[name] == nil && !slices.Contains([]string{"mlx5", "bnxt", "irdma", "ionic", "lldpd"}, filepath.Dir(name)) {
			err := Read(name, testenv.Capture(t, name), nil)
			if !errors.Is(err, sources.ErrOtherFormat) {
				t.Errorf("%s: %v", name, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

var typedForms = []struct {
	name, text string
	want       []string
}{
	{"ethtool_S_enp132s0.txt", "NIC statistics:\n\trx_bytes_phy: 5\n  ring full: 2\n  ring full: 5\n", []string{"enp132s0 port.rx_bytes=5"}},
	{"x", "me@gpu01:~$ ethtool -S eth2\nNIC statistics:\n rx_bytes_phy: 1\n$ sudo ethtool -S eth3\nNIC statistics:\n rx_bytes_phy: 2\nme@gpu01:~$",
		[]string{"eth2 port.rx_bytes=1", "eth3 port.rx_bytes=2"}},
	{"x", "     rx_prio3_pause: 12\n     rx_prio3_pause_duration: 900", []string{"nic queue.pause_rx_seconds 3=0.0009"}},
	{"x", "./mlx5_2/ports/2/counters/port_rcv_data:2\n./mlx5_2/ports/2/rate:2.5 Gb/sec (1X SDR)", []string{"mlx5_2/2 rdma.rx_bytes=8", "mlx5_2/2 port.speed_bps=2500000000"}},
	{"x", "lifespan:10\nlocal_ack_timeout_err:6\n", []string{"nic rdma.ack_timeouts=6"}},
	{"x", "hw_counters/np_cnp_sent:3", []string{"nic rdma.cnp_sent=3"}},
	{"x", "irdma0/hw_counters/Nak Sequence Error:4\nirdma0/ports/1/gid_attrs/ndevs/0:ens1", []string{"ens1 rdma.sequence_errors=4"}},
	{"x", `[{"ifindex":0,"ifname":"mlx5_0","port":1,"np_cnp_sent":18446744073709551614}]`, []string{"mlx5_0 rdma.cnp_sent=18446744073709551614"}},
	{"x", "link mlx5_0/1 np_cnp_sent 9000 \nlink mlx5_1/1 np_cnp_sent 1", []string{"mlx5_0 rdma.cnp_sent=9000", "mlx5_1 rdma.cnp_sent=1"}},
	{"x", "$ rdma -p statistic\r\nlink mlx5_0/1 \r\n    np_cnp_sent 9 \r\n    out_of_buffer 2 \r\nme@gpu01:~$ ", []string{"mlx5_0 rdma.cnp_sent=9", "mlx5_0 rdma.out_of_buffer=2"}},
	{"x", "link irdma0/1 ip4InOctets 7 Nak Sequence Error 4 RTO 2", []string{"irdma0 rdma.rx_bytes=7", "irdma0 rdma.sequence_errors=4", "irdma0 rdma.ack_timeouts=2"}},
	{"x", "link roce_r0/1 vport_roce_adp_retrans 0\nlink roce_r0/2 vport_roce_adp_retrans 5\nlink roce_r0/3 vport_roce_adp_retrans 0",
		[]string{"roce_r0 rdma.retransmits vport2=5", "roce_r0 rdma.retransmits vport3=", "roce_r0 rdma.retransmits=", "roce_r0/2 nic.rdma_device="}},
	{"x", `[{"ifname":"roce_r0","port":1,"vport_roce_adp_retrans":0},{"ifname":"roce_r0","port":2,"vport_roce_adp_retrans":5}]`, []string{"roce_r0 rdma.retransmits vport2=5"}},
	// Zeros that may never move: under Spectrum-X's congestion control, in an older kernel's switchdev mode, and in a virtual machine.
	{"x", "roce_r0/hca_type:MT4131\nroce_r0/ports/1/hw_counters/np_cnp_sent:0\nroce_r0/ports/1/hw_counters/rp_cnp_handled:3", []string{"roce_r0 rdma.cnp_sent=", "roce_r0 rdma.cnp_handled=3"}},
	{"x", "d/hca_type:MT4129\nd/ports/1/hw_counters/np_cnp_sent:0\nd/ports/2/state:1: DOWN\nd/ports/3/state:4: ACTIVE", []string{"d rdma.cnp_sent=", "d port.up=1", "d/2 port.up="}},
	{"x", "NIC statistics:\n rx_bytes_phy: 0\n tx_bytes_phy: 0\n rx_prio3_pause: 0\n rx_vport_rdma_unicast_bytes: 50", []string{"nic port.rx_bytes=", "nic queue.pause_rx_frames 3=", "nic rdma.rx_bytes=50"}},
	{"x", lldpOutput, []string{"eth0 lldp.port_description 02:00:00:00:00:aa swp1=to gpu01"}},
	{"x", `{"lldp":{"interface":{"eth0":{"chassis":{"id":{"id":{"value":"c"}}},"port":{"id":{"value":"p"}}}}}}`, []string{"eth0 lldp.system c p=id"}},
	{"x", `{"lldp":{}}`, []string{"eth0 lldp.system="}},
}

func TestTypedForms(t *testing.T) {
	for _, c := range typedForms {
		expect(t, read(t, c.name, []byte(c.text)), c.want...)
	}
}

func TestBadFilesWriteNothing(t *testing.T) {
	for text, want := range map[string]string{
		"": sources.ErrOtherFormat.Error(),
		"interfaces/interface[name=swp1]/state/counters/in-octets: 5": sources.ErrOtherFormat.Error(),
		"port: 9339\nretries: 3":                                        sources.ErrOtherFormat.Error(),
		`[{"ifname":"eth0","mtu":1500}]`:                                sources.ErrOtherFormat.Error(),
		"NIC statistics:\n rx_bytes: 1\n tx_bytes: 1x":                  "line 3",
		"NIC statistics:\n rx_bytes: 1\nNIC statistics:\n rx_bytes: 2":  "several listings",
		`[{"ifname":"mlx5_0","port":1,"np_`:                             "cut short",
		"link mlx5_0/1 np_cnp_sent 9 rp_cnp_han":                        `"rp_cnp_han" of mlx5_0/1`,
		"link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth0": "rdma statistic show",
		lldpOutput[:50]:                        "cut short",
		"mlx5_0/ports/1/link_layer:InfiniBand": "every port in this dump is InfiniBand",
		"NIC statistics:\n" + strings.Repeat(" rx_bytes: 1\n", 1400000): "limit of 16 MiB",
	} {
		err := Read("x", []byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range typedForms {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inspector := newInspector()
		err := Read("x", data, inspector)
		if r := inspector.Result(); err != nil && len(r.Values)+len(r.Facts)+len(r.Unknown) > 0 {
			t.Errorf("wrote values, and failed with %v", err)
		}
	})
}

func TestDumpsOfTheSharedSwitchdevTrees(t *testing.T) {
	tree := sharedTrees(t)
	dump := func(name, folders string) *normalize.Inspector {
		grep := exec.CommandContext(t.Context(), "bash", "-c", "grep -r . class/infiniband/*/"+folders)
		grep.Dir = tree(name).sys
		text, err := grep.Output()
		if err != nil {
			t.Fatal(err)
		}
		return read(t, "dump", text)
	}
	for name, devices := range map[string]string{"hwplb": "roce_r0 roce_r1", "swplb": "roce_r0_p0 roce_r0_p1 roce_r1_p0 roce_r1_p1"} {
		inspector := dump(name, "{ports,hw_counters}")
		expectPorts(t, inspector, devices)
		expectProblem(t, inspector, "switchdev")
		for device := range strings.FieldsSeq(devices) {
			expect(t, inspector, device+" port.up=1", device+" rdma.cnp_sent=777", device+" rdma.retransmits=777", device+" rdma.retransmits vport2=4242")
		}
		expectProblem(t, dump(name, "ports"), "switchdev", "hw_counters")
	}
}
