package slurm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"railscope/fabric"
)

// gpuOrder says how the cluster numbers GPUs, which none of its replies does.
func (c Config) gpuOrder() (fabric.GPUOrder, error) {
	switch strings.ToLower(c.GPUOrder) {
	case "pci":
		return fabric.PCIOrder, nil
	case "minor":
		return fabric.MinorOrder, nil
	case "":
	default:
		return "", fmt.Errorf("gpu_order %.40q is unknown; use pci where gres.conf has AutoDetect=nvml or Links, and otherwise minor", c.GPUOrder)
	}
	if c.URL != "" {
		return fabric.UnknownOrder, nil
	}
	conf := cmp.Or(c.Conf, os.Getenv("SLURM_CONF"), "/etc/slurm/slurm.conf")
	text, _ := os.ReadFile(filepath.Join(filepath.Dir(conf), "gres.conf")) // a cluster without configuration files has none
	return orderInGRESConf(string(text)), nil
}

// orderInGRESConf follows Slurm's gres/gpu plugin, which sorts GPUs by device file, and then by their
// links, which stand for PCI order. NVML finds the links by itself.
func orderInGRESConf(text string) fabric.GPUOrder {
	orders, detection := map[fabric.GPUOrder]bool{}, ""
	var gpuLines []map[string]string
	for line := range strings.Lines(strings.ReplaceAll(strings.ToLower(text), "\\\n", " ")) {
		line, _, _ = strings.Cut(line, "#")
		settings := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(field, "=")
			settings[key] = value
		}
		_, includes := settings["include"]
		switch {
		case includes:
			return fabric.UnknownOrder
		case settings["name"] == "gpu" || settings["name"] == "" && settings["nodename"] != "":
			gpuLines = append(gpuLines, settings)
		case len(settings) == 1 && settings["autodetect"] != "":
			detection = settings["autodetect"]
			gpuLines = append(gpuLines, settings)
		}
	}
	for _, settings := range gpuLines {
		switch detector := cmp.Or(settings["autodetect"], detection); {
		case detector == "nvml" || settings["links"] != "":
			orders[fabric.PCIOrder] = true
		case detector == "nvidia" || settings["file"] != "":
			orders[fabric.MinorOrder] = true
		}
	}
	switch {
	case len(orders) != 1:
		return fabric.UnknownOrder
	case orders[fabric.PCIOrder]:
		return fabric.PCIOrder
	}
	return fabric.MinorOrder
}
