package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"railscope/fabric"
)

// Comparison sets two runs side by side. Its lists are never nil.
type Comparison struct {
	Summary  string    `json:"summary"`
	Measures []Measure `json:"measures"`
	// OnlyInA and OnlyInB are the nodes that one run had and the other did not.
	OnlyInA []string `json:"nodes_only_in_a"`
	OnlyInB []string `json:"nodes_only_in_b"`
	// ConfigChanges are those on the paths of either run, from the first start to the last end.
	ConfigChanges []fabric.ConfigChange `json:"config_changes"`
	A             Report                `json:"a"`
	B             Report                `json:"b"`
}

// Measure is one figure of both runs.
type Measure struct {
	Name string `json:"name"`
	Unit Unit   `json:"unit"`
	A    Figure `json:"a"`
	B    Figure `json:"b"`
	// Change is B over A, less one.
	Change Figure `json:"change"`
}

// Unit is the unit of a Measure.
type Unit string

// The units.
const (
	Count          Unit = "count"
	Share          Unit = "share"
	Seconds        Unit = "seconds"
	BitsPerSecond  Unit = "bit/s"
	BytesPerSecond Unit = "bytes/s"
)

// Compare says what differs between two runs. The config changes between them may be in the evidence of either.
func Compare(a, b Evidence) Comparison {
	ja, jb := newJudge(a), newJudge(b)
	c := Comparison{A: ja.report(), B: jb.report(), OnlyInA: nodesBeyond(ja, jb), OnlyInB: nodesBeyond(jb, ja), Measures: []Measure{}}
	c.measure(ja, jb)
	whole := fabric.Interval{Start: min(ja.span.Start, jb.span.Start), End: max(ja.span.End, jb.span.End)}
	changes, seen := []fabric.ConfigChange{}, map[fabric.ConfigChange]bool{}
	for _, change := range slices.Concat(a.ConfigChanges, b.ConfigChanges) {
		if !seen[change] && whole.Contains(change.Time) && (ja.footprint.affectedBy(change.PortID) || jb.footprint.affectedBy(change.PortID)) {
			changes, seen[change] = append(changes, change), true
		}
	}
	c.ConfigChanges = latestChanges(changes)
	c.Summary = c.summary(ja, jb)
	return c
}

func nodesBeyond(j, other *judge) []string {
	nodes := maps.Clone(j.footprint.nodes)
	maps.DeleteFunc(nodes, func(key, _ string) bool { return other.footprint.nodes[key] != "" })
	return sortedNames(maps.Values(nodes))
}

func (c *Comparison) add(name string, unit Unit, a, b Figure) {
	if a.Known() || b.Known() {
		c.Measures = append(c.Measures, Measure{Name: name, Unit: unit, A: a, B: b, Change: b/a - 1})
	}
}

func (c *Comparison) measure(ja, jb *judge) {
	both := func(name string, unit Unit, of func(*judge, *Report) float64) {
		c.add(name, unit, Figure(of(ja, &c.A)), Figure(of(jb, &c.B)))
	}
	hourly := func(q quantity) func(*judge, *Report) float64 {
		return func(j *judge, _ *Report) float64 { return j.traffic.over(j.span).perSecond(q) * fabric.Hour.Seconds() }
	}
	both("duration", Seconds, func(j *judge, _ *Report) float64 { return j.span.Seconds() })
	both("nodes", Count, func(_ *judge, r *Report) float64 { return float64(len(r.Job.Nodes)) })
	both("leaves", Count, func(j *judge, _ *Report) float64 { return float64(len(j.footprint.leaves)) })
	both("mean step time", Seconds, func(j *judge, _ *Report) float64 { return 1 / j.steps.over(j.span).rate() })
	if x, y, ok := largestInCommon(ja.Benchmarks, jb.Benchmarks); ok {
		c.add(fmt.Sprintf("bus bandwidth at %d bytes", x.SizeBytes), BytesPerSecond, Figure(x.BusBandwidth), Figure(y.BusBandwidth))
	}
	both("mean traffic a port", BitsPerSecond, func(j *judge, _ *Report) float64 { return 8 * j.traffic.over(j.span).rate() })
	both("usual traffic a port", BitsPerSecond, func(j *judge, _ *Report) float64 { return 8 * j.traffic.usual })
	both("paused by the fabric", Share, func(j *judge, _ *Report) float64 { return float64(j.traffic.over(j.span).load().Paused) })
	both("pausing the fabric", Share, func(j *judge, _ *Report) float64 { return float64(j.traffic.over(j.span).load().Pausing) })
	both("CNPs a port-hour", Count, hourly(cnps))
	both("retransmits a port-hour", Count, hourly(retransmits))
	both("ack timeouts a port-hour", Count, hourly(ackTimeouts))
	both("sequence errors a port-hour", Count, hourly(sequenceErrors))
	both("drops a port-hour", Count, hourly(drops))
	both("incidents on its paths", Count, func(j *judge, _ *Report) float64 { return float64(len(j.suspects)) })
	both("time lost to incidents", Seconds, func(_ *judge, r *Report) float64 { return float64(r.TimeLostSeconds) })
	both("time lost otherwise", Seconds, func(_ *judge, r *Report) float64 { return float64(r.UnexplainedSeconds) })
	both("coverage", Share, func(_ *judge, r *Report) float64 { return float64(r.Coverage.Share) })
	c.measureRails(ja, jb)
}

func (c *Comparison) measureRails(ja, jb *judge) {
	lanes := maps.Clone(ja.lanes)
	maps.Copy(lanes, jb.lanes)
	load := func(j *judge, l lane) Load {
		return cmp.Or(j.lanes[l], &timeline{}).over(j.span).load()
	}
	for _, l := range slices.SortedFunc(maps.Keys(lanes), func(x, y lane) int { return cmp.Or(cmp.Compare(x.rail, y.rail), cmp.Compare(x.plane, y.plane)) }) {
		a, b := load(ja, l), load(jb, l)
		c.add(laneName(l.rail, l.plane)+": traffic a port", BitsPerSecond, a.BitsPerSecond, b.BitsPerSecond)
		c.add(laneName(l.rail, l.plane)+": paused", Share, a.Paused, b.Paused)
	}
}

func (c *Comparison) summary(ja, jb *judge) string {
	a, b := ja.jobName(), jb.jobName()
	if a == b {
		a, b = "run "+ja.Run.ID, "run "+jb.Run.ID
	}
	for _, by := range []struct {
		name  string
		ratio float64
	}{
		{"step times", jb.steps.over(jb.span).rate() / ja.steps.over(ja.span).rate()},
		{"bus bandwidth", benchmarkRatio(jb.Benchmarks, ja.Benchmarks)},
		{"traffic", jb.traffic.over(jb.span).rate() / ja.traffic.over(ja.span).rate()},
	} {
		switch {
		case math.IsNaN(by.ratio):
			continue
		case by.ratio < 1-leastSlowdown:
			return fmt.Sprintf("By %s, %s ran %s slower than %s.", by.name, b, percent(1-by.ratio), a)
		case 1/by.ratio < 1-leastSlowdown:
			return fmt.Sprintf("By %s, %s ran %s slower than %s.", by.name, a, percent(1-1/by.ratio), b)
		}
		return fmt.Sprintf("By %s, %s and %s ran at about the same speed.", by.name, a, b)
	}
	return fmt.Sprintf("There is no measure of speed that both %s and %s have.", a, b)
}
