package host

import (
	"fmt"
	"slices"
	"strings"

	"railscope/fabric"
)

// gpu is a GPU's place in the machine. Its index is its position in PCI order, as nvidia-smi counts.
type gpu struct{ dir, numaNode string }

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
		if classes := gpuClasses[readText(dir, "vendor")]; classes != nil {
			if class := readText(dir, "class"); len(class) >= 6 && slices.Contains(classes, class[:6]) {
				gpus = append(gpus, gpu{resolve(dir), readText(dir, "numa_node")})
			}
		}
	}
	return gpus
}

// sharedBridges counts the PCI bridges that lie above both of two functions.
func sharedBridges(a, b string) int {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	shared := 0
	for i := 0; i < min(len(x), len(y)) && x[i] == y[i]; i++ {
		if pciAddress.MatchString(x[i]) {
			shared++
		}
	}
	return shared
}

// pairGPUs gives each port the GPU behind the same PCIe switch. Only where no port has one,
// as on Grace systems, does the NUMA node decide; elsewhere such a port serves storage.
func pairGPUs(ports []*port, gpus []gpu) {
	if !pairBy(ports, gpus, func(p *port, g gpu) int { return sharedBridges(p.pciDir, g.dir) }) {
		pairBy(ports, gpus, func(p *port, g gpu) int {
			if g.numaNode != "" && g.numaNode != "-1" && g.numaNode == readText(p.pciDir, "numa_node") {
				return 1
			}
			return 0
		})
	}
}

// pairBy reports whether any port is close to any GPU. NICs that are equally close to
// several GPUs are dealt out in PCI order if they divide evenly, and else get none.
func pairBy(ports []*port, gpus []gpu, closeness func(*port, gpu) int) bool {
	nearest := map[*port][]int{}
	rivals := map[string][]string{} // the cards that have the same nearest GPUs
	card := func(p *port) string { return p.pci[:len(p.pci)-len(".0")] }
	for _, p := range ports {
		if p.pci == "" {
			continue
		}
		best := 1
		for i, g := range gpus {
			if c := closeness(p, g); c > best {
				best, nearest[p] = c, []int{i}
			} else if c == best {
				nearest[p] = append(nearest[p], i)
			}
		}
		if tie := fmt.Sprint(nearest[p]); !slices.Contains(rivals[tie], card(p)) {
			rivals[tie] = append(rivals[tie], card(p))
		}
	}
	for p, choices := range nearest {
		if cards := slices.Sorted(slices.Values(rivals[fmt.Sprint(choices)])); len(cards)%len(choices) == 0 {
			p.gpu = fabric.Index(choices[slices.Index(cards, card(p))*len(choices)/len(cards)])
		}
	}
	return len(nearest) > 0
}
