package diagnose

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"railscope/fabric"
)

const (
	// An incident ends once its root has been measured and quiet for quietTime, or unmeasured for blindTime.
	quietTime = 10 * fabric.Second
	blindTime = 5 * fabric.Minute
	// A cause that returns within rejoinTime is the same incident. A link gets longer, since flaps can be slow.
	rejoinTime     = 45 * fabric.Second
	flapRejoinTime = 10 * fabric.Minute
	// An open incident is described afresh every describeTime, and stored at least every storeTime.
	describeTime = 3 * fabric.Second
	storeTime    = 30 * fabric.Second
)

// trackedIncident is an incident that is open, or that ended lately.
type trackedIncident struct {
	fabric.Incident
	causeKeys []causeKey
	// last is the end of the latest evidence, and described that of the evidence in the text.
	last, described fabric.Time
	// stored is the incident as Step last returned it.
	stored                fabric.Incident
	describedAt, storedAt fabric.Time
	// restored marks an open incident from before a restart that has had no evidence since.
	restored bool
	found    bool
	// lag is added to its times as it is given out, since long ticks do not end when its root is read.
	lag fabric.Time
	// costs are by run ID.
	costs map[string]runCost
}

// tracker keeps one incident for each cause.
type tracker struct{ records []*trackedIncident }

func (t *tracker) restore(recent []fabric.Incident) {
	for _, incident := range recent {
		if slices.ContainsFunc(t.records, func(r *trackedIncident) bool { return r.ID == incident.ID }) {
			continue
		}
		r := &trackedIncident{Incident: incident, stored: incident, last: incident.End, described: incident.End, restored: incident.End == 0}
		r.causeKeys = causeKeysOf(r.Kind, r.PortID, r.Peer, r.Plane)
		t.records = append(t.records, r)
	}
	slices.SortStableFunc(t.records, func(a, b *trackedIncident) int { return cmp.Compare(a.Start, b.Start) })
}

func (t *tracker) open() []fabric.Incident {
	var open []fabric.Incident
	for _, r := range t.records {
		if incident := r.dated(); incident.End == 0 {
			incident.Window = nil
			open = append(open, incident)
		}
	}
	slices.SortStableFunc(open, func(a, b fabric.Incident) int { return cmp.Compare(a.Start, b.Start) })
	return open
}

func (t *tracker) standing() map[causeKey]bool {
	standing := map[causeKey]bool{}
	for _, r := range t.records {
		for _, c := range r.causeKeys {
			if r.End == 0 {
				standing[c] = true
			}
		}
	}
	return standing
}

// faded lists the incidents in view that have ended or are no longer found, since their effects may still show.
func (t *tracker) faded(w *window) []finding {
	var faded []finding
	for _, r := range t.records {
		s := span{w.tickAt(r.Start) + 1, w.tickAt(r.last)}
		root := w.port(r.PortID)
		// A lost NIC or route is found from the present state and not from samples, so it may be gone from one step to the next.
		link := r.Kind.Traits().Link
		hasFaded := !r.found || r.End != 0 || link == fabric.LinkLosesNIC || link == fabric.LinkUnrouted
		// Silent loss is diagnosed by exclusion, so it accounts for nothing else.
		explainsOthers := r.causeKeys != nil && r.Kind.Traits().Family != fabric.FamilySilentLoss
		if root != nil && hasFaded && explainsOthers && s.overlaps(w.span) {
			faded = append(faded, finding{kind: r.Kind, root: root, span: s.clip(w.span)})
		}
	}
	return faded
}

func (t *tracker) update(w *window, found []finding) []fabric.Incident {
	now, byClaim := w.interval(w.span).End, map[causeKey][]*trackedIncident{}
	for _, r := range t.records {
		r.found = false
		if r.last == 0 {
			r.last = max(r.Start, now-w.step)
		}
		for _, c := range r.causeKeys {
			byClaim[c] = append(byClaim[c], r)
		}
	}
	var unmatched []*finding
	for i := range found {
		f := &found[i]
		if same := w.matching(byClaim, f.causeKeys(), w.interval(f.span)); len(same) > 0 {
			same[0].take(w, f, false)
			same[0].absorb(same[1:])
		} else if f.last >= w.last-2*w.ticks(slowDeviceWait)-f.root.samplePeriod-1 {
			unmatched = append(unmatched, f)
		}
	}
	for _, f := range unmatched {
		t.begin(w, f, byClaim)
	}
	return t.publish(w, now)
}

// matching lists the records that have one of the claims, near enough in time, oldest first.
func (w *window) matching(byClaim map[causeKey][]*trackedIncident, causeKeys []causeKey, during fabric.Interval) []*trackedIncident {
	var same []*trackedIncident
	for _, c := range causeKeys {
		for _, r := range byClaim[c] {
			if during.End > r.Start && (r.End == 0 || during.Start <= r.End+r.rejoinTime(w)) && !slices.Contains(same, r) {
				same = append(same, r)
			}
		}
	}
	slices.SortStableFunc(same, func(a, b *trackedIncident) int { return cmp.Compare(a.Start, b.Start) })
	return same
}

// begin opens an incident for f, or turns into it a first guess that nothing supports any more.
func (t *tracker) begin(w *window, f *finding, byClaim map[causeKey][]*trackedIncident) {
	during := w.interval(f.span)
	// Silent loss is diagnosed by exclusion, so any cause may turn out to be behind it.
	replaced := append(f.replaces, causeKey{fabric.FamilySilentLoss, planeID(f.root.Plane)})
	guesses := slices.DeleteFunc(w.matching(byClaim, replaced, during), func(r *trackedIncident) bool {
		return r.found || r.restored || r.Start < during.Start-max(2*slowDeviceWait*fabric.Second, 2*w.step) || r.last < during.Start
	})
	if len(guesses) > 0 {
		guesses[0].take(w, f, true)
		guesses[0].absorb(guesses[1:])
		return
	}
	root, _ := f.ids()
	r := &trackedIncident{}
	r.ID, r.Start = incidentID(f.traits().Family, root, during.Start), during.Start
	if w.step > 2*fabric.Second {
		r.lag = f.root.measuredEnd().lag / fabric.Second * fabric.Second
	}
	r.take(w, f, true)
	t.records = append(t.records, r)
}

// incidentID must not change, or a replay would store its incidents a second time. It counts families from 0.
func incidentID(family fabric.Family, root fabric.PortID, start fabric.Time) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %d", family-1, root, start))
	return fmt.Sprintf("%s-%x", start.UTC().Format("20060102-150405"), sum[:4])
}

// publish ends the incidents that have gone quiet, and returns those that are worth storing.
func (t *tracker) publish(w *window, now fabric.Time) []fabric.Incident {
	var changed []fabric.Incident
	for _, r := range t.records {
		if r.End == 0 && r.over(w, now) {
			r.End = r.last
			if root := w.port(r.PortID); root != nil {
				r.Window = extendTraces(r.Window, w.traces(root.ends()))
			}
		}
		incident := r.dated()
		if r.restored {
			incident.Window = nil
		}
		if r.worthStoring(now) {
			changed, r.stored, r.storedAt = append(changed, incident), r.Incident, now
		}
	}
	t.records = slices.DeleteFunc(t.records, func(r *trackedIncident) bool {
		return r.End != 0 && now > r.End+r.rejoinTime(w)+depth*w.step
	})
	return changed
}

func (r *trackedIncident) dated() fabric.Incident {
	incident := r.Incident
	incident.Start += r.lag
	if incident.End != 0 {
		incident.End += r.lag
	}
	return incident
}

func (r *trackedIncident) worthStoring(now fabric.Time) bool {
	a, b := &r.Incident, &r.stored
	if a.ID != b.ID || a.Kind != b.Kind || a.PortID != b.PortID || a.Interval != b.Interval || a.Harmless != b.Harmless || !slices.Equal(a.Runs, b.Runs) {
		return true
	}
	return r.describedAt > r.storedAt && (now-r.storedAt >= storeTime || a.End != 0 && !slices.Equal(a.Evidence, b.Evidence) ||
		len(a.Victims) > 2*len(b.Victims) || a.RecoverySeconds != b.RecoverySeconds)
}
