package diagnose

import (
	"fmt"
	"slices"

	"railscope/fabric"
)

const (
	// burstingLoad is the least that a link carries while its queue is full most of the time.
	burstingLoad  = 0.6
	saturatedLoad = 0.85
	// heavyMarks is above the 10 to 30% that the worst port of a busy, healthy fabric marks.
	heavyMarks        = 0.5
	overwhelmingMarks = 0.75
	// deepQueue is twice the depth at which switches start to mark by default.
	deepQueue = 300e3
	// spreadingShare is twice what a healthy switch pauses its worst port on average.
	spreadingShare = 0.08
)

// findIncasts finds full queues towards servers that are not paused themselves, and from which pauses spread.
func findIncasts(w *window, causes []finding) []finding {
	var found []finding
	for _, p := range w.flagged[clueFull] {
		if !w.fresh(p, clueFull) {
			continue
		}
		f, ok := diagnoseIncast(w, p)
		if ok && !slices.ContainsFunc(causes, func(c finding) bool {
			return c.overlaps(f.span) && (c.is(fabric.LosslessDrops) && c.root.device == p.device || c.is(fabric.SlowReceiver, fabric.NICPauseStorm) && c.touches(p))
		}) {
			found = append(found, f)
		}
	}
	return found
}

func diagnoseIncast(w *window, p *port) (finding, bool) {
	sent, marks := p.series(txLoad), p.series(markShare)
	full := func(t slot) bool {
		// Senders that cut their rates too far leave the link idle between its bursts.
		return sent(t) >= burstingLoad && marks(t) >= heavyMarks && !(p.timed && p.at(pauseRx, t) >= slowShare) ||
			sent(t) >= saturatedLoad && (p.at(queueDepth, t) >= deepQueue || !p.reports(queueDepth))
	}
	upstream, timed := p.device.upstreamPause()
	least, typical := fabric.TroubleShare/2, spreadingShare
	if !timed {
		least, typical = 0.5, 0.9
	}
	active := func(t slot) bool {
		return full(t) && (marks(t) >= overwhelmingMarks || upstream(t) >= least && (marks(t) >= heavyMarks || p.holdsTheBacklog(t)))
	}
	if !w.stands(fabric.Incast, p) && !active(p.head) && !active(p.head-1) {
		return finding{}, false
	}
	f := finding{kind: fabric.Incast, root: p, span: w.latest(w.slots(4), active)}
	n, stands := f.count(active), w.stands(f.kind, p)
	if f.none() || !stands && (!w.lasts(n, 5) || 2*n < f.length()) {
		return f, false
	}
	marked := f.quantile(marks.only(active), 0.5)
	if marked >= overwhelmingMarks {
		typical /= 2
	}
	paused := span{f.last - w.slots(10), f.last}.mean(upstream.only(active))
	if !stands && paused < typical {
		return f, false
	}
	// A queue that is deep enough to pause is deep enough to mark every packet, if marking works.
	if marked < max(0.005, paused/10*indicator(timed)) && !w.intent.pfcOnly {
		f.kind = fabric.ECNInactive
	}
	f.describe = func(r *report) { describeIncast(r, upstream, timed) }
	return f, true
}

// holdsTheBacklog reports whether p's queue, and not another's, is what makes its switch pause.
func (p *port) holdsTheBacklog(t slot) bool {
	if p.reports(queueDepth) {
		return 1.5*p.at(queueDepth, t) >= p.device.deepestQueue()(t)
	}
	return !slices.ContainsFunc(p.device.ports, func(q *port) bool {
		return q != p && (q.at(pauseRx, t) >= slowShare || q.at(markShare, t) >= heavyMarks || q.uplink && q.at(txLoad, t) >= saturatedLoad)
	})
}

func describeIncast(r *report, upstream series, timed bool) {
	p := r.root
	r.note("%s sent %s, so its link was the limit and not a pause.", p.PortID, p.gigabits(r.mean(p.sent())))
	r.noteQueue(p)
	if timed {
		r.note("%s paused its worst ingress port for %s of the time.", p.Device, percent(r.mean(upstream)))
	} else {
		r.doubt(0.75, "%s sent pause frames upstream throughout. No pause duration is reported.", p.Device)
	}
	r.spread(p.device, 0)
	r.blame([]*port{p}, (*port).sent)
	if r.kind == fabric.Incast {
		r.Summary = fmt.Sprintf("More traffic converges on %s than it can carry, and pauses spread from its queue.", p.link())
		r.NextCheck = fmt.Sprintf("Find what sends to the server on %s all at once, such as a checkpoint or a gather, and stagger it. "+
			"If the senders do not slow down for CNPs, check their congestion control.", p.link())
		return
	}
	if r.w.enabledFor(p, fabric.QoSECN) < 0 {
		r.note("Its settings have ECN off for priority %s.", r.Queue)
	}
	r.Summary = fmt.Sprintf("The queue of %s is full and pauses its senders without marking ECN first.", p.link())
	r.NextCheck = fmt.Sprintf("Check that ECN is on for queue %s of %s, that its threshold lies below the pause threshold, "+
		"and that the senders' packets are ECN-capable.", r.Queue, p.PortID)
}
