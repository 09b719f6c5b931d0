package normalize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"railscope/fabric"
	"railscope/internal/site/jobtraffic"
)

// A jobLedger adds samples up by run, rail and plane, on a grid of whole intervals.
type jobLedger struct {
	lines map[lineKey]*jobLine
	// wait is how long the slowest port of any job may take to close a sample.
	wait fabric.Time
}

type lineKey struct {
	runID       string
	rail, plane fabric.Index
}

type jobLine struct {
	lineKey
	// run is the run's time as of a version of the site. A pointer would keep that whole site alive.
	run     fabric.Interval
	version int
	// held is when the run holds each of its ports on this line.
	held          []fabric.Interval
	steps         []jobStep
	closedThrough fabric.Time
}

type jobStep struct {
	fabric.Interval
	figures jobtraffic.Figures
}

func (l *jobLedger) line(run *fabric.Run, labels *fabric.Port, site *siteState) *jobLine {
	key := lineKey{run.ID, labels.Rail, labels.Plane}
	line := l.lines[key]
	if line == nil {
		line = &jobLine{lineKey: key}
		l.lines[key] = line
	}
	if line.version != site.version {
		line.run, line.version, line.held = run.Interval, site.version, line.held[:0]
		for _, a := range run.Allocations {
			if p := site.Topology.Port(fabric.PortID{Device: a.Node, Port: a.Port}); p != nil && p.Rail == key.rail && p.Plane == key.plane {
				line.held = append(line.held, a.Interval)
			}
		}
	}
	return line
}

// add counts one end of each cable: the host's, or the leaf's while the host is not read.
func (l *jobLedger) add(tr *track, over fabric.Interval, v *fabric.Values, step fabric.Time) {
	p := tr.port
	hostIsRead := p.facesHost && p.host != nil && over.End <= p.host.readUntil
	if hostIsRead || p.sharedHost != "" && tr.feed.device.n.peers.Reads(p.sharedHost) {
		return
	}
	end := p.cableEnd()
	for i, line := range p.lines {
		hold, within, takesPart := jobtraffic.HoldOf(p.holdings, i, &tr.series, over)
		if !takesPart {
			continue
		}
		f, adds := end.Adds(&tr.series, v, over.Seconds(), hold)
		if adds {
			line.spread(&f, over, within, step)
		}
	}
}

// spread shares figures among the steps that their time overlaps. Whole numbers stay whole and keep their sum.
func (line *jobLine) spread(f *jobtraffic.Figures, over, within fabric.Interval, step fabric.Time) {
	length := float64(over.End - over.Start)
	for start := within.Start; start < within.End; {
		gridStart := start - start%step
		end := min(gridStart+step, within.End)
		into := line.step(fabric.Interval{Start: max(gridStart, line.run.Start), End: gridStart + step})
		for i, x := range f {
			if math.IsNaN(x) {
				continue
			}
			before, after := x*float64(start-over.Start)/length, x*float64(end-over.Start)/length
			if !jobtraffic.Figure(i).IsTime() {
				before, after = math.Round(before), math.Round(after)
			}
			jobtraffic.AddKnown(&into.figures[i], after-before)
		}
		start = end
	}
}

func (line *jobLine) step(over fabric.Interval) *jobStep {
	i, found := slices.BinarySearchFunc(line.steps, over.End, func(s jobStep, end fabric.Time) int { return cmp.Compare(s.End, end) })
	if !found {
		line.steps = slices.Insert(line.steps, i, jobStep{over, jobtraffic.Unknown()})
	}
	return &line.steps[i]
}

// close yields the steps that every port has had time to add to.
func (l *jobLedger) close(now fabric.Time, siteVersion int, flush bool) (samples []fabric.JobSample) {
	keys := slices.SortedFunc(maps.Keys(l.lines), func(a, b lineKey) int {
		return cmp.Or(cmp.Compare(a.runID, b.runID), cmp.Compare(a.rail, b.rail), cmp.Compare(a.plane, b.plane))
	})
	for _, key := range keys {
		line, closed := l.lines[key], 0
		for ; closed < len(line.steps) && (flush || line.steps[closed].End+l.wait <= now); closed++ {
			samples = append(samples, line.sample(&line.steps[closed]))
		}
		line.steps = slices.Delete(line.steps, 0, closed)
		// A line that no port has asked for since the site changed is no longer in use.
		if len(line.steps) == 0 && line.version != siteVersion && now-line.closedThrough > 2*slowestPace {
			delete(l.lines, key)
		}
	}
	return samples
}

func (line *jobLine) sample(s *jobStep) fabric.JobSample {
	sample := fabric.JobSample{RunID: line.runID, Rail: line.rail, Plane: line.plane, Interval: s.Interval}
	s.figures.Fill(&sample)
	if end := line.run.End; end > sample.Start {
		sample.End = min(sample.End, end)
	}
	// A late addition to a step that is already out must not count the ports again.
	if s.End > line.closedThrough {
		line.closedThrough = s.End
		for _, held := range line.held {
			if held.Overlaps(sample.Interval) {
				sample.Ports++
			}
		}
	}
	return sample
}
