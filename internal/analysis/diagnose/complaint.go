package diagnose

import (
	"cmp"
	"slices"

	"railscope/fabric"
)

// leastRetransmits under one leaf, over several seconds, are more than a healthy fabric's odd timeout.
const leastRetransmits = 20

// complaint is the NICs of one plane that keep retransmitting.
type complaint struct {
	nics []*port
	span
	// explained says that a counted loss or a stall may account for all of it.
	explained bool
}

// complaints pools the NICs under each leaf, since a small loss strikes each of them only now and then.
func (w *window) complaints(causes []finding) []complaint {
	var leaves []*device
	under := map[*device][]*port{}
	for _, p := range w.flagged[clueLoss] {
		leaf := p.ends()[len(p.ends())-1].device
		if under[leaf] == nil {
			leaves = append(leaves, leaf)
		}
		under[leaf] = append(under[leaf], p)
	}
	var all []complaint
	counted := w.countedLosses()
	for _, leaf := range leaves {
		c := complaint{nics: under[leaf]}
		c.span = w.latest(w.slots(5), series(c.events).positive)
		if c.none() || c.last < w.last-w.slots(patience)-c.grain() ||
			!w.lasts(c.count(series(c.events).positive), 4) || c.sum(c.events) < leastRetransmits {
			continue
		}
		c.excuse(w, causes, counted)
		i := slices.IndexFunc(all, func(o complaint) bool { return o.nics[0].Plane == c.nics[0].Plane })
		switch {
		case i < 0:
			all = append(all, c)
		case all[i].explained == c.explained:
			all[i].nics, all[i].span = slices.Concat(all[i].nics, c.nics), all[i].join(c.span)
		case all[i].explained:
			all[i] = c
		}
	}
	return all
}

func (c complaint) events(t slot) float64 {
	total := 0.0
	for _, p := range c.nics {
		total += p.lossSigns(t)
	}
	return total
}

func (c complaint) grain() slot {
	return slices.MaxFunc(c.nics, func(a, b *port) int { return cmp.Compare(a.grain, b.grain) }).grain
}

// timerOnly reports whether the NICs retransmitted a few packets without a timeout or a NAK, though they count those.
// Adaptive retransmission does that on a timer of microseconds, so delay is enough to cause it.
func (c complaint) timerOnly() bool {
	counts := slices.ContainsFunc(c.nics, func(p *port) bool { return p.reports(ackTimeouts) || p.reports(sequenceErrors) })
	proof := total(c.nics, ackTimeouts, c.span) + total(c.nics, sequenceErrors, c.span)
	packets := total(c.nics, txBytes, c.span) / packetBytes
	return counts && proof < leastErrors && total(c.nics, retransmits, c.span) < leastDeficit*packets
}

// excuse takes from the complaint the time that counted losses and stalls account for.
func (c *complaint) excuse(w *window, causes []finding, counted series) {
	var spans []span
	slack := w.slots(2) + c.grain()
	for _, cause := range causes {
		// Routes have long since left a link between switches that went before the window. A bad link counts its losses.
		bypassed := cause.traits().IsBypassed() && cause.first <= w.first && !cause.whole && !cause.root.lowerEnd().isHost()
		if !bypassed && !w.lostLongAgo(cause) && cause.traits().Traffic != fabric.TrafficCorrupted {
			spans = append(spans, cause.widen(slack+cause.root.grain, 2*slack))
		}
	}
	uncovered := func(t slot) bool {
		// Each loss costs about one retransmit, so a trickle of discards elsewhere does not explain a flood.
		return c.events(t) > 10*span{t - slack, t + slack}.clip(w.span).sum(counted) &&
			!slices.ContainsFunc(spans, func(s span) bool { return s.has(t) })
	}
	c.explained = !w.lasts(c.count(uncovered)-int(c.grain())+1, 4)
	if c.explained {
		return
	}
	// The loss may have begun or gone on under cover of another cause, but only its own time tells where it is.
	c.span = c.latest(depth, uncovered)
}

// countedLosses is the packets that all ports together admit to having lost.
func (w *window) countedLosses() series {
	return new(memo).of(func(t slot) (total float64) {
		for _, c := range []clue{clueDrops, clueCorrupt} {
			for _, p := range w.flagged[c] {
				total += p.countedLoss(t)
			}
		}
		return total
	})
}

func (p *port) countedLoss(t slot) float64 {
	return p.corrupted(t) + orZero(p.at(trims, t)) + max(orZero(p.at(queueDrops, t)), orZero(p.at(discards, t)), orZero(p.at(stallDrops, t)))
}
