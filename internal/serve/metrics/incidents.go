package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

const (
	// incidentLinger keeps an incident exported after its end, for longer than a scrape.
	incidentLinger = fabric.Minute
	maxJobsInLabel = 10
)

var (
	incidentActive = gauge("incident_active",
		"id kind "+portLabelNames+" peer_device peer_port jobs owner impact planned",
		"1 for each open incident, at its root cause. Its labels change only when planned does or it turns out to be a lost NIC, so an alert fires once.").whole()
	incidentVictims    = gauge("incident_victims", "id", "Ports that the incident has harmed so far.").whole()
	incidentJobs       = gauge("incident_jobs", "id", "Jobs that the incident has affected so far.").whole()
	incidentHarmless   = gauge("incident_harmless", "id", "1 while the speed of each of the incident's jobs is measured, and none has lost any.").whole()
	incidentConfidence = gauge("incident_confidence_ratio", "id", "How sure the diagnosis is, from 0 to 1.").whole()
	incidentStart      = gauge("incident_start_time_seconds", "id", "When the incident began, in Unix time.").whole()
)

// collectIncidents returns the incidents that are exported, here or by the leader.
func (e *Exporter) collectIncidents(out *scrapeCopy, now fabric.Time, topology *fabric.Topology) (active []fabric.Incident) {
	if e.deps.Incidents == nil {
		return nil
	}
	fixed, follows := map[string]labels{}, e.follows()
	for _, in := range e.deps.Incidents() {
		if fixed[in.ID] != "" || (in.End != 0 && now-in.End > incidentLinger) {
			continue
		}
		fixed[in.ID] = e.incidents[in.ID]
		if needsNewAlert(&in, fixed[in.ID]) {
			fixed[in.ID] = incidentLabels(&in, topology)
		}
		active = append(active, in)
		if follows {
			continue
		}
		out.add(incidentActive, out.ref(fixed[in.ID]), 1)
		id := out.ref(labels("").with("id", in.ID))
		out.add(incidentVictims, id, float64(len(in.Victims)))
		out.add(incidentJobs, id, float64(len(in.Jobs)))
		harmless := 0.0
		if in.Harmless {
			harmless = 1
		}
		out.add(incidentHarmless, id, harmless)
		out.add(incidentConfidence, id, in.Confidence)
		out.add(incidentStart, id, in.Start.Seconds())
	}
	e.incidents = fixed
	return active
}

// needsNewAlert reports whether an incident's labels must change. One that outlasts its maintenance window
// gets its page after all, and a link that turns out to be a lost NIC goes to the host's team.
func needsNewAlert(in *fabric.Incident, exported labels) bool {
	has := func(name, value string) bool {
		return strings.Contains(string(exported), string(labels("").with(name, value)))
	}
	becameLostNIC := in.Kind.Traits().Link == fabric.LinkLosesNIC && !has("kind", string(in.Kind))
	return becameLostNIC || !has("planned", strconv.FormatBool(in.Planned))
}

func incidentLabels(in *fabric.Incident, topology *fabric.Topology) labels {
	owner := "network"
	if in.InHost {
		owner = "host"
	}
	return labels("").with(
		"id", in.ID, "kind", string(in.Kind), "device", in.Device, "port", in.Port,
		"role", string(roleOf(topology, in.PortID)), "rail", in.Rail.String(), "plane", in.Plane.String(),
		"peer_device", in.Peer.Device, "peer_port", in.Peer.Port, "jobs", jobList(in.Jobs),
		"owner", owner, "impact", impact(in, topology), "planned", strconv.FormatBool(in.Planned))
}

func jobList(jobs []string) string {
	jobs = slices.Compact(slices.SortedFunc(slices.Values(jobs), fabric.CompareNames))
	if extra := len(jobs) - maxJobsInLabel; extra > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(jobs[:maxJobsInLabel], ","), extra)
	}
	return strings.Join(jobs, ",")
}

// impact is what an incident does to any job that it touches.
func impact(in *fabric.Incident, topology *fabric.Topology) string {
	if root := topology.Port(in.PortID); root != nil && root.Membership == fabric.OutsideFabric {
		return "none"
	}
	switch in.Kind.Traits().Impact {
	case fabric.Slowdown:
		return "slowdown"
	case fabric.Stall:
		return "stall"
	case fabric.StallUnlessRedundant:
		if hasSibling(topology, in.PortID, in.Peer) && hasSibling(topology, in.Peer, in.PortID) {
			return "redundancy"
		}
		return "stall"
	}
	return "unknown"
}

// hasSibling reports whether the switch of port has another cable to the tier of peer.
func hasSibling(topology *fabric.Topology, port, peer fabric.PortID) bool {
	if peer.IsZero() || roleOf(topology, port) == fabric.Host {
		return false
	}
	tier := roleOf(topology, peer)
	return slices.ContainsFunc(topology.Device(port.Device), func(other fabric.Port) bool {
		return other.PortID != port && !other.Peer.IsZero() && roleOf(topology, other.Peer) == tier
	})
}
