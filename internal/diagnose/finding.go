package diagnose

import (
	"fmt"
	"math"
	"slices"

	"railscope/fabric"
)

// finding is a cause that a detector sees in the window.
type finding struct {
	kind fabric.IncidentKind
	root *port
	span
	// whole says that the root is all of its device.
	whole bool
	// involved lists the other ports that are part of the cause.
	involved []*port
	// replaces lists the first guesses that this finding shows to be wrong.
	replaces []claim
	// describe is put off until an incident needs it, since it may walk the whole fabric.
	describe func(*report)
}

// family groups the kinds that one cause may be taken for as its evidence grows.
type family uint8

const (
	nicPause family = iota
	congestion
	deadlock
	dropping
	misqueued
	imbalance
	outage
	corruption
	vanishing
	routing
	missing
)

// claim is the identity of a cause. Findings and incidents that share one are the same.
type claim struct {
	family family
	fabric.PortID
}

func wholeID(device string) fabric.PortID {
	return fabric.PortID{Device: device, Port: fabric.WholeDevice}
}

func planeID(plane fabric.Index) fabric.PortID { return fabric.PortID{Port: "plane " + plane.String()} }

// claimsOf depends only on what is stored of an incident, so that it holds across a restart.
func claimsOf(kind fabric.IncidentKind, root, peer fabric.PortID, plane fabric.Index) []claim {
	link := func(f family) []claim {
		if peer.IsZero() {
			return []claim{{f, root}}
		}
		return []claim{{f, root}, {f, peer}}
	}
	switch kind {
	case fabric.NICPauseStorm, fabric.SlowReceiver:
		return link(nicPause)
	case fabric.Incast, fabric.ECNInactive:
		return link(congestion)
	case fabric.LinkFlap, fabric.LinkDown:
		return link(outage)
	case fabric.BadLink:
		return link(corruption)
	case fabric.RoutingDown:
		return link(routing)
	case fabric.LosslessDrops:
		return []claim{{dropping, wholeID(root.Device)}}
	case fabric.WrongQueue:
		return []claim{{misqueued, wholeID(root.Device)}}
	case fabric.ECMPImbalance:
		return []claim{{imbalance, wholeID(root.Device)}}
	case fabric.NICLost:
		return []claim{{missing, wholeID(root.Device)}}
	case fabric.PlaneDown:
		return []claim{{outage, planeID(plane)}}
	case fabric.PFCDeadlock:
		return []claim{{deadlock, planeID(plane)}}
	default:
		return []claim{{vanishing, planeID(plane)}}
	}
}

func (f *finding) ids() (root, peer fabric.PortID) {
	if f.whole {
		return wholeID(f.root.Device), fabric.PortID{}
	}
	return f.root.PortID, f.root.Peer
}

func (f *finding) claims() []claim {
	root, peer := f.ids()
	return claimsOf(f.kind, root, peer, f.root.Plane)
}

func (f *finding) is(kinds ...fabric.IncidentKind) bool { return slices.Contains(kinds, f.kind) }

// touches reports whether p is at either end of one of the finding's links.
func (f *finding) touches(p *port) bool {
	return f.root == p || f.root == p.peer || slices.Contains(f.involved, p) || slices.Contains(f.involved, p.peer)
}

// stands reports whether an incident is open for the cause. It then takes less evidence to go on.
func (w *window) stands(kind fabric.IncidentKind, p *port) bool {
	return len(w.standing) > 0 && w.standing[claimsOf(kind, p.PortID, p.Peer, p.Plane)[0]]
}

// report is an incident in the making.
type report struct {
	fabric.Incident
	w *window
	*finding
	victims []*port
	// shown are the further ports whose signals belong in the incident's window.
	shown []*port
}

func (w *window) report(f *finding) fabric.Incident {
	r := &report{w: w, finding: f}
	r.Kind, r.Interval, r.Confidence = f.kind, w.interval(f.span), 0.95
	r.PortID, r.Peer = f.ids()
	r.Rail, r.Plane, r.Queue = f.root.Rail, f.root.Plane, f.root.RoCEQueue
	r.Path, r.Victims = []fabric.Hop{}, []fabric.PortID{}
	if f.is(fabric.LinkDown, fabric.LinkFlap, fabric.PlaneDown, fabric.BadLink, fabric.RoutingDown, fabric.NICLost) {
		r.Queue = fabric.None
	}
	f.describe(r)
	r.noteDropReasons()
	if f.first <= w.first {
		r.note("These figures are of %.0f s, and the incident began before them.", r.Seconds())
	}
	if grain := f.root.linkGrain(); w.seconds(int(grain)) > 3 {
		r.doubt(0.85, "The port is sampled every %.0f s, so the start and end are no more exact than that.", w.seconds(int(grain)))
	}
	if f.root.peer == nil && !f.whole && !f.is(fabric.NICLost) {
		r.doubt(0.8, "Neither the cabling plan nor LLDP says what %s is connected to.", f.root.PortID)
	}
	r.victims = slices.SortedFunc(slices.Values(r.victims), comparePorts)
	r.victims = slices.DeleteFunc(slices.Compact(r.victims), func(p *port) bool { return !f.whole && (p == f.root || p == f.root.peer) })
	for _, p := range r.victims {
		r.Victims = append(r.Victims, p.PortID)
	}
	r.listJobs()
	r.Confidence = math.Round(r.Confidence*100) / 100
	r.Window = w.traces(slices.Concat(f.root.ends(), r.shown, f.involved, r.victims))
	return r.Incident
}

func (r *report) note(format string, args ...any) {
	r.Evidence = append(r.Evidence, fmt.Sprintf(format, args...))
}

// doubt lowers the confidence by a factor, and says why.
func (r *report) doubt(factor float64, format string, args ...any) {
	r.Confidence *= factor
	r.note(format, args...)
}
