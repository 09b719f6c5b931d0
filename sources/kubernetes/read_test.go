package kubernetes

import (
	"slices"
	"testing"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

func TestCaptures(t *testing.T) {
	const worker = "default/nccl-test-dra-worker-0"
	for _, c := range []struct {
		file  string
		count int
		want  Device
	}{
		{"resourceclaim-gb300.yaml", 2, Device{Name: "gpu-0", Node: "gpu-node-1", Pod: worker}},
		{"resourceclaim-gb300.yaml", 2, Device{Name: "pci-0103-00-00-0", Node: "gpu-node-1", Pod: worker, GPU: fabric.None}},
		{"resourceslice-nic-gb300.yaml", 4, Device{Name: "pci-0103-00-00-0", Node: "gpu-node-1", PCI: "0103:00:00.0", RDMADevice: "mlx5_2", GPU: fabric.None}},
		{"resourceslice-nic-gb200.yaml", 8, Device{Name: "pci-0000-03-00-1", Node: "gpu-node-2", PCI: "0000:03:00.1", PCIeRoot: "pci0000:00", Netdev: "rdma1", GPU: fabric.None}},
		{"resourceslice-gpu-gb200.yaml", 4, Device{Name: "gpu-0", Node: "gpu-node-2", PCI: "0008:06:00.0", PCIeRoot: "pci0008:00"}},
		{"network-status-rdma.json", 1, Device{Name: "net1", PCI: "0000:03:00.3", RDMADevice: "mlx5_4", GPU: fabric.None}},
	} {
		devices, err := ReadDevices(testenv.Capture(t, "kubernetes/"+c.file))
		if err != nil || len(devices) != c.count || !slices.Contains(devices, c.want) {
			t.Errorf("%s: got %+v, %v", c.file, devices, err)
		}
	}
}

func FuzzReadDevices(f *testing.F) {
	f.Add([]byte(`[{"device-info": {"pci": {"pci-address": "0000:03:00.3"}}}]`))
	f.Add([]byte("apiVersion: resource.k8s.io/v1\nspec: {driver: gpu.nvidia.com, devices: [{name: gpu-1}]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		devices, err := ReadDevices(data)
		if err != nil && len(devices) > 0 {
			t.Errorf("got both %v and %v", devices, err)
		}
	})
}
