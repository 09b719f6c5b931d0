package diagnose

import (
	"fmt"
	"slices"

	"railscope/fabric"
)

// strayLoad is the least load outside the RoCE queue that is too much for management traffic and CNPs.
const strayLoad = 0.03

// stray is the load that the port sends outside its RoCE queue, and strayIn what it receives outside it.
func (p *port) stray(t slot) float64   { return p.at(txLoad, t) - p.at(roceTxLoad, t) }
func (p *port) strayIn(t slot) float64 { return p.at(rxLoad, t) - p.at(roceRxLoad, t) }

// findWrongQueues finds the first device on a path to send RoCE or CNPs outside their queue.
func findWrongQueues(w *window, _ []finding) []finding {
	var found []finding
	for _, ports := range byDevice(w.flagged[clueStray]) {
		diagnose := w.misqueuedBySwitch
		if ports[0].isHost() {
			diagnose = w.misqueuedByHost
		}
		if f, ok := diagnose(ports); ok {
			f.replaces = []claim{{vanishing, planeID(f.root.Plane)}}
			found = append(found, f)
		}
	}
	return append(found, w.misqueuedCNPs(found)...)
}

// persistent returns the latest spell of holds, if it is more than counters read at different moments can make.
func (w *window) persistent(p *port, holds func(slot) bool) (span, bool) {
	s := w.latest(w.slots(10), holds)
	return s, !s.none() && (w.stands(fabric.WrongQueue, p) || w.lasts(s.count(holds), 4) && w.confirmed(s.first, 3))
}

func (w *window) misqueuedByHost(ports []*port) (f finding, ok bool) {
	for _, p := range ports {
		// An RDMA device may count for several ports, so no more of its traffic than the port sent is the port's.
		rdma := series(func(t slot) float64 { return min(p.at(rdmaTxLoad, t), p.at(txLoad, t)) })
		s, persists := w.persistent(p, func(t slot) bool { return rdma(t) >= strayLoad && p.at(roceTxLoad, t) < rdma(t)/4 })
		if !persists {
			continue
		}
		if f.span, f.involved = f.join(s), append(f.involved, p); f.root != nil {
			continue
		}
		f.kind, f.root = fabric.WrongQueue, p
		f.describe = func(r *report) {
			r.InHost = true
			r.Summary = fmt.Sprintf("%s sends RoCE outside priority %s, where it is not lossless.", p.PortID, r.Queue)
			r.note("It sent %s of RDMA, but only %s in priority %s.", p.gigabits(r.mean(rdma)), p.gigabits(r.mean(p.series(roceTxLoad))), r.Queue)
			r.NextCheck = fmt.Sprintf("On %s, check the traffic class that the job sets (NCCL_IB_TC), and the NIC's trust mode and DSCP map (mlnx_qos -i %s).", p.Device, p.Port.Port)
			r.noteRetransmits()
		}
	}
	return f, f.root != nil
}

// misqueuedBySwitch finds a switch from which more traffic leaves outside the RoCE queue than its neighbours sent it so.
func (w *window) misqueuedBySwitch(straying []*port) (finding, bool) {
	d := straying[0].device
	var out, added [depth]float64
	for t := w.first; t <= w.last; t++ {
		for _, p := range straying {
			out[t-w.first] += orZero(p.stray(t))
		}
		added[t-w.first] = out[t-w.first]
		for _, p := range d.ports {
			switch {
			case p.peer.reports(roceTxLoad) && known(p.peer.stray(t)):
				// The two switches' samples begin and end at different moments.
				slack := max(straying[0].grain, p.peer.grain)
				added[t-w.first] -= span{t - slack, t + slack}.highest(p.peer.stray)
			case p.peer.reports(roceTxLoad) || !w.expectsRoCE(p):
				added[t-w.first] -= orZero(p.at(rxLoad, t)) // of unknown class, so it may all be other traffic
			}
		}
	}
	made := series(func(t slot) float64 { return added[t-w.first] })
	s, persists := w.persistent(straying[0], func(t slot) bool { return made(t) >= strayLoad && made(t) >= out[t-w.first]/2 })
	if !persists || s.sum(made) < s.sum(func(t slot) float64 { return out[t-w.first] })/2 {
		return finding{}, false
	}
	f := finding{kind: fabric.WrongQueue, span: s, involved: straying}
	root, byIngress := misqueuedAt(d, s)
	f.root = root
	f.describe = func(r *report) {
		r.Summary = fmt.Sprintf("%s puts RoCE traffic outside queue %s, where it is not lossless; most at %s.", d.name, r.Queue, root.link())
		r.note("%s sent %.0f Gb/s outside queue %s that did not reach it so from any measured neighbour.", d.name, r.mean(made)*root.speed/1e9, r.Queue)
		r.NextCheck = fmt.Sprintf("Check the trust mode and DSCP map of %s, starting with %s, then the DSCP that the far end sends.", d.name, root.Port.Port)
		if !byIngress {
			r.doubt(0.8, "The switch does not count what it receives by priority, so the port named is where most of that traffic leaves.")
		} else if !root.peer.reports(roceTxLoad) {
			r.doubt(0.7, "The far end is not measured: it may be sending the wrong DSCP, or traffic that is not RoCE.")
		}
		r.noteRetransmits()
	}
	return f, true
}

// expectsRoCE reports whether the port faces a server that a job holds.
func (w *window) expectsRoCE(p *port) bool {
	return p.peer.isHost() && len(w.site.Jobs.Holdings(p.PortID)) > 0
}

// misqueuedAt picks the port at which most traffic changes queue: on its way in, if the switch counts that.
func misqueuedAt(d *device, s span) (root *port, byIngress bool) {
	for _, byIngress := range []bool{true, false} {
		most := 0.0
		for _, p := range d.ports {
			load := s.mean(p.stray)
			if byIngress {
				if load = s.mean(p.strayIn); p.peer != nil {
					load -= orZero(s.mean(p.peer.stray))
				}
			}
			if load > most && (!byIngress || load >= strayLoad/2) {
				root, most = p, load
			}
		}
		if root != nil {
			return root, byIngress
		}
	}
	return d.ports[0], false
}

// misqueuedCNPs finds NICs that send CNPs while their CNP queue stays empty, or else leaves that deliver them so.
func (w *window) misqueuedCNPs(causes []finding) []finding {
	for _, bySwitch := range []bool{false, true} {
		var found []finding
		for _, nics := range byDevice(w.flagged[clueCNPs]) {
			for _, nic := range nics {
				f, ok := w.cnpsOutsideQueue(nic, bySwitch)
				if ok && !slices.ContainsFunc(slices.Concat(found, causes), func(o finding) bool { return o.root.device == f.root.device || o.overlaps(f.span) && bySwitch }) {
					found = append(found, f)
				}
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (w *window) cnpsOutsideQueue(nic *port, bySwitch bool) (finding, bool) {
	p, cnps := nic, nic.series(cnpSent)
	if bySwitch {
		p, cnps = nic.peer, nic.series(cnpHandled)
	}
	if !p.reports(cnpQueued) || w.site.Facts.Get(nic.PortID, fabric.NICSharedRDMA) == "on" {
		return finding{}, false
	}
	queued := p.series(cnpQueued)
	s, persists := w.persistent(p, func(t slot) bool { return cnps(t) >= manyCNPs && queued(t) < cnps(t)/20 })
	if !persists || s.sum(queued) > s.sum(cnps)/5 {
		return finding{}, false
	}
	return finding{kind: fabric.WrongQueue, root: p, span: s, describe: func(r *report) {
		r.Queue, r.InHost = p.CNPQueue, p.isHost()
		r.Summary = fmt.Sprintf("CNPs leave %s outside queue %s, so they wait behind the congestion that they report.", p.link(), r.Queue)
		r.doubt(0.85, "%s counted %.0f CNPs a second, but queue %s of %s sent %.0f packets a second.", nic.PortID, r.mean(cnps), r.Queue, p.PortID, r.mean(queued))
		r.NextCheck = fmt.Sprintf("Check the DSCP that the NICs give CNPs (cnp_dscp), and that %s maps it to priority %s.", p.Device, r.Queue)
	}}, true
}

// manyCNPs a second are enough for an empty CNP queue to mean something.
const manyCNPs = 100

// noteCNPs flags a NIC whose CNPs are missing from the CNP queue at either end of its link.
func (p *port) noteCNPs(t slot) {
	if p.at(cnpSent, t) >= manyCNPs && p.at(cnpQueued, t) < p.at(cnpSent, t)/20 ||
		p.peer != nil && p.at(cnpHandled, t) >= manyCNPs && p.peer.at(cnpQueued, t) < p.at(cnpHandled, t)/20 {
		p.clues[clueCNPs] = p.head
	}
}
