package audit

import (
	"fmt"

	"railscope/fabric"
)

// An axis sets the rail or plane that a NIC's cable reaches against the NIC's own position in its server.
// The two need not be numbered alike, so the other servers show which belong together.
type axis struct {
	kind              Kind
	label, position   string
	reaches, standsAt func(*fabric.Port) string
}

// checkRails needs no plan, and also finds a plan that is wrong.
func (a *auditor) checkRails() {
	a.checkAxis(axis{
		kind: WrongRail, label: "rail", position: "GPU",
		reaches:  func(p *fabric.Port) string { return p.Rail.String() },
		standsAt: func(p *fabric.Port) string { return p.GPU.String() },
	})
	a.checkAxis(axis{
		kind: WrongPlane, label: "plane", position: "NIC port",
		reaches:  func(p *fabric.Port) string { return p.Plane.String() },
		standsAt: func(p *fabric.Port) string { return a.ownFact(p.PortID, fabric.NICPlane, "") },
	})
}

func (a *auditor) checkAxis(x axis) {
	var nics []*fabric.Port
	reached := map[string]votes{}
	for _, p := range a.ports {
		if p.Role == fabric.Host && !p.Peer.IsZero() && x.reaches(p) != "" && x.standsAt(p) != "" {
			nics, reached[x.standsAt(p)] = append(nics, p), reached[x.standsAt(p)].add(x.reaches(p))
		}
	}
	wanted := map[string]string{}
	for position, v := range reached {
		wanted[position] = v.majority("").value
	}
	for _, p := range nics {
		want := wanted[x.standsAt(p)]
		if want == "" || want == x.reaches(p) || a.recabled[p.PortID] {
			continue
		}
		f := Finding{
			Kind: x.kind, Severity: Critical, Ports: []fabric.PortID{p.PortID, p.Peer},
			Expected: fmt.Sprintf("%s %s, as for %s %s of most servers", x.label, want, x.position, x.standsAt(p)),
			Seen:     fmt.Sprintf("%s %s, at %s", x.label, x.reaches(p), p.Peer),
			Remedy:   fmt.Sprintf("move the cable to a leaf of %s %s; if it is as planned, check the NIC's slot and name", x.label, want),
		}
		siblings := a.Topology.Device(p.Device)
		for i := range siblings {
			if q := &siblings[i]; x.reaches(q) == want && wanted[x.standsAt(q)] == x.reaches(p) && !q.Peer.IsZero() && !a.recabled[q.PortID] {
				f.Remedy, f.Ports = swapRemedy(p, q), append(f.Ports, q.PortID, q.Peer)
				break
			}
		}
		a.reportCabling(p.PortID, f)
	}
}
