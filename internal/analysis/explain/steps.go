package explain

import (
	"math"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/spans"
)

// A job that communicates for a few percent of each step sends in bursts, and how many of them fall into a
// stretch of time says little. So its traffic is cut into whole steps, from one burst to the next.

const (
	// leastBursts is how many show a rhythm.
	leastBursts = 4
	// stoppedSteps is the gap between two bursts, in steps, from which the job stood still.
	stoppedSteps = 2.5
)

// A burst is a run of samples well above the job's lowest traffic.
type burst struct {
	fabric.Interval
	// middle is the mean time of its bytes, which is finer than a sample since each port is read at a moment of its own.
	middle fabric.Time
	// bytes is for each port, beyond the job's lowest traffic.
	bytes float64
}

// findSteps gives the traffic an entry for each step, wherever the samples show steps.
func (m *measures) findSteps() {
	var entries []entry
	wire := m.wire
	for _, cells := range byResolution(wire.cut(0, m.span)) {
		bursts := burstsIn(wire, cells)
		period := periodOf(bursts, cells[len(cells)/2])
		if period == 0 {
			for _, cell := range cells {
				entries = append(entries, entry{cell, wire.over(cell)})
			}
			continue
		}
		m.step, m.bursts = max(m.step, period), append(m.bursts, bursts...)
		entries = append(entries, stepEntries(wire, bursts, period, fabric.Interval{Start: cells[0].Start, End: cells[len(cells)-1].End})...)
	}
	m.stepped = wire
	if m.step > 0 {
		m.stepped = newTimeline(entries)
	}
}

// keptCadence reports whether the job's bursts came as often during parts as they usually do, whatever they held.
func (m *measures) keptCadence(parts spans.Set) bool {
	n := 0
	for _, b := range m.bursts {
		if slices.ContainsFunc(parts, func(part fabric.Interval) bool { return part.Contains(b.middle) }) {
			n++
		}
	}
	return math.Abs(float64(n)*m.step.Seconds()/parts.Seconds()-1) < 2*leastSlowdown
}

// byResolution splits cells where seconds give way to minutes, or minutes to hours.
func byResolution(cells []fabric.Interval) (groups [][]fabric.Interval) {
	const coarser = 20
	start := 0
	for i := 1; i <= len(cells); i++ {
		if i < len(cells) {
			longer, shorter := max(cells[i].Seconds(), cells[i-1].Seconds()), min(cells[i].Seconds(), cells[i-1].Seconds())
			if longer < coarser*max(shorter, 1) {
				continue
			}
		}
		groups, start = append(groups, cells[start:i]), i
	}
	return groups
}

func burstsIn(wire *timeline, cells []fabric.Interval) (bursts []burst) {
	rates := wire.rates(cells)
	// Pipeline traffic is spread through a step, so the gaps need not be empty.
	mean, low := wire.over(cells...).rate(), quantile(rates, 0.25)
	if !(low < 0.6*mean) {
		return nil
	}
	var moment float64
	for i, cell := range cells {
		if !(rates[i] > mean) {
			continue
		}
		if len(bursts) == 0 || bursts[len(bursts)-1].End != cell.Start {
			bursts, moment = append(bursts, burst{Interval: cell}), 0
		}
		b, weight := &bursts[len(bursts)-1], (rates[i]-low)*cell.Seconds()
		b.bytes, moment = b.bytes+weight, moment+weight*float64((cell.Start+cell.End)/2-b.Start)
		b.End, b.middle = cell.End, b.Start+fabric.Time(moment/b.bytes)
	}
	// What microbatches send is small beside the reduction that ends a step.
	large := typicalBurst(bursts)
	return slices.DeleteFunc(bursts, func(b burst) bool { return b.bytes < large/3 })
}

// typicalBurst is the size below which lie half of the bytes. A few huge ones, as of a checkpoint, count as merely large.
func typicalBurst(bursts []burst) float64 {
	var sizes []float64
	for _, b := range bursts {
		sizes = append(sizes, b.bytes)
	}
	slices.Sort(sizes)
	var capped, below float64
	most := quantile(sizes, 0.9)
	for _, size := range sizes {
		capped += min(size, most)
	}
	for _, size := range sizes {
		below += min(size, most)
		if below >= capped/2 {
			return min(size, most)
		}
	}
	return 0
}

// periodOf is the usual time from one burst to the next, or zero if they come at no regular pace.
func periodOf(bursts []burst, sample fabric.Interval) fabric.Time {
	if len(bursts) < leastBursts {
		return 0
	}
	var gaps, lengths []float64
	for i := 1; i < len(bursts); i++ {
		gaps = append(gaps, (bursts[i].middle - bursts[i-1].middle).Seconds())
		lengths = append(lengths, bursts[i].Seconds())
	}
	period, all := quantile(gaps, 0.4), len(gaps)
	regular := slices.DeleteFunc(gaps, func(gap float64) bool { return math.Abs(gap-period) > period/5+sample.Seconds()/2 })
	// With under three samples a step, the bursts of two steps often run together.
	hasGaps := median(lengths) <= 0.8*period && period >= 3*sample.Seconds()
	if !hasGaps || len(regular) < leastBursts-1 || 2*len(regular) < all || period > longestRhythm.Seconds() {
		return 0
	}
	return fabric.Time(period * float64(fabric.Second))
}

// stepEntries gives each burst's bytes, with those round it, to the time since the burst before.
// The part of a step at each end of within is left out, since nothing says how it went.
func stepEntries(wire *timeline, bursts []burst, period fabric.Time, within fabric.Interval) (entries []entry) {
	add := func(during, counted fabric.Interval) {
		if during.End <= during.Start || counted.End <= counted.Start {
			return
		}
		sum, stretch := wire.over(counted), during.Seconds()/counted.Seconds()
		sum[held], sum[measured] = sum[held]*stretch, sum[measured]*stretch
		entries = append(entries, entry{during, sum})
	}
	asItIs := func(start, end fabric.Time) {
		add(fabric.Interval{Start: start, End: end}, fabric.Interval{Start: start, End: end})
	}
	stopped := fabric.Time(stoppedSteps * float64(period))
	if bursts[len(bursts)-1].End >= within.End-fabric.Second {
		bursts, within.End = bursts[:len(bursts)-1], bursts[len(bursts)-1].Start // it may be cut short
	}
	asItIs(within.Start, bursts[0].Start-period)
	for i := 1; i < len(bursts); i++ {
		before, b := bursts[i-1], bursts[i]
		during := fabric.Interval{Start: before.middle, End: b.middle}
		counted := fabric.Interval{Start: (before.End + b.Start) / 2, End: min(within.End, b.End+period/2)}
		if i+1 < len(bursts) {
			counted.End = min(counted.End, (b.End+bursts[i+1].Start)/2)
		}
		counted.Start = max(min(counted.Start, before.End+period/2), before.End)
		if b.Start-before.End > stopped {
			counted.Start = b.Start - period/2
			during.End = during.Start + period
			add(fabric.Interval{Start: during.End, End: b.middle}, fabric.Interval{Start: before.End + period/2, End: counted.Start})
		}
		add(during, counted)
	}
	last := bursts[len(bursts)-1]
	if within.End-last.End > period*3/2 {
		asItIs(last.End+period, within.End)
	}
	return entries
}

// wholeSteps widens an interval to the steps that it falls into.
func (m *measures) wholeSteps(i fabric.Interval) fabric.Interval {
	edges := m.stepped.edges
	first, exact := slices.BinarySearch(edges, i.Start)
	if !exact && first > 0 && first < len(edges) && i.Start-edges[first-1] <= 2*m.step {
		i.Start = edges[first-1]
	}
	last, _ := slices.BinarySearch(edges, i.End)
	if last > 0 && last < len(edges) && edges[last]-i.End <= 2*m.step {
		i.End = edges[last]
	}
	return i
}
