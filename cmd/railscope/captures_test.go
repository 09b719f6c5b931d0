package main

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

// Each source checks all values of its own captures. This checks that inspect gives each kind to the right one.
func TestInspectTellsEveryKindOfCapture(t *testing.T) {
	for file, want := range map[string]string{
		"arista/gnmi-interface-counters.json":             "Ethernet35 port.rx_bytes 0",
		"bnxt/ethtool-S.txt":                              "nic port.rx_bytes 577687185962088",
		"ionic/rdma-statistic.json":                       "ionic_1 rdma.tx_bytes 3489656928 pf",
		"juniper/gnmi-optics.json":                        "et-0/0/0 optic.rx_power_dbm -0.07 0",
		"lldpd/json0-cumulus-leaf.json":                   "spine01",
		"mlx5/sysfs-h100-host.txt":                        "mlx5_bond_0 rdma.tx_bytes 921770677727356 pf",
		"mlx5/ethtool-S-linux4.15.txt":                    "34 /nics/nic[name=nic]/ethtool/counter[name=tx_pci_signal_integrity]/value",
		"nvidia-cumulus/cli-qos-roce-counters.txt":        "3 queue.ecn_marked 693777677344",
		"nvidia-cumulus/gnmic-5.13-queue.json":            "swp1 1 queue.tx_bytes 0",
		"nvidia-cumulus/nvue-sn4700-swp1s0-counters.json": "swp1s0 0 queue.rx_drops 1",
		"nvidia-cumulus/otlp-metrics.json":                "1077334 /otlp/nvswitch_histogram_interface_egress_buffer[interface=swp1s1][tc=0]/count",
		"other-gnmi/json-ietf-binary-floats.json":         "(208.5 as a float)",
		"cabling/ptm-sample.dot":                          "switch1 swp1 switch2 swp41",
		"nccl/old-alltoall-a100.log":                      "224310000000 58648100000",
		"slurm/job-24.11-empty-gpu-index.json":            "ia1 ia2 ia1:0 ia2:0",
		"slurm/nodes-25.05.json":                          "ECC memory error",
		"kubernetes/resourceslice-nic-gb300.yaml":         "0103:00:00.0 mlx5_2",
		"kubernetes/network-status-rdma.json":             "0000:03:00.3 mlx5_4",
		"sonic/reply-ports-wildcard.json":                 "Ethernet68/1 7 queue.pause_rx_frames 2",
	} {
		rows, err := csv.NewReader(bytes.NewReader(succeed(t, "inspect", "--format=csv", testenv.Shared(t, "captures", file)))).ReadAll()
		must(t, err)
		if !slices.ContainsFunc(rows, func(row []string) bool {
			return strings.Contains(strings.Join(slices.DeleteFunc(row, func(cell string) bool { return cell == "" }), " "), want)
		}) {
			t.Errorf("%s has no row with %q", file, want)
		}
	}
}
