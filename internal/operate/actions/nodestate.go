package actions

import (
	"crypto/rand"
	"encoding/json"
	"slices"

	"railscope/fabric"
	"railscope/internal/operate/health"
)

// NoteKind marks actions in the history.
const NoteKind = "action"

// What a note can tell.
const (
	held     = "hold"
	extended = "extend"
	returned = "release"
	// releasedByHand is a release by a person, through railscope or at the scheduler.
	releasedByHand = "manual_release"
	takenOver      = "taken_over"
	failed         = "failed"
	capped         = "capped"
	published      = "publish"
)

// detail is the JSON of a note. A node's record follows from its notes alone, so it survives restarts.
type detail struct {
	Action string `json:"action"`
	ClusterID
	DryRun bool `json:"dry_run"`
	// Faults are the incidents that the action was about, and Ports the links that they were on.
	Faults []string        `json:"faults,omitempty"`
	Ports  []fabric.PortID `json:"ports,omitempty"`
	// UnderLoad says that a fault is of a kind that an idle link hides.
	UnderLoad bool `json:"under_load,omitempty"`
}

// holdReason describes what makes a node unhealthy.
func holdReason(action string, v health.Verdict) detail {
	d := detail{Action: action}
	for _, reason := range v.Reasons {
		if reason.Status != health.Unhealthy {
			continue
		}
		fault := reason.IncidentID
		if fault == "" {
			fault = reason.Device + ":" + reason.Port
		}
		d.Faults, d.Ports = append(d.Faults, fault), append(d.Ports, reason.PortID)
		d.UnderLoad = d.UnderLoad || reason.Traits().Repair == fabric.ProvenByTraffic
	}
	return d
}

// A nodeState is what is remembered of one node.
type nodeState struct {
	// reason is what the node is held for, or nil.
	reason *detail
	holds  []fabric.Time
	// manualReleases are the faults in spite of which a person returned the node.
	manualReleases []string
	// baseline is what the charged ports had carried when the node was last not healthy.
	baseline map[fabric.PortID]float64
	// After a failure, the node is left alone until retryAt.
	failure string
	// attempted is a hold whose call failed, and which may have worked all the same.
	attempted *detail
	retryAt   fabric.Time
}

func (r *nodeState) apply(at fabric.Time, d detail) {
	switch d.Action {
	case held:
		r.reason, r.holds, r.baseline = &d, append(r.holds, at), nil
	case extended:
		r.reason, r.baseline = &d, nil
	case returned, takenOver:
		r.reason = nil
	case releasedByHand:
		*r = nodeState{manualReleases: d.Faults}
	}
}

// joined adds what a node is already held for.
func (r *nodeState) joined(d detail) detail {
	if r.reason != nil {
		d.Faults, d.Ports = union(r.reason.Faults, d.Faults), union(r.reason.Ports, d.Ports)
		d.UnderLoad = d.UnderLoad || r.reason.UnderLoad
	}
	return d
}

func union[T comparable](a, b []T) []T {
	all := slices.Clone(a)
	for _, x := range b {
		if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return all
}

func (d detail) note(at fabric.Time, author, node, text string) fabric.Note {
	document, _ := json.Marshal(d) // strings and flags always encode
	if d.DryRun {
		text = "Dry run: " + text
	}
	return fabric.Note{
		Kind: NoteKind, ID: rand.Text(), Interval: fabric.Interval{Start: at, End: at},
		Author: author, Subject: node, Text: text, Detail: string(document),
	}
}
