package diagnose

import (
	"fmt"
	"slices"

	"railscope/fabric"
)

const (
	// busyLoad is low because the jobs that wait for an overloaded uplink leave it idle between their steps.
	busyLoad = 0.35
	// roomRatio is the most that the other uplinks carry, against the overloaded one, in an imbalance.
	roomRatio = 0.6
)

// findImbalances finds an uplink that is congested while its equals have room.
func findImbalances(w *window, causes []finding) []finding {
	var found []finding
	for _, busy := range byDevice(w.flagged[symptomBusy]) {
		if !slices.ContainsFunc(busy, func(p *port) bool { return w.fresh(p, symptomBusy) }) {
			continue
		}
		if f, ok := w.uplinksOf(busy[0].device, causes).diagnose(w, busy); ok && !slices.ContainsFunc(causes, func(c finding) bool {
			// Once both began before the window, only the open incident knows that they began apart.
			return c.kind != f.kind && f.follows(c) && (c.first > w.first || !w.hasOpenIncident(f.kind, f.root))
		}) {
			found = append(found, f)
		}
	}
	return found
}

// follows reports whether f came and went with another cause. Flows that flood a port, or
// that keep sending again through a lossy link, load their own uplink while the job's others wait.
func (f *finding) follows(cause finding) bool {
	const lag = 15
	slack := 3 + max(f.root.samplePeriod, cause.root.samplePeriod)
	return cause.root.Plane == f.root.Plane && f.first >= cause.first-slack && f.first <= cause.first+lag && f.last <= cause.last+slack
}

// imbalancesNear are the first guesses that a fault of p's link may have led to.
func imbalancesNear(p *port) []causeKey {
	var causeKeys []causeKey
	for _, end := range p.ends() {
		for _, q := range end.device.ports {
			if q.facesSwitch() {
				causeKeys = append(causeKeys, causeKey{fabric.FamilyImbalance, wholeID(q.Peer.Device)})
			}
		}
	}
	return causeKeys
}

// uplinks are the working links from a switch to the tier above.
type uplinks struct {
	ports []*port
	// detoured says that a link nearby is lost, which makes the rest uneven by itself.
	detoured bool
}

func (w *window) uplinksOf(d *device, causes []finding) uplinks {
	var u uplinks
	lost := map[*device]bool{}
	for _, c := range causes {
		if c.traits().LosesRoute() {
			for _, p := range append(c.root.ends(), c.involved...) {
				if p.facesSwitch() && !p.isHost() {
					lost[p.device], lost[p.peer.device] = true, true
				}
			}
		}
	}
	for _, p := range d.ports {
		switch {
		case !p.uplink || !p.wasUp:
		case lost[p.peer.device] || p.symptoms[symptomDown] >= w.first || p.tracks[unrouted].known != 0 || p.peer.tracks[unrouted].known != 0:
			u.detoured = true
		default:
			u.ports = append(u.ports, p)
		}
	}
	return u
}

// occupied is the share of time for which a link could have taken no more: it was sending, or paused.
func (p *port) occupied(t tick) float64 {
	paused := orZero(p.at(pauseRx, t))
	if !p.timed && paused < stalledShare {
		paused = 0
	}
	return min(1, p.at(txLoad, t)+paused)
}

func (u uplinks) diagnose(w *window, busy []*port) (best finding, ok bool) {
	if len(u.ports) < 2 {
		return best, false
	}
	// The sums are made on demand, since a healthy switch is cleared by its last few ticks.
	var sums, counts [depth]float64
	others := func(p *port) tickValues {
		return func(t tick) float64 {
			i := t & (depth - 1)
			if counts[i] == 0 {
				for _, q := range u.ports {
					if x := q.occupied(t); known(x) {
						sums[i], counts[i] = sums[i]+x, counts[i]+1
					}
				}
			}
			return (sums[i] - p.occupied(t)) / (counts[i] - 1)
		}
	}
	ratio, most := roomRatio, 0.0
	if u.detoured {
		ratio /= 2
	}
	for _, p := range busy {
		sent, rest := p.series(txLoad), others(p)
		uneven := func(t tick) bool { return sent(t) >= busyLoad && rest(t) <= ratio*sent(t) }
		if (span{p.head - 1, p.head}).count(uneven) == 0 && !w.hasOpenIncident(fabric.ECMPImbalance, p) || !slices.Contains(u.ports, p) {
			continue
		}
		f := finding{kind: fabric.ECMPImbalance, root: p, span: w.latest(w.ticks(4), uneven)}
		if excess := f.sum(sent) - f.sum(rest); !f.none() && excess > most && u.congested(w, &f, rest, uneven) {
			f.describe = func(r *draftIncident) { u.describe(r, rest) }
			best, most = f, excess
		}
	}
	return best, most > 0
}

// congested tells an overloaded link from one that a single flow fills, or that is slower than its siblings.
func (u uplinks) congested(w *window, f *finding, rest tickValues, uneven func(tick) bool) bool {
	p := f.root
	if slices.ContainsFunc(u.ports, func(q *port) bool { return q.speed > p.speed }) {
		return false
	}
	load, marks := f.mean(p.series(txLoad).only(uneven)), f.mean(p.series(markShare).only(uneven))
	isVictim := p.timed && f.mean(p.series(pauseRx)) >= slowShare
	if !w.lasts(f.count(uneven), 6) || !w.confirmed(f.first, 4) || load < 0.5 || isVictim {
		return false
	}
	if marks > 0.005 {
		return marks >= 0.35 || marks >= 0.15 && f.mean(rest.only(uneven)) <= load*roomRatio*2/3
	}
	// Without ECN, only the pauses that its queue causes show the congestion.
	upstream, timed := p.device.upstreamPause()
	return f.mean(upstream.only(uneven)) >= spreading(timed) && p.holdsTheBacklog((f.first+f.last)/2)
}

func (u uplinks) describe(r *draftIncident, rest tickValues) {
	p := r.root
	r.Summary = fmt.Sprintf("%s sends too much of its traffic through %s, while its other uplinks have room.", p.Device, p.link())
	r.note("%s carried %s, against %s on average for %s.", p.PortID, p.gigabits(r.mean(p.sent())), p.gigabits(r.mean(rest)), counted(len(u.ports)-1, "other uplink"))
	r.noteQueue(p)
	r.shown = append(r.shown, u.ports[:min(len(u.ports), 8)]...)
	r.spread(p.device, 0)
	r.blame(p.device.ports, (*port).received)
	r.NextCheck = fmt.Sprintf("On %s, check that routes have every uplink as a next hop, and that the ECMP hash covers the UDP source port "+
		"with a seed of its own. More queue pairs for each connection also spread the load.", p.Device)
	if r.w.intent.adaptive {
		r.NextCheck = fmt.Sprintf("Check that adaptive routing is on for every uplink of %s, and that the NICs mark their traffic as eligible for it.", p.Device)
	}
}
