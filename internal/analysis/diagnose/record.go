package diagnose

import (
	"slices"

	"railscope/fabric"
)

// take brings the record up to date with a finding of its cause. With anew, the finding replaces all that it said.
func (r *trackedIncident) take(w *window, f *finding, anew bool) {
	now, during := w.interval(w.span).End, w.interval(f.span)
	r.found = true
	// While all of the evidence is in view a later opinion is a better one. After that, it only adds.
	inView := anew || r.covers(w, during)
	if !anew && (!inView || r.End != 0) && during.End <= r.described {
		return
	}
	if during.End > r.last || anew {
		r.End = 0
	}
	returned := f.kind == fabric.LinkDown && !anew && !r.restored && during.Start > r.last+w.step && f.root.seenUp(f.first-1)
	r.last = max(r.last, during.End)
	if inView {
		r.last = during.End
		if r.End != 0 {
			r.End = r.last
		}
	}
	root, _ := f.ids()
	same := !anew && !returned && !r.restored && (f.kind == r.Kind && root == r.PortID || !inView)
	if same && !w.final && now-r.describedAt < describeTime {
		return
	}
	next := w.draftIncident(f)
	if !inView {
		next = r.extendedBy(next, returned)
	}
	next.ID, next.End, next.Window = r.ID, r.End, extendTraces(r.Window, next.Window)
	r.Incident, r.described, r.describedAt, r.restored = next, during.End, now, false
	r.causeKeys = causeKeysOf(r.Kind, r.PortID, r.Peer, r.Plane)
	r.Harmless = r.costsNothing(w)
}

// covers reports whether a finding holds all of the record's evidence, give or take its edges.
func (r *trackedIncident) covers(w *window, during fabric.Interval) bool {
	edge := 3 * w.step
	return !r.restored && r.Start > w.interval(w.span).Start+edge && during.Start <= r.Start+edge && during.End >= r.last-edge
}

// extendedBy is the incident with what a report of only its latest part adds.
func (r *trackedIncident) extendedBy(next fabric.Incident, returned bool) fabric.Incident {
	merged := next
	milder := r.Kind.Traits().Includes == next.Kind
	switch {
	case milder || next.Kind == r.Kind && !returned && next.Confidence < r.Confidence:
		merged = r.Incident
		merged.Window = next.Window
	case returned && r.Kind == fabric.LinkDown:
		merged.Kind = fabric.LinkFlap
		merged.Summary = "The link at " + r.String() + " keeps going down."
		merged.Evidence = append([]string{"It was also down from " + r.Start.String() + " to " + r.described.String() + "."}, next.Evidence...)
	}
	merged.Start = min(r.Start, next.Start)
	merged.RecoverySeconds = max(r.RecoverySeconds, next.RecoverySeconds)
	if len(merged.Path) < len(r.Path) {
		merged.Path = r.Path
	}
	merged.Victims = append(slices.Clone(r.Victims), next.Victims...)
	slices.SortFunc(merged.Victims, fabric.PortID.Compare)
	merged.Victims = slices.Compact(merged.Victims)
	merged.Jobs, merged.Runs = slices.Clone(r.Jobs), slices.Clone(r.Runs)
	for i, run := range next.Runs {
		if !slices.Contains(merged.Runs, run) {
			merged.Jobs, merged.Runs = append(merged.Jobs, next.Jobs[i]), append(merged.Runs, run)
		}
	}
	return merged
}

// absorb ends the records that turned out to be this one. They have been stored, so they cannot be unsaid.
func (r *trackedIncident) absorb(others []*trackedIncident) {
	for _, other := range others {
		if other.End == 0 {
			other.End, other.causeKeys = other.Start, nil
			other.Summary = "Part of incident " + r.ID + "."
			other.Jobs, other.Runs = []string{}, []string{}
		}
	}
}

func (r *trackedIncident) rejoinTime(w *window) fabric.Time {
	if r.Kind.Traits().Rejoin == fabric.RejoinsLate {
		return flapRejoinTime
	}
	return max(rejoinTime, 3*w.step)
}

// over reports whether the cause has stopped. A root that is not measured has not been seen to recover.
func (r *trackedIncident) over(w *window, now fabric.Time) bool {
	if r.restored && (w.final || r.Start > now) {
		return false // a replay says nothing about an incident of another time
	}
	if w.final || now-r.last > max(blindTime, 5*w.step) || now < r.last-depth*w.step {
		return true
	}
	if r.Kind.Traits().Link == fabric.LinkLosesNIC && !r.restored {
		return !r.found // a NIC that has been released is never measured again
	}
	measured, samplePeriod, idleGap := tick(0), tick(1), tick(0)
	for _, label := range w.site.Topology.Device(r.Device) {
		if label.PortID == r.PortID || r.Port == fabric.WholeDevice {
			for _, end := range w.port(label.PortID).ends() {
				measured, samplePeriod, idleGap = max(measured, end.head), max(samplePeriod, end.samplePeriod), max(idleGap, end.idleGap)
			}
		}
	}
	quiet := max(quietTime, 2*fabric.Time(samplePeriod)*w.step)
	if showsInTraffic(r.Kind.Traits()) {
		quiet += 2 * fabric.Time(idleGap) * w.step
	}
	if r.restored {
		quiet = max(rejoinTime, 3*quiet)
	}
	return fabric.Time(measured)*w.step-r.last >= quiet
}

// showsInTraffic is true of a cause that gives no evidence between two steps of a job.
func showsInTraffic(t fabric.Traits) bool {
	return t.Link == fabric.LinkUnrouted || t.Link == fabric.LinkStaysUp && t.Traffic != fabric.TrafficBlocked
}
