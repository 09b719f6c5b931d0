package normalize

import (
	"slices"

	"railscope/fabric"
	"railscope/internal/site/jobtraffic"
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
func (sw *sweeper) attribute(tr *track, hold fabric.Time) {
	p, site := tr.port, &sw.site
	if p.version != site.version {
		p.version, p.holdings, p.lines = site.version, site.Jobs.Holdings(p.id), nil
		if labels := site.Topology.Port(p.id); labels != nil {
			p.facesHost, p.host = labels.Role != fabric.Host, site.ports[labels.Peer]
			p.sharedHost = ""
			if sw.n.peers != nil && p.facesHost && len(p.holdings) > 0 {
				if far := site.Topology.Port(labels.Peer); far != nil && far.Measured {
					p.sharedHost = far.Device
				}
			}
			p.sharesRDMA = site.Facts.Get(p.id, fabric.NICSharedRDMA) == "on"
			for _, h := range p.holdings {
				p.lines = append(p.lines, sw.jobs.line(h.Run, labels, site))
			}
		}
	}
	if len(p.lines) > 0 && tr.series.Scope != fabric.ScopeOptic {
		sw.jobs.wait = max(sw.jobs.wait, hold+tr.feed.clock.pace()+maxBehind)
		if !p.facesHost && tr.series.Scope != fabric.ScopeQueue {
			p.readUntil = max(p.readUntil, tr.end+tr.feed.clock.gapThreshold())
		}
	}
}

func (tr *track) counts(counter fabric.Counter) bool {
	for _, c := range tr.counters {
		if c.active && c.rule.Counter == counter {
			return true
		}
	}
	return false
}

// Counts implements jobtraffic.Functions.
func (p *port) Counts(function string, counter fabric.Counter) bool {
	return slices.ContainsFunc(p.tracks, func(k *track) bool { return k.series.Function == function && k.counts(counter) })
}

// AllCount implements jobtraffic.Functions.
func (p *port) AllCount(counter fabric.Counter) bool {
	return !slices.ContainsFunc(p.tracks, func(k *track) bool {
		return k.series.Scope == fabric.ScopeRDMA && k.speaker() != nil && !k.counts(counter)
	})
}

func (p *port) cableEnd() jobtraffic.End {
	return jobtraffic.End{FacesHost: p.facesHost, SharesRDMA: p.sharesRDMA, RoCEQueue: p.queues.roce, Speed: p.speed, Functions: p}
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
