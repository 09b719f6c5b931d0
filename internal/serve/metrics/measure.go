package metrics

import (
	"railscope/fabric"
	"railscope/internal/site/jobtraffic"
)

func (p *port) onHostLink() bool { return !p.Virtual && (p.Role == fabric.Host || p.facesHost) }

func (p *port) hostSide(d fabric.Direction) fabric.Direction {
	return jobtraffic.HostSide(d, p.facesHost)
}

func (p *port) measureLink(live *fabric.Live) {
	p.speed = live.Totals.OrZero(fabric.PortSpeed)
	up, knowsState := live.Totals.Get(fabric.PortUp)
	down := knowsState && up == 0
	if knowsState {
		// A port with no cable, seen or planned, is spare and not broken.
		broken := down && !p.Peer.IsZero()
		p.figures.add(downPorts, oneIf(broken))
		p.trouble = p.trouble || broken
	}
	p.figures.addRate(fcsErrors, live, fabric.PortFCSErrors)
	if !p.onHostLink() {
		return
	}
	if p.speed > 0 {
		p.figures.add(capacity, oneIf(!down)*p.speed/8)
	}
	for _, d := range directions {
		p.figures.addRate(throughput[p.hostSide(d)], live, portBytes[d])
	}
}

func (p *port) measureQueue(live *fabric.Live) {
	roce := live.Series.Index == p.RoCEQueue
	for _, d := range directions {
		share, peak, ok := paused(live, d, p.speed)
		if !ok {
			continue
		}
		p.trouble = p.trouble || peak > fabric.TroubleShare
		p.figures.add(worstPausePeak, peak)
		p.figures.raise(stormPorts, oneIf(peak >= fabric.StormShare))
		if roce && p.onHostLink() {
			p.figures.add(pausedLinks[p.hostSide(d)], share)
			p.figures.add(worstPause[p.hostSide(d)], share)
		}
	}
	if !roce {
		return
	}
	p.figures.addRate(losslessDrops, live, fabric.QueueRxDrops)
	p.figures.addRate(losslessDrops, live, fabric.QueueTxDrops)
	p.figures.addRate(markedPackets, live, fabric.QueueECNMarked)
	if ratio, ok := markRatio(live); ok {
		p.figures.add(worstMarkRatio, ratio)
		p.figures.addRate(markablePackets, live, fabric.QueueTxPackets)
	}
}

// measureFunction returns what an RDMA function adds to its rail, and to the job that holds it.
func (p *port) measureFunction(live *fabric.Live) (found figures) {
	for _, d := range directions {
		found.addRate(notifications[d], live, cnpCounters[d])
		// Some sources give a NIC's RDMA counters and nothing of its port.
		if live.Series.Function == fabric.PhysicalFunction && p.onHostLink() && !p.figures.has(throughput[d]) {
			p.figures.addRate(throughput[d], live, rdmaBytes[d])
		}
	}
	for i, c := range causeCounters {
		found.addRate(lossSigns[i], live, c)
	}
	return found
}

func functionTraffic(live *fabric.Live) (found figures) {
	for _, d := range directions {
		found.addRate(throughput[d], live, rdmaBytes[d])
	}
	return found
}

// troubleCounters is indexed by scope.
var troubleCounters = func() (all [fabric.ScopeOptic + 1][]fabric.Counter) {
	for _, scope := range fabric.Scopes() {
		for _, c := range scope.Counters() {
			if c.Spec().Trouble {
				all[scope] = append(all[scope], c)
			}
		}
	}
	return all
}()

// showsTrouble reports whether an error, a retransmit or a lossless drop fell in the window.
func showsTrouble(live *fabric.Live, lossless fabric.Index) bool {
	for _, c := range troubleCounters[live.Series.Scope] {
		drop := c == fabric.QueueRxDrops || c == fabric.QueueTxDrops
		if live.Recent.OrZero(c) > 0 && (!drop || live.Series.Index == lossless) {
			return true
		}
	}
	return false
}
