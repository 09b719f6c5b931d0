package host

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"railscope/internal/support/snapshot"
)

const gpuPath = "/host/gpus/gpu[pci-address=*]/"

// gpu is a GPU's place in the machine. Its index is its position in PCI order, as nvidia-smi counts.
type gpu struct{ pci, dir, numaNode string }

// gpuClasses are the PCI classes of GPUs, by vendor. They leave out NVSwitches and the BMC's display.
var gpuClasses = map[string][]string{
	"0x10de": {"0x0300", "0x0302"},
	"0x1002": {"0x0302", "0x0380", "0x1200"},
}

func findGPUs(sysfs string) []gpu {
	addresses := list(sysfs, "bus/pci/devices")
	slices.Sort(addresses) // they are hexadecimal
	var gpus []gpu
	for _, address := range addresses {
		dir := sysfs + "/bus/pci/devices/" + address
		classes := gpuClasses[readText(dir, "vendor")]
		if classes == nil {
			continue
		}
		class := readText(dir, "class")
		if len(class) >= 6 && slices.Contains(classes, class[:6]) {
			gpus = append(gpus, gpu{address, resolve(dir), readText(dir, "numa_node")})
		}
	}
	return gpus
}

var deviceMinor = regexp.MustCompile(`(?m)^Device Minor:\s*(\d+)`)

// gpuReader reports both numbers of each GPU: schedulers count by the minor number, which need not follow PCI order.
// NVIDIA's driver may load late, and asking it can wake the GPU, so it is asked only until it has answered.
func gpuReader(procfs string, gpus []gpu) readFunc {
	minors := make([]string, len(gpus))
	return func(_ context.Context, values *snapshot.Values) error {
		for i, g := range gpus {
			if minors[i] == "" {
				minors[i] = readMinor(procfs, g.pci)
			}
			values.Uint(snapshot.At(gpuPath+"index", g.pci), uint64(i))
			values.Digits(snapshot.At(gpuPath+"minor", g.pci), minors[i])
		}
		return nil
	}
}

func readMinor(procfs, address string) string {
	information, _ := os.ReadFile(filepath.Join(procfs, "driver/nvidia/gpus", address, "information"))
	match := deviceMinor.FindSubmatch(information)
	if match == nil {
		return ""
	}
	return string(match[1])
}
