package host

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/sources/internal/mlx5"
)

// card is a NIC with all its ports.
type card struct {
	// address is that of its functions, less the function's number.
	address string
	// dir is where it meets the GPUs in the PCI tree: its Data Direct function if it has one, else a port's function.
	dir, numaNode string
	model         mlx5.Model
	// unmatched is why the card's Data Direct function is not known, on a host that has such functions.
	unmatched error
}

func cardAddress(pci string) string { return strings.TrimSuffix(pci, filepath.Ext(pci)) }

// pairing finds the GPU of each port.
type pairing struct {
	gpus []gpu
	// dataDirect lists the functions through which NICs reach a GPU under another PCIe root, as on GB300.
	dataDirect []string
	// cards keeps those that have gone too, so that the loss of one does not deal the GPUs out anew.
	cards map[string]*card
}

func newPairing(sysfs string) *pairing {
	p := &pairing{gpus: findGPUs(sysfs), cards: map[string]*card{}}
	for _, address := range list(sysfs, "bus/pci/devices") {
		dir := filepath.Join(sysfs, "bus/pci/devices", address)
		if modelOf(dir) == mlx5.DataDirect {
			p.dataDirect = append(p.dataDirect, resolve(dir))
		}
	}
	return p
}

// modelOf returns 0 for a function of another vendor.
func modelOf(function string) mlx5.Model {
	const nvidiaNetworking = "0x15b3"
	if function == "" || cmp.Or(readText(function, "vendor"), nvidiaNetworking) != nvidiaNetworking {
		return 0
	}
	return mlx5.ParseModel(readText(function, "device"))
}

// pair gives each port the declared GPU, or else the one behind the same PCIe switch. Only where no port has
// one, as on GB200, does the NUMA node decide; elsewhere such a port serves storage.
// The error says that some pairs are a guess which could be avoided.
func (m *pairing) pair(ports []*port, declared map[string]int) (guessed error) {
	for _, p := range ports {
		if p.pci != "" && m.cards[cardAddress(p.pci)] == nil {
			m.cards[cardAddress(p.pci)] = m.newCard(p)
		}
	}
	chosen, anyNear := m.dealOut(func(c *card, g gpu) int { return sharedBridges(c.dir, g.dir) })
	if !anyNear {
		chosen, _ = m.dealOut(sharedNUMANode)
	}
	for _, p := range ports {
		c := m.cards[cardAddress(p.pci)]
		index, paired := declared[p.name]
		if !paired && c != nil {
			index, paired = chosen[c]
			guessed = cmp.Or(guessed, c.unmatched)
		}
		if paired {
			p.gpu = fabric.Index(index)
		}
		if paired && index < len(m.gpus) {
			p.gpuPCI = m.gpus[index].pci
		}
	}
	return guessed
}

func (m *pairing) newCard(p *port) *card {
	c := &card{address: cardAddress(p.pci), dir: p.pciDir, numaNode: readText(p.pciDir, "numa_node"), model: p.model}
	if !p.model.Multiplane() || len(m.dataDirect) == 0 {
		return c
	}
	id, err := readCardID(p.pciDir)
	if err != nil {
		c.unmatched = fmt.Errorf("the NICs reach their GPUs through Data Direct functions, which cannot be matched to them (%w), so each port's "+
			"GPU is a guess; run the agent as root, or give --nic.gpu what `rdma_topo topo` shows", err)
	}
	for _, function := range m.dataDirect {
		other, _ := readCardID(function)
		if id != "" && other == id {
			c.dir = function
			break
		}
	}
	return c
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

func sharedNUMANode(c *card, g gpu) int {
	if g.numaNode != "" && g.numaNode != "-1" && g.numaNode == c.numaNode {
		return 1
	}
	return 0
}

// dealOut gives cards their GPU, and reports whether any card is close to any GPU. Cards that are equally
// close to several GPUs get them in PCI order if they divide evenly, and else get none. A card of another
// model than the fabric's, such as a BlueField for storage, gives way to those of the fabric.
func (m *pairing) dealOut(closeness func(*card, gpu) int) (chosen map[*card]int, anyNear bool) {
	nearest := map[*card][]int{}
	rivals := map[string][]*card{} // the cards that have the same nearest GPUs, in PCI order
	for _, address := range slices.Sorted(maps.Keys(m.cards)) {
		c := m.cards[address]
		gpus := m.nearestTo(c, closeness)
		if len(gpus) > 0 {
			nearest[c] = gpus
			rivals[fmt.Sprint(gpus)] = append(rivals[fmt.Sprint(gpus)], c)
		}
	}
	model := fabricModel(slices.Collect(maps.Keys(nearest)))
	chosen = map[*card]int{}
	for _, cards := range rivals {
		gpus := nearest[cards[0]]
		ofFabric := slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return c.model != model })
		if len(ofFabric) > 0 {
			cards = ofFabric
		}
		if len(cards)%len(gpus) != 0 {
			continue
		}
		for i, c := range cards {
			chosen[c] = gpus[i*len(gpus)/len(cards)]
		}
	}
	return chosen, len(nearest) > 0
}

func (m *pairing) nearestTo(c *card, closeness func(*card, gpu) int) (nearest []int) {
	best := 1
	for i, g := range m.gpus {
		near := closeness(c, g)
		if near > best {
			best, nearest = near, nil
		}
		if near == best {
			nearest = append(nearest, i)
		}
	}
	return nearest
}

// fabricModel is the most common model. In a tie a BlueField loses, and then the older model.
func fabricModel(cards []*card) (best mlx5.Model) {
	votes := map[mlx5.Model]int{}
	for _, c := range cards {
		votes[c.model] += 2
	}
	for model := range votes {
		if model.BlueField() {
			votes[model]--
		}
	}
	for model, n := range votes {
		if cmp.Or(cmp.Compare(n, votes[best]), cmp.Compare(model, best)) > 0 {
			best = model
		}
	}
	return best
}
