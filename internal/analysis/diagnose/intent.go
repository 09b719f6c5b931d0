package diagnose

import (
	"slices"
	"strings"

	"railscope/fabric"
)

// intent is how the site means to run RoCE.
type intent struct{ pfcOnly, lossy, adaptive bool }

// readIntent takes what most switches are set to as intended. One switch that differs is a fault.
func readIntent(w *window) intent {
	var noECN, lossy, adaptive int
	for _, d := range w.devices {
		if p := d.ports[len(d.ports)-1]; !p.isHost() {
			noECN -= w.enabledFor(p, fabric.QoSECN)
			lossy += vote(w.site.Facts.Get(p.PortID, fabric.QoSMode), "lossy") - w.enabledFor(p, fabric.QoSPFC)
			adaptive += vote(w.site.Facts.Get(p.PortID, fabric.AdaptiveRouting), "on")
		}
	}
	return intent{
		pfcOnly:  w.config.PFCOnly || noECN > 1,
		lossy:    w.config.Lossy || lossy > 2,
		adaptive: w.config.AdaptiveRouting || adaptive > 0,
	}
}

// enabledFor is 1 if a list of priorities has the port's RoCE queue, -1 if not, and 0 if there is no list.
func (w *window) enabledFor(p *port, name fabric.FactName) int {
	priorities := w.site.Facts.Get(p.PortID, name)
	if slices.Contains(strings.Split(priorities, ","), p.RoCEQueue.String()) && priorities != "" {
		return 1
	}
	return -min(1, len(priorities))
}

func vote(value, yes string) int {
	if value == yes {
		return 1
	}
	return -min(1, len(value))
}
