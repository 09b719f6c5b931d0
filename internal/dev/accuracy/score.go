package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/internal/analysis/explain"
	"railscope/internal/sim"
)

const (
	// The table's row for an incident that no fault caused, and its columns for a fault that was not found.
	noFault    fabric.IncidentKind = "(no fault)"
	wrongPort  fabric.IncidentKind = "port"
	noIncident fabric.IncidentKind = "none"

	notableSlowdown = 0.2
	stormSamples    = 3
	datedWithin     = 3 * fabric.Second
)

// ratio is so many of so many.
type ratio struct{ hits, of int }

func (r *ratio) add(hit bool) {
	r.of++
	if hit {
		r.hits++
	}
}

// scorecard adds up outcomes.
type scorecard struct {
	// confusion counts faults by their kind, and then by what they were taken for.
	confusion map[[2]fabric.IncidentKind]int
	// diagnosed counts scenarios with faults. One is right when each fault has its kind and root, and there is no other incident.
	diagnosed, falseAlarms, verdicts, promptStorms ratio
	// cleared counts the jobs that the fabric slowed by a fifth or more, and is a hit for one that is told not_fabric.
	cleared ratio
	// dated counts the faults found at sites that sample every second, and whose steps are about as short.
	dated     ratio
	twoFaults int
}

// add scores an outcome, and says what was wrong with it.
func (c *scorecard) add(o outcome) (wrong []string) {
	causes := slices.DeleteFunc(slices.Clone(o.truth.Causes), func(cause sim.Cause) bool { return !cause.Incident })
	wrong = c.addIncidents(o, causes)
	for _, run := range slices.Sorted(maps.Keys(o.verdicts)) {
		if !slices.ContainsFunc(causes, func(cause sim.Cause) bool { return cause.Slowdown[run] >= notableSlowdown }) {
			continue
		}
		cleared := o.verdicts[run].Verdict == explain.NotFabric
		c.cleared.add(cleared)
		if cleared {
			wrong = append(wrong, fmt.Sprintf("CLEARED %s: %s", run, o.verdicts[run].Summary))
		}
	}
	for _, run := range slices.Sorted(maps.Keys(o.truth.Verdicts)) {
		want, got := o.truth.Verdicts[run], o.verdicts[run]
		// Without every NIC's counters, a job that was slow cannot be cleared.
		wasSlow := slices.ContainsFunc(o.truth.Causes, func(cause sim.Cause) bool { return cause.Slowdown[run] >= notableSlowdown })
		if want == string(explain.NotFabric) && wasSlow && o.scenario.Noise.NoAgents > 0 {
			continue
		}
		c.verdicts.add(string(got.Verdict) == want)
		if string(got.Verdict) != want {
			wrong = append(wrong, fmt.Sprintf("verdict on %s is %s, not %s: %s", run, got.Verdict, want, got.Summary))
		}
	}
	return wrong
}

func (c *scorecard) addIncidents(o outcome, causes []sim.Cause) (wrong []string) {
	left := slices.Clone(o.incidents)
	take := func(fits func(fabric.Incident) bool) (fabric.Incident, bool) {
		i := slices.IndexFunc(left, fits)
		if i < 0 {
			return fabric.Incident{}, false
		}
		incident := left[i]
		left = slices.Delete(left, i, i+1)
		return incident, true
	}
	var missed []sim.Cause
	for _, cause := range causes {
		incident, ok := take(func(i fabric.Incident) bool {
			return i.Kind == cause.Kind && slices.Contains(cause.Roots, i.PortID) && i.Overlaps(cause.Interval)
		})
		if ok {
			wrong = append(wrong, c.addFound(o, cause, incident)...)
		} else if !cause.Optional {
			missed = append(missed, cause)
		}
	}
	right := len(missed) == 0 && len(left) == 0
	for _, cause := range missed {
		var taken fabric.IncidentKind
		_, atWrongPort := take(func(i fabric.Incident) bool { return i.Kind == cause.Kind })
		if atWrongPort {
			taken = wrongPort
		} else {
			other, _ := take(func(i fabric.Incident) bool { return i.Overlaps(cause.Interval) })
			taken = cmp.Or(other.Kind, noIncident)
		}
		c.count(cause.Kind, taken)
		wrong = append(wrong, fmt.Sprintf("%s gave %s", cause.Kind, taken))
		if cause.Kind == fabric.NICPauseStorm {
			c.promptStorms.add(false)
		}
	}
	for _, incident := range left {
		c.count(noFault, incident.Kind)
		wrong = append(wrong, fmt.Sprintf("false %s", incident.Kind))
	}
	if len(causes) > 0 {
		c.diagnosed.add(right)
		c.twoFaults += len(causes) / 2
		return wrong
	}
	c.falseAlarms.add(!right)
	if right {
		c.count(noFault, noIncident)
	}
	return wrong
}

func (c *scorecard) addFound(o outcome, cause sim.Cause, incident fabric.Incident) (wrong []string) {
	c.count(cause.Kind, cause.Kind)
	if o.scenario.Noise.SlowDevices == 0 && max(o.scenario.Sampling.Seconds(), o.setting.Pace.Step[1]) < 1.5 {
		off := max(incident.Start-cause.Start, cause.Start-incident.Start, incident.End-cause.End, cause.End-incident.End)
		c.dated.add(off <= datedWithin)
		if off > datedWithin {
			wrong = append(wrong, fmt.Sprintf("%s dated %.0f s off", cause.Kind, off.Seconds()))
		}
	}
	if cause.Kind == fabric.NICPauseStorm {
		n := o.samplesTaken(cause, incident)
		c.promptStorms.add(n <= stormSamples)
		if n > stormSamples {
			wrong = append(wrong, fmt.Sprintf("storm named after %d samples", n))
		}
	}
	return wrong
}

func (c *scorecard) count(fault, taken fabric.IncidentKind) {
	if c.confusion == nil {
		c.confusion = map[[2]fabric.IncidentKind]int{}
	}
	c.confusion[[2]fabric.IncidentKind{fault, taken}]++
}
