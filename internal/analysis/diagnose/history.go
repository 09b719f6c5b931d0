package diagnose

import "math"

// historyDepth is how many ticks a history holds: twenty of the longest steps, at a sample a second.
const historyDepth = 1024

// A history is one signal of a job or a switch, for far longer than the window.
type history struct {
	span
	values [historyDepth]float32
}

// extend reads v for the ticks that are new, up to last.
func (h *history) extend(last tick, v tickValues) {
	if h.none() || last < h.last-depth || last > h.last+historyDepth {
		h.span = span{last, last - 1}
	}
	for h.last < last {
		h.last++
		h.values[h.last%historyDepth] = float32(v(h.last))
	}
	h.first = max(h.first, h.last-historyDepth+1)
}

func (h *history) at(t tick) float64 {
	if !h.has(t) || h.none() {
		return math.NaN()
	}
	return float64(h.values[t%historyDepth])
}
