package audit

import (
	"fmt"

	"railscope/fabric"
)

// checkCabling sets LLDP and link states against the plan. A link that is up without LLDP is unknown.
func (a *auditor) checkCabling() {
	links := a.links()
	for _, p := range links {
		far := a.peer(p)
		switch {
		case !p.Observed || p.Planned == p.Peer || a.recabled[p.PortID]:
		case !p.Planned.IsZero() || !far.Planned.IsZero():
			a.miscabled(p, far)
		case a.isPlannedSwitch(p), a.isPlannedSwitch(far) && IsFrontPanel(far.Port):
			a.reportCabling(p.PortID, Finding{
				Kind: UnplannedLink, Severity: Warning, Expected: "no cable", Seen: "a cable to " + p.Peer.String(),
				Remedy: "add this link to the plan, or remove the cable", Ports: []fabric.PortID{p.PortID, p.Peer},
			})
		}
	}
	for _, p := range links {
		if p.Planned == p.Peer && a.IsDown(p) {
			a.missing(p)
		}
	}
}

func (a *auditor) reportCabling(at fabric.PortID, f Finding) {
	for _, id := range f.Ports {
		a.recabled[id], a.recabled[fabric.PortID{Device: id.Device}] = true, true
	}
	a.report(at, f)
}

func (a *auditor) missing(p *fabric.Port) {
	f := Finding{
		Kind: MissingLink, Severity: Critical, Expected: "a link to " + p.Planned.String(), Seen: "the link is down",
		Remedy: "check that the cable is there and seated at both ends, then the modules", Ports: []fabric.PortID{p.PortID, p.Planned},
	}
	for _, end := range f.Ports {
		if a.ownFact(end, fabric.LinkAdmin, "") == "down" {
			f.Seen, f.Remedy = end.String()+" is shut down", "enable "+end.String()+", or take the link out of the plan"
		}
	}
	a.reportCabling(p.PortID, f)
}

func (a *auditor) miscabled(p, far *fabric.Port) {
	if p.Planned.IsZero() {
		p, far = far, p
	}
	// wanted should have far's end of the cable. If it has the cable that far should have, they are a swapped pair.
	wanted := a.Topology.Port(p.Planned)
	if wanted.Observed && wanted.Peer == far.Planned {
		a.swapped(p, a.peer(wanted))
		return
	}
	a.reportCabling(p.PortID, Finding{
		Kind: Miscabled, Severity: Critical,
		Expected: "a cable to " + a.plannedPlace(wanted), Seen: "a cable to " + a.plannedPlace(far),
		Remedy: fmt.Sprintf("move the cable of %s from %s to %s, or correct the plan", p.PortID, far.PortID, wanted.PortID),
		Ports:  []fabric.PortID{p.PortID, far.PortID, wanted.PortID},
	})
}

// swapped reports two ports that have each other's cables. Either pair of ends can be swapped back;
// two ports of one device are the likelier mistake, and within reach of each other.
func (a *auditor) swapped(x, y *fabric.Port) {
	if x.Device != y.Device && x.Peer.Device == y.Peer.Device {
		x, y = a.peer(x), a.peer(y)
	}
	if x.Compare(y.PortID) > 0 {
		x, y = y, x
	}
	const both = "%s to %s, and %s to %s"
	a.reportCabling(x.PortID, Finding{
		Kind: Miscabled, Severity: Critical,
		Expected: fmt.Sprintf(both, x.PortID, x.Planned, y.PortID, y.Planned), Seen: fmt.Sprintf(both, x.PortID, x.Peer, y.PortID, y.Peer),
		Remedy: swapRemedy(x, y), Ports: []fabric.PortID{x.PortID, y.PortID, x.Peer, y.Peer},
	})
}

func swapRemedy(x, y *fabric.Port) string {
	return fmt.Sprintf("swap these two: the cables in %s and %s", x.PortID, y.PortID)
}

// plannedPlace names a port with what the plan says of where it is.
func (a *auditor) plannedPlace(p *fabric.Port) string {
	place, cable := p.String(), a.cables[p.PortID]
	if cable == nil {
		return place
	}
	rack := cable.RackA
	if cable.B == p.PortID {
		rack = cable.RackB
	}
	for _, part := range [][2]string{{"rail", cable.Rail.String()}, {"plane", cable.Plane.String()}, {"rack", rack}} {
		if part[1] != "" {
			place += ", " + part[0] + " " + part[1]
		}
	}
	return place
}

func (a *auditor) isPlannedSwitch(p *fabric.Port) bool {
	return a.planned[p.Device] && p.Role != fabric.Host
}
