package diagnose

import "railscope/fabric"

// A training job's links are idle for most of each step. So evidence is weighed against the time in which
// a link had something to carry, and never against the clock.

const (
	// leastLoad is what a link carries without any job.
	leastLoad = 0.001
	// longestStep is the longest idle time that is taken for the gap between two steps.
	longestStep = 2 * fabric.Minute
)

// rhythm is how a link's traffic comes and goes, for longer than the window.
type rhythm struct {
	// activeAt is the last tick with traffic. idleGap is the longest recent gap in it, which ended at idleGapAt.
	activeAt, idleGap, idleGapAt tick
}

func (r *rhythm) noteTraffic(s span, longest tick) {
	gap := s.first - r.activeAt - 1
	if gap <= longest && (gap >= r.idleGap || s.last > r.idleGapAt+longest) {
		r.idleGap, r.idleGapAt = max(gap, 0), s.last
	}
	r.activeAt = max(r.activeAt, s.last)
}

// carries reports whether the link had traffic in either direction.
func (p *port) carries(t tick) bool {
	for _, end := range [...]*port{p, p.peer} {
		if end != nil && (end.at(txLoad, t) >= leastLoad || end.at(rxLoad, t) >= leastLoad) {
			return true
		}
	}
	return false
}

// busyShare is the share of a link's busy time, which is sending or waiting, for which it was paused.
func busyShare(paused, load float64) float64 { return paused / (paused + load) }

// spell is the latest run of ticks in which holds is true. Idle ticks do not end it. What does is
// more than gap busy ticks without evidence, or a third burst of traffic without any.
func (s span) spell(gap tick, holds, busy func(tick) bool) span {
	const cleanBursts = 2
	var run span
	lapse, bursts, afterIdle := tick(0), 0, false
	for t := s.last; t >= s.first && lapse <= gap && bursts <= cleanBursts; t-- {
		switch {
		case holds(t):
			run, lapse, bursts, afterIdle = run.join(span{t, t}), 0, 0, false
		case run.none():
		case !busy(t):
			afterIdle = true
		case afterIdle:
			lapse, bursts, afterIdle = lapse+1, bursts+1, false
		default:
			lapse++
		}
	}
	return run
}

// bursts counts the runs of busy ticks in which holds was true at some time.
func (s span) bursts(holds, busy func(tick) bool) (n int) {
	counted := false
	for t := s.first; t <= s.last; t++ {
		switch {
		case holds(t):
			if !counted {
				n++
			}
			counted = true
		case !busy(t):
			counted = false
		}
	}
	return n
}

// recurs reports whether evidence has lasted: in two samples or more that make so many seconds,
// or in two bursts of traffic that lie as far apart.
func (w *window) recurs(s span, seconds float64, holds, busy func(tick) bool) bool {
	n := s.count(holds)
	return n >= 2 && w.lasts(n, seconds) || w.lasts(s.length(), seconds) && s.bursts(holds, busy) >= 2
}

// weighted is the mean of v over the bytes that load stands for, and unknown without any.
func (s span) weighted(v, load tickValues) float64 {
	var sum, weight float64
	for t := s.first; t <= s.last; t++ {
		x, share := v(t), load(t)
		if known(x + share) {
			sum, weight = sum+x*share, weight+share
		}
	}
	return sum / weight
}
