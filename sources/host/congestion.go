package host

// The congestion-control algorithms. Spectrum-X turns DCQCN off and runs its own in the NIC, and nothing
// in sysfs tells: the files that enable ECN stay on, and the counters of DCQCN stay listed.
const (
	algorithmDCQCN        = "dcqcn"
	algorithmProgrammable = "programmable"
	algorithmUnknown      = "unknown"
)

// judgeCongestionControl sets a port's algorithm to the declared one, or to unknown where DCQCN cannot be assumed.
func (p *port) judgeCongestionControl(declared string) {
	p.algorithm = declared
	if declared == "" && p.model.MayLackDCQCN() {
		p.algorithm = algorithmUnknown
	}
	if p.runsDCQCN() {
		return
	}
	p.counters.unprovenZeros = true
	for i := range p.vfs {
		p.vfs[i].counters.unprovenZeros = true
	}
}

func (p *port) runsDCQCN() bool { return p.algorithm == "" || p.algorithm == algorithmDCQCN }
