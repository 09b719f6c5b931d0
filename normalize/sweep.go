package normalize

import (
	"slices"

	"railscope/fabric"
)

// A sweeper is the state of the one goroutine that takes results out of the devices.
type sweeper struct {
	n   *Normalizer
	out Output
	now fabric.Time

	site siteState
	jobs jobLedger

	estimatedRows  int
	factsExpiredAt fabric.Time
	// Buffers.
	piece  sample
	values fabric.Values
}

func newSweeper(n *Normalizer) sweeper {
	w := sweeper{n: n, site: newSiteState(), jobs: jobLedger{lines: map[lineKey]*jobLine{}}}
	site := w.site.Site
	n.site.Store(&site)
	return w
}

// Sweep closes the samples that can no longer change, and yields what is new. Call it once an interval.
func (n *Normalizer) Sweep(now fabric.Time) Output { return n.sweep(now, false) }

// Flush is Sweep, but closes every sample and row: for a clean stop, or the end of a replay.
// Call it again while Output.More is set.
func (n *Normalizer) Flush(now fabric.Time) Output { return n.sweep(now, true) }

func (n *Normalizer) sweep(now fabric.Time, flush bool) Output {
	n.sweeping.Lock()
	defer n.sweeping.Unlock()
	w := &n.sweeper
	w.now, w.estimatedRows, w.out = now, 0, Output{
		Samples: emptied(w.out.Samples, 3*len(w.out.Samples)),
		Batch:   fabric.Batch{Rows: emptied(w.out.Batch.Rows, 0), Saved: emptied(w.out.Batch.Saved, 0)},
	}
	devices := n.allDevices()
	w.updateSite(devices, flush)
	w.jobs.wait = 0
	for _, d := range devices {
		d.mu.Lock()
		d.sweptAt = now
		for _, f := range d.feeds {
			f.clock.learn()
			f.forgetImpossible(now)
		}
		for _, k := range d.tracks {
			if !k.asleep || k.unsaved {
				w.sweepTrack(k, flush || d.retired)
			}
		}
		d.mu.Unlock()
		w.spill()
	}
	w.out.Batch.JobSamples = w.jobs.close(now, w.site.version, flush)
	return w.out
}

// partSize is how many samples or rows gather before an outlet takes them: about a megabyte.
const partSize = 4096

// emptied keeps a buffer unless a burst has made it larger than both a part and the usual need.
func emptied[T fabric.Row | fabric.Saved](buffer []T, usual int) []T {
	if cap(buffer) > max(2*partSize, usual) {
		return nil
	}
	clear(buffer) // it must not keep a forgotten device alive
	return buffer[:0]
}

func (w *sweeper) spill() {
	to, batch := w.n.outlets, &w.out.Batch
	if to.Samples != nil && len(w.out.Samples) >= partSize {
		to.Samples(w.out.Samples, w.out.Site)
		w.out.Samples = emptied(w.out.Samples, 0)
	}
	if to.Rows != nil && max(len(batch.Rows), len(batch.Saved)) >= partSize {
		to.Rows(&fabric.Batch{Rows: batch.Rows, Saved: batch.Saved})
		batch.Rows, batch.Saved = emptied(batch.Rows, 0), emptied(batch.Saved, 0)
	}
}

// hold is how long a track's samples stay open.
func (k *track) hold() fabric.Time {
	clock := &k.feed.clock
	return max(clock.pace(), k.refresh, k.statedRefresh, k.port.oldestRead(k), min(k.stillFor, longestRefresh)) + 2*min(clock.interval, fabric.Second)
}

func (w *sweeper) sweepTrack(k *track, flush bool) {
	if flush {
		k.resolveDoubts()
	}
	if k.feed != nil {
		hold, clock := k.hold(), &k.feed.clock
		closedThrough := clock.horizon(w.now) - hold
		if flush {
			closedThrough = k.end
		}
		w.attribute(k, hold)
		w.closeSamples(k, closedThrough)
		for i := range k.open {
			w.show(k, &k.open[i], true)
		}
		// A series that has gone silent must not keep its row back.
		if len(k.open) == 0 && (flush || closedThrough-k.end > clock.patience()) {
			w.finishRow(k)
		}
	}
	if k.history != nil {
		w.repay(k)
		w.lull(k)
	}
	if k.unsaved {
		w.save(k)
	}
}

func (k *track) resolveDoubts() {
	for _, c := range k.counters {
		if !c.inDoubt || c.doubted() == 0 { // a last reading of zero adds nothing, and may yet be a flicker
			continue
		}
		increase, _ := c.believe(c.stamp) // an impossible one adds nothing
		if c.rule.Transitions {
			increase = c.downsIn(increase, c.stamp)
		}
		k.account(c, c.increaseOf(increase), c.stamp)
	}
}

func (w *sweeper) closeSamples(k *track, through fabric.Time) {
	h := k.history
	for len(k.open) > 0 && k.open[0].End <= through {
		s := &k.open[0]
		if !k.idle(s) {
			h.activeAt = s.End
		}
		if s.mayOverflow && !s.estimated {
			k.shedExcess()
		}
		k.settle(s)
		switch {
		case s.estimated:
			w.finishRow(k)
			for _, c := range k.counters {
				if c.kind == fabric.Increase && s.value(c) != notAvailable { // a level says nothing of the gap before it
					k.owe(s.Interval, c, s.value(c))
				}
			}
			w.repay(k)
		case w.stored(k, s):
			w.finishRow(k)
			w.show(k, s, false)
			h.storedThrough = s.End
		default:
			s.shown = s.shown && !s.partial
			w.show(k, s, false)
			k.values(s, false, &w.values)
			k.addRates(&w.values, s.Seconds())
			h.recent.add(k, s.Interval, &w.values, w.n.bucketWidth())
			w.jobs.add(k, s.Interval, &w.values, w.n.interval)
			w.gather(k, s, &w.values)
		}
		// The closed sample moves to the end, where its array is used again.
		closed, last := *s, len(k.open)-1
		copy(k.open, k.open[1:])
		k.open[last], k.open = closed, k.open[:last]
	}
	if spare := cap(k.open) - len(k.open); spare > len(k.open)+2 { // left from a time when sweeps fell behind
		k.open = append(make([]sample, 0, len(k.open)+1), k.open...)
	}
}

func (w *sweeper) stored(k *track, s *sample) bool {
	if stored := w.n.config.Stored; stored == nil || !stored(k.series.Device, s.End-(s.End-s.Start)/2) {
		return false
	}
	w.out.Skipped++
	return true
}

// samplesASweep is over twice what the large fabric has in a second. When sweeps fall that far behind, the
// rest of the series give only their newest sample, so that catching up takes little memory. Rows lose nothing.
const samplesASweep = 400_000

// show adds a sample to Output.Samples if this version has not been there.
func (w *sweeper) show(k *track, s *sample, open bool) {
	if s.shown || s.estimated || k.series.Scope == fabric.ScopeOptic && !k.lostSignal(s) {
		return
	}
	if len(w.out.Samples) >= samplesASweep && s.End < k.end {
		s.shown = true
		return
	}
	w.out.Samples = append(w.out.Samples, fabric.Row{Series: &k.series, Interval: s.Interval})
	s.partial = k.values(s, open, &w.out.Samples[len(w.out.Samples)-1].Values)
	s.shown = true
}

// lostSignal picks the only samples of optics that diagnosis has a use for.
func (k *track) lostSignal(s *sample) bool {
	return slices.ContainsFunc(k.counters, func(c *counter) bool {
		isFlag := c.rule.Counter == fabric.OpticRxSignalLost || c.rule.Counter == fabric.OpticRxLockLost
		return isFlag && s.value(c) != 0 && s.value(c) != notAvailable
	})
}

// lull puts a queue to sleep that has been idle for longer than rows and gauges remember.
func (w *sweeper) lull(k *track) {
	h := k.history
	if !k.maySleep() || len(h.owed) > 0 || h.activeAt == 0 || k.end-h.activeAt < 2*fabric.Minute+fabric.Span(w.n.config.GaugeWindow) {
		return
	}
	if !slices.ContainsFunc(k.open, func(s sample) bool { return !k.idle(&s) }) {
		w.finishRow(k)
		k.asleep, k.open, k.feed = true, nil, nil
	}
}
