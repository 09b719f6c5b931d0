package explain

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

const (
	// Incidents are not the verdict if they cost under trifle of the run, and under leastPart of all that it lost.
	trifle    = 0.02
	leastPart = 0.1
	// changeLead is how long before a slowdown a change of settings is worth showing, and changeLag
	// how long after: a setting is read less often than counters, so it can be seen late.
	changeLead = fabric.Hour
	changeLag  = fabric.Minute
)

// judge holds what is worked out on the way to a Report.
type judge struct {
	Evidence
	*measures
	footprint *footprint
	suspects  []*suspect
	elsewhere int
	past      past
}

// Judge says whether the fabric slowed a run. It does not change the evidence.
func Judge(e Evidence) Report { return newJudge(e).report() }

func newJudge(e Evidence) *judge {
	j := &judge{Evidence: e, measures: measure(e.Record, e.Now), footprint: newFootprint(e.Run, e.Topology)}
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
	slow := j.unexplained(j.blame())
	for _, period := range slow {
		if !period.Checkpoint {
			r.UnexplainedSeconds += period.TimeLostSeconds
		}
	}
	for _, s := range j.suspects {
		r.Incidents = append(r.Incidents, s.Incident)
		for _, part := range s.charged {
			r.TimeLostSeconds += s.Slowdown * Figure(part.Seconds())
			slow = append(slow, SlowPeriod{Interval: part, Slowdown: s.Slowdown, TimeLostSeconds: s.Slowdown * Figure(part.Seconds()), IncidentID: s.ID})
		}
	}
	slices.SortStableFunc(slow, func(a, b SlowPeriod) int { return cmp.Compare(b.TimeLostSeconds, a.TimeLostSeconds) })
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

func (j *judge) decide(r *Report) {
	var enough bool
	r.Coverage, enough = j.coverage(r.SlowPeriods)
	unjudged := j.longestUnjudged()
	switch paused := j.pausedWhileSlow(r.SlowPeriods); {
	case r.TimeLostSeconds > 0 && r.TimeLostSeconds >= min(leastPart*(r.TimeLostSeconds+r.UnexplainedSeconds), Figure(trifle*r.Job.Seconds)):
		j.convict(r)
	case !enough:
		r.Verdict, r.Summary = Unknown, j.undecided(r.Coverage.Gaps[0])
		r.TimeLostSeconds = Figure(unknown)
	case unjudged != nil:
		r.Verdict, r.Summary = Unknown, j.undecided(unjudgedReason(unjudged))
		r.TimeLostSeconds = Figure(unknown)
	case paused > 0:
		r.Verdict, r.Summary = Unknown, j.undecided(pausedReason(paused))
		r.TimeLostSeconds = Figure(unknown)
	default:
		r.Verdict, r.Summary = NotFabric, j.acquittal(r)
	}
}

// longestUnjudged is nil if all incidents whose cost is unknown could only have cost a trifle.
func (j *judge) longestUnjudged() (longest *suspect) {
	var seconds float64
	for _, s := range j.suspects {
		if !s.unjudged {
			continue
		}
		if seconds += s.during.Seconds(); longest == nil || s.during.Seconds() > longest.during.Seconds() {
			longest = s
		}
	}
	if seconds < trifle*j.span.Seconds() {
		return nil
	}
	return longest
}

// convict weighs the job's own servers against all else, and names the costliest incident of the heavier side.
func (j *judge) convict(r *Report) {
	own := func(s *suspect) bool { return s.InHost && j.footprint.ownsServer(s.Device) }
	var inHost Figure
	for _, s := range j.suspects {
		if s.SlowedJob && own(s) {
			inHost += s.TimeLostSeconds
		}
	}
	if r.Verdict = Fabric; inHost >= r.TimeLostSeconds/2 {
		r.Verdict = InHost
	}
	culprit := j.suspects[slices.IndexFunc(j.suspects, func(s *suspect) bool { return s.SlowedJob && own(s) == (r.Verdict == InHost) })]
	r.Fix, r.NextCheck, r.Summary = &culprit.PortID, culprit.NextCheck, j.conviction(r.Verdict, culprit)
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
		j.steps.calm.seconds() >= j.traffic.calm.seconds()/2 {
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

// unexplained lists the slow periods in the time that no incident is charged with.
func (j *judge) unexplained(rest spans) (periods []SlowPeriod) {
	p := j.mainPace()
	rest = rest.within(p.active(j.span))
	if j.past.slower {
		for _, part := range rest {
			slowdown := p.slowdown(p.expected, part)
			if slowdown >= leastRegression && part.End-part.Start >= leastCalm {
				periods = append(periods, SlowPeriod{Interval: part, Slowdown: Figure(slowdown), TimeLostSeconds: Figure(slowdown * part.Seconds())})
			}
		}
		return periods
	}
	for _, dip := range p.dips(rest) {
		slowdown := p.slowdown(p.usual, dip)
		periods = append(periods, SlowPeriod{Interval: dip, Slowdown: Figure(slowdown), TimeLostSeconds: Figure(slowdown * dip.Seconds())})
	}
	markCheckpoints(periods)
	return periods
}

// markCheckpoints finds three or more losses of about the same size at about the same distance.
func markCheckpoints(periods []SlowPeriod) {
	var losses, distances []float64
	for _, period := range periods {
		losses = append(losses, float64(period.TimeLostSeconds))
	}
	near := func(x, usual float64) bool { return math.Abs(x/usual-1) <= 0.3 }
	var alike []*SlowPeriod
	for i, usual := 0, median(losses); i < len(periods); i++ {
		if !near(losses[i], usual) {
			continue
		}
		if len(alike) > 0 {
			distances = append(distances, (periods[i].Start - alike[len(alike)-1].Start).Seconds())
		}
		alike = append(alike, &periods[i])
	}
	if usual := median(distances); len(alike) >= 3 && near(quantile(distances, 0.2), usual) && near(quantile(distances, 0.8), usual) {
		for _, period := range alike {
			period.Checkpoint = true
		}
	}
}

func unexplainedSpans(slow []SlowPeriod) (parts spans) {
	for _, period := range slow {
		if period.IncidentID == "" && !period.Checkpoint {
			parts = append(parts, period.Interval)
		}
	}
	return parts
}

// pausedWhileSlow is the paused share of the worst rail in slow periods without an incident, if that
// is far above the rest of the run. The fabric cannot be cleared then, though no port can be named.
func (j *judge) pausedWhileSlow(slow []SlowPeriod) float64 {
	parts := unexplainedSpans(slow)
	if paused := j.worstLanePause(parts); paused >= 2*leastStall+j.worstLanePause(j.untroubled(slow)) {
		return min(1, paused)
	}
	return 0
}

func (j *judge) untroubled(slow []SlowPeriod) spans {
	rest := j.traffic.calm
	for _, period := range firstFew(slow, maxListed) {
		rest = rest.without(period.Interval)
	}
	return rest
}

// changesBefore lists the changes on the job's paths, or at the root of an incident, that precede a slow period.
func (j *judge) changesBefore(slow []SlowPeriod) []fabric.ConfigChange {
	changes := []fabric.ConfigChange{}
	for _, c := range j.ConfigChanges {
		atRoot := slices.ContainsFunc(j.suspects, func(s *suspect) bool {
			return s.SlowedJob && (c.PortID == s.PortID || c.PortID == s.Peer || c.PortID == fabric.PortID{Device: s.Device})
		})
		precedes := slices.ContainsFunc(slow, func(p SlowPeriod) bool {
			return !p.Checkpoint && c.Time >= p.Start-changeLead && c.Time <= min(p.End, p.Start+changeLag)
		})
		sinceEarlier := j.past.slower && c.Time >= j.past.lastEnd && c.Time <= j.span.Start+changeLag
		if (atRoot || j.footprint.affectedBy(c.PortID)) && (precedes || sinceEarlier) {
			changes = append(changes, c)
		}
	}
	return latestChanges(changes)
}

func latestChanges(changes []fabric.ConfigChange) []fabric.ConfigChange {
	slices.SortStableFunc(changes, func(a, b fabric.ConfigChange) int { return cmp.Compare(a.Time, b.Time) })
	return changes[max(0, len(changes)-maxListed):]
}
