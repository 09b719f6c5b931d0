package explain

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

const (
	// Incidents are not the verdict if they cost under negligibleShare of the run, and under leastPart of all that it lost.
	negligibleShare = 0.02
	leastPart       = 0.1
)

// judge holds what is worked out on the way to a Report.
type judge struct {
	Evidence
	*measures
	suspects  []*suspect
	elsewhere int
	past      past
	// slow is nil until incidents have been charged.
	slow []SlowPeriod
}

// Judge says whether the fabric slowed a run. It does not change the evidence.
func Judge(e Evidence) Report { return newJudge(e).report() }

func newJudge(e Evidence) *judge {
	j := &judge{Evidence: e, measures: measure(e.Record, e.Now)}
	if j.footprint == nil {
		j.footprint = newFootprint(e.Run, e.Topology)
	}
	j.findSuspects()
	var troubled []fabric.Interval
	for _, s := range j.suspects {
		troubled = append(troubled, s.during)
	}
	j.findPace(troubled)
	j.past = j.compareWithEarlier()
	return j
}

func (j *judge) report() Report {
	r := Report{Job: j.job(), IncidentsElsewhere: j.elsewhere, Incidents: []Incident{}, Rails: j.rails(), Speed: j.speed()}
	slow := j.slowPeriods()
	for _, period := range slow {
		if period.IncidentID == "" && !period.Checkpoint {
			r.UnexplainedSeconds += period.TimeLostSeconds
		}
	}
	for _, s := range j.suspects {
		r.Incidents = append(r.Incidents, s.Incident)
		r.TimeLostSeconds += Figure(orZero(float64(s.TimeLostSeconds)))
	}
	r.SlowPeriods, r.Throughput, r.ConfigChanges = slow, j.throughput(slow), j.changesBefore(slow)
	r.Hosts, r.HostsDuring = hostReports(j.Hosts), cmp.Or(j.HostsDuring, j.span)
	j.decide(&r)
	r.Evidence = j.evidence(&r)

	r.GPUHoursLost = r.TimeLostSeconds * Figure(r.Job.GPUs) / Figure(fabric.Hour.Seconds())
	r.Incidents, r.Hosts = firstFew(r.Incidents, maxListed), firstFew(r.Hosts, maxHosts)
	r.SlowPeriods = orEmpty(firstFew(r.SlowPeriods, maxListed))
	slices.SortStableFunc(r.SlowPeriods, func(a, b SlowPeriod) int { return cmp.Compare(a.Start, b.Start) })
	return r
}

// slowPeriods charges incidents with their time, and lists that and all other slow periods, the costliest first.
func (j *judge) slowPeriods() []SlowPeriod {
	if j.slow != nil {
		return j.slow
	}
	slow := j.unexplained(j.blame())
	for _, s := range j.suspects {
		for _, part := range s.attributed {
			slow = append(slow, SlowPeriod{Interval: part, Slowdown: s.Slowdown, TimeLostSeconds: s.Slowdown * Figure(part.Seconds()), IncidentID: s.ID})
		}
	}
	slices.SortStableFunc(slow, func(a, b SlowPeriod) int { return cmp.Compare(b.TimeLostSeconds, a.TimeLostSeconds) })
	j.slow = orEmpty(slow)
	return j.slow
}

func (j *judge) decide(r *Report) {
	var enough bool
	r.Coverage, enough = j.coverage(r.SlowPeriods)
	if r.TimeLostSeconds > 0 && r.TimeLostSeconds >= min(leastPart*(r.TimeLostSeconds+r.UnexplainedSeconds), Figure(negligibleShare*r.Job.Seconds)) {
		j.attribute(r)
		return
	}
	var doubt string
	if enough {
		doubt = j.reasonToDoubt(r.SlowPeriods)
	} else {
		doubt = r.Coverage.Gaps[0]
	}
	if doubt != "" {
		r.Verdict, r.Summary = Unknown, j.undecided(doubt)
		r.TimeLostSeconds = Figure(unknown)
		return
	}
	r.Verdict, r.Summary = NotFabric, j.notFabricSummary(r)
}

// longestUnjudged is nil if all incidents whose cost is unknown could only have cost a negligible share.
func (j *judge) longestUnjudged() (longest *suspect) {
	var seconds float64
	for _, s := range j.suspects {
		if !s.unjudged {
			continue
		}
		seconds += s.during.Seconds()
		if longest == nil || s.during.Seconds() > longest.during.Seconds() {
			longest = s
		}
	}
	if seconds < negligibleShare*j.span.Seconds() {
		return nil
	}
	return longest
}

// attribute weighs the job's own servers against all else, and names the costliest incident of the heavier side.
func (j *judge) attribute(r *Report) {
	own := func(s *suspect) bool { return s.InHost && j.footprint.ownsServer(s.Device) }
	var inHost Figure
	for _, s := range j.suspects {
		if s.SlowedJob && own(s) {
			inHost += s.TimeLostSeconds
		}
	}
	r.Verdict = Fabric
	if inHost >= r.TimeLostSeconds/2 {
		r.Verdict = InHost
	}
	culprit := j.suspects[slices.IndexFunc(j.suspects, func(s *suspect) bool { return s.SlowedJob && own(s) == (r.Verdict == InHost) })]
	r.Fix, r.NextCheck, r.Summary = &culprit.PortID, culprit.NextCheck, j.blameSummary(r.Verdict, culprit)
	if id := culprit.Aggressor; id != "" {
		r.Aggressor = &Aggressor{RunID: id, Self: id == j.Run.ID}
		if i := slices.Index(culprit.Runs, id); i >= 0 && i < len(culprit.Jobs) {
			r.Aggressor.JobID = culprit.Jobs[i]
		}
	}
}

// mainPace is the measure by which slow periods are found.
func (j *judge) mainPace() *pace {
	if !math.IsNaN(j.steps.usual) && j.steps.coverage(j.steps.calm...) >= j.steps.leastCoverage &&
		j.steps.calm.Seconds() >= j.traffic.calm.Seconds()/2 {
		return j.steps
	}
	return j.traffic
}

func (j *judge) speed() Speed {
	s := Speed{
		Basis: "traffic", UsualBitsPerSecond: Figure(8 * j.traffic.usual), UsualStepSeconds: Figure(1 / j.steps.usual),
		VersusEarlier: Figure(j.past.ratio), EarlierRuns: orEmpty(j.past.runs),
	}
	if p := j.mainPace(); p == j.steps {
		s.Basis = "step_times"
	} else if math.IsNaN(p.expected) {
		s.Basis = "none"
	}
	return s
}
