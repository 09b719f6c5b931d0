package normalize

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

// attribution is what the sweeper has worked out about a port's jobs.
type attribution struct {
	version  int
	holdings []fabric.Holding
	// lines has the ledger's line for each holding; nil for a port that is no end of a host's cable.
	lines []*jobLine
	// facesHost marks a switch port, and host is the port at its far end if a source reads that.
	facesHost bool
	host      *port
	// sharedHost names that port's device where collectors share the site, and any of them has measured the port.
	sharedHost string
	// sharesRDMA says that a host port's RDMA counters are those of several ports.
	sharesRDMA bool
	// readUntil is how long a host's last sample of traffic vouches for it, before its leaf stands in.
	readUntil fabric.Time
}

// attribute brings the port of a track up to date with the site.
func (w *sweeper) attribute(k *track, hold fabric.Time) {
	p, site := k.port, &w.site
	if p.version != site.version {
		p.version, p.holdings, p.lines = site.version, site.Jobs.Holdings(p.id), nil
		if labels := site.Topology.Port(p.id); labels != nil {
			p.facesHost, p.host = labels.Role != fabric.Host, site.ports[labels.Peer]
			if p.sharedHost = ""; w.n.peers != nil && p.facesHost && len(p.holdings) > 0 {
				if far := site.Topology.Port(labels.Peer); far != nil && far.Measured {
					p.sharedHost = far.Device
				}
			}
			p.sharesRDMA = site.Facts.Get(p.id, fabric.NICSharedRDMA) == "on"
			for _, h := range p.holdings {
				p.lines = append(p.lines, w.jobs.line(h.Run, labels, site))
			}
		}
	}
	if len(p.lines) > 0 && k.series.Scope != fabric.ScopeOptic {
		w.jobs.wait = max(w.jobs.wait, hold+k.feed.clock.pace()+maxBehind)
		if !p.facesHost && k.series.Scope != fabric.ScopeQueue {
			p.readUntil = max(p.readUntil, k.end+k.feed.clock.patience())
		}
	}
}

func (k *track) counts(counter fabric.Counter) bool {
	for _, c := range k.counters {
		if c.active && c.rule.Counter == counter {
			return true
		}
	}
	return false
}

// functionCounts reports whether one RDMA function of the port has a counter.
func (p *port) functionCounts(function string, counter fabric.Counter) bool {
	return slices.ContainsFunc(p.tracks, func(k *track) bool { return k.series.Function == function && k.counts(counter) })
}

// trafficByRDMA reports whether a holder's traffic is taken from RDMA counters, and not from the port's own.
// Those have all that crosses the cable, so they serve only a sole holder, where RDMA's would miss some or mix planes.
func (p *port) trafficByRDMA(holding fabric.Holding, sole bool) bool {
	switch {
	case p.facesHost:
		return false
	case !sole:
		return true
	case p.sharesRDMA:
		return false
	case holding.Function != "":
		return p.functionCounts(holding.Function, fabric.RDMATxBytes)
	}
	lacksBytes := func(k *track) bool {
		return k.series.Scope == fabric.ScopeRDMA && k.speaker() != nil && !k.counts(fabric.RDMATxBytes)
	}
	return p.functionCounts(fabric.PhysicalFunction, fabric.RDMATxBytes) && !slices.ContainsFunc(p.tracks, lacksBytes)
}

// speaksFor reports whether a holder takes a counter of congestion from this function. A VF's may be
// a copy of the port's, so the two are never added: the function that is held counts if it can.
func (k *track) speaksFor(holding fabric.Holding, sole bool, counter fabric.Counter) bool {
	held := cmp.Or(holding.Function, fabric.PhysicalFunction)
	if k.series.Function == held {
		return sole || holding.Function != ""
	}
	return sole && !k.port.functionCounts(held, counter)
}

// nextCut is the first time after t at which a row must end.
func (p *port) nextCut(t, step fabric.Time) fabric.Time {
	cut := t - t%step + step
	for _, h := range p.holdings {
		for _, edge := range [...]fabric.Time{h.Start, h.End} {
			if edge > t {
				cut = min(cut, edge)
			}
		}
	}
	return cut
}

// The figures of a job sample.
const (
	figureMeasured = iota
	figureRxBytes
	figureTxBytes
	figurePauseRx
	figurePauseTx
	figureECN
	figureCNPSent
	figureCNPHandled
	figureRetransmits
	figureAckTimeouts
	figureSequenceErrors
	figureDrops
	figureCount
)

// figures holds NaN where nothing is known.
type figures [figureCount]float64

func noFigures() (f figures) {
	for i := range f {
		f[i] = math.NaN()
	}
	return f
}

func (f *figures) add(figure int, x float64) {
	if !math.IsNaN(f[figure]) {
		x += f[figure]
	}
	f[figure] = x
}

func (f *figures) take(figure int, v *fabric.Values, c fabric.Counter) {
	if x, ok := v.Get(c); ok {
		f.add(figure, x)
	}
}

// figuresOf says what a sample adds to a job, as seen from the host. A port that the job
// shares adds its trouble, but not its traffic.
func (k *track) figuresOf(v *fabric.Values, seconds float64, holding fabric.Holding, sole bool) (f figures, adds bool) {
	f, p := noFigures(), k.port
	rx, tx := fabric.Rx, fabric.Tx
	if p.facesHost {
		rx, tx = tx, rx
	}
	switch series := &k.series; {
	case series.Scope == fabric.ScopePort && sole && !p.trafficByRDMA(holding, sole):
		f.take(figureRxBytes, v, fabric.PortRxBytes+fabric.Counter(rx))
		f.take(figureTxBytes, v, fabric.PortRxBytes+fabric.Counter(tx))
	case series.Scope == fabric.ScopeQueue && series.Index == p.queues.roce:
		for figure, d := range [...]fabric.Direction{rx, tx} {
			if share, ok := fabric.PausedShare(v, d, seconds, p.speed); ok {
				f.add(figurePauseRx+figure, share*seconds)
			}
		}
		f.take(figureDrops, v, fabric.QueueRxDrops)
		if f.take(figureDrops, v, fabric.QueueTxDrops); p.facesHost {
			f.take(figureECN, v, fabric.QueueECNMarked)
		}
	case series.Scope == fabric.ScopeRDMA && (sole || holding.Function == series.Function):
		k.addRDMA(&f, v, holding, sole)
	default:
		return f, false
	}
	// The VFs of a port that is held whole add their bytes, but no further measured time.
	ownFunction := k.series.Scope != fabric.ScopeRDMA || k.series.Function == cmp.Or(holding.Function, fabric.PhysicalFunction)
	if !math.IsNaN(f[figureTxBytes]) && ownFunction {
		f[figureMeasured] = seconds
	}
	return f, true
}

// congestionFigures are what a NIC may count only for its whole port.
var congestionFigures = [...]struct {
	figure  int
	counter fabric.Counter
}{{figureECN, fabric.RDMAECNReceived}, {figureCNPSent, fabric.RDMACNPSent}, {figureCNPHandled, fabric.RDMACNPHandled}}

func (k *track) addRDMA(f *figures, v *fabric.Values, holding fabric.Holding, sole bool) {
	for _, c := range congestionFigures {
		if k.speaksFor(holding, sole, c.counter) {
			f.take(c.figure, v, c.counter)
		}
	}
	if holding.Function != "" && holding.Function != k.series.Function {
		return // the rest is the host's own traffic
	}
	if k.port.trafficByRDMA(holding, sole) {
		f.take(figureRxBytes, v, fabric.RDMARxBytes)
		f.take(figureTxBytes, v, fabric.RDMATxBytes)
	}
	f.take(figureRetransmits, v, fabric.RDMARetransmits)
	f.take(figureAckTimeouts, v, fabric.RDMAAckTimeouts)
	f.take(figureSequenceErrors, v, fabric.RDMASequenceErrors)
}
