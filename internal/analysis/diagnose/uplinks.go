package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"railscope/fabric"
)

const (
	// mostUplinks is the share of a switch's uplinks that are full when it has no room left.
	mostUplinks = 0.6
	// fullSeconds is how long uplinks must be full, and the longest lapse in that.
	fullSeconds = 8
)

// isCrowded reports whether the port had more to send than its link could take.
func (p *port) isCrowded(t tick) bool {
	sent := p.at(txLoad, t)
	return sent >= saturatedLoad || sent >= burstingLoad/2 && p.at(markShare, t) >= heavyMarks
}

// followUplinks keeps, for each switch, the share of its uplinks that were full in their busier direction.
func (w *window) followUplinks() {
	for _, d := range w.devices {
		if len(d.uplinks) == 0 {
			continue
		}
		if w.fullness[d.name] == nil {
			w.fullness[d.name] = new(history)
		}
		w.fullness[d.name].extend(w.complete(), func(t tick) float64 {
			var up, down, n float64
			for _, p := range d.uplinks {
				if known(p.at(txLoad, t)) && !p.isDown {
					up, down, n = up+indicator(p.isCrowded(t)), down+indicator(p.peer.isCrowded(t)), n+1
				}
			}
			return max(up, down) / n
		})
	}
}

// findFullUplinks finds the uplinks of a switch that one job has filled, at the cost of another's speed.
func findFullUplinks(w *window, causes []finding) []finding {
	var found []finding
	var aggressors []*pace
	for _, d := range w.devices {
		h := w.fullness[d.name]
		if h == nil || len(d.uplinks) == 0 {
			continue
		}
		full := tickValues(h.at).atLeast(mostUplinks)
		if (span{h.last - w.ticks(slowDeviceWait), h.last}).count(full) == 0 {
			continue
		}
		f := finding{kind: fabric.UplinkCongestion, root: d.uplinks[0], involved: d.uplinks, span: w.fullSpell(h)}
		if f.none() || slices.ContainsFunc(causes, func(c finding) bool { return c.kind != f.kind && c.touchesPlaneOf(f.root) && c.overlaps(f.span) }) {
			continue
		}
		crossing := w.runsThrough(d.uplinks, f.clip(w.span))
		aggressor := w.greatestRise(crossing, f.span)
		slowed := slices.DeleteFunc(w.slowedDuring(f.span), func(p *pace) bool { return p == aggressor || crossing[p.run.ID] == nil })
		isNew := aggressor != nil && len(slowed) > 0
		goesOn := f.first <= h.first+w.ticks(longestStep.Seconds()) && w.hasOpenIncident(f.kind, f.root)
		if !isNew && !goesOn || slices.Contains(aggressors, aggressor) {
			continue
		}
		f.replaces = append(imbalancesNear(f.root), causeKey{fabric.FamilyImbalance, wholeID(d.name)})
		f.describe = func(r *draftIncident) { describeFullUplinks(r, aggressor, slowed) }
		found, aggressors = append(found, f), append(aggressors, aggressor)
	}
	return found
}

// fullSpell is the latest stretch in which the uplinks were full nearly throughout, or none.
func (w *window) fullSpell(h *history) span {
	full := tickValues(h.at).atLeast(mostUplinks)
	s := h.latest(w.ticks(fullSeconds), full)
	// Bursts of ordinary steps fill them too, so the stretch starts where full ticks begin to outweigh the others.
	var best span
	score, most := 0, 0
	for t := s.last; t >= s.first && !s.none(); t-- {
		if full(t) {
			score++
		} else if known(h.at(t)) {
			score -= 2
		}
		if score > most {
			best, most = span{t, s.last}, score
		}
	}
	if best.length() < 2 || !w.lasts(best.length(), fullSeconds) {
		return span{}
	}
	return best
}

// greatestRise is the run whose traffic grew most at the start of s, if it at least grew by half.
func (w *window) greatestRise(runs runSet, s span) (riser *pace) {
	most := 0.0
	for id := range runs {
		p := w.paces[id]
		if p == nil {
			continue
		}
		before, during := orZero(span{p.first, s.first - 2}.mean(p.at)), s.mean(p.at)
		rise := (during - before) * float64(len(p.ports))
		if during >= 1.5*before && (riser == nil || cmp.Or(cmp.Compare(rise, most), cmp.Compare(riser.run.ID, id)) > 0) {
			riser, most = p, rise
		}
	}
	return riser
}

func describeFullUplinks(r *draftIncident, aggressor *pace, slowed []*pace) {
	p := r.root
	r.Summary = fmt.Sprintf("The uplinks of %s are full.", p.Device)
	r.note("Most of the %s of %s were full. %s carried %s.", counted(len(r.involved), "uplink"), p.Device, p.PortID, p.gigabits(r.mean(p.sent())))
	r.noteQueue(p)
	r.noteSlowed(slowed, r.span)
	r.NextCheck = fmt.Sprintf("Place jobs under fewer leaves, or add uplinks to %s. `railscope audit --capacity` shows its oversubscription.", p.Device)
	if aggressor == nil {
		r.doubt(0.6, "It has lasted too long to tell which job took them.")
		return
	}
	r.Aggressor = aggressor.run.ID
	r.Summary = fmt.Sprintf("Job %s has filled the uplinks of %s, and slows other jobs.", aggressor.run.JobID, p.Device)
	r.doubt(0.85, "The traffic of job %s rose when they filled.", aggressor.run.JobID)
}
