// Package audit finds mistakes in a fabric's cabling, settings and optics, and sums up its capacity.
// The checks are pure functions of a Snapshot. What no device reports is unknown, and never a finding.
package audit

import (
	"cmp"
	"regexp"
	"slices"

	"railscope/fabric"
)

// Check runs every check, and returns the findings with the worst first. now decides which waivers hold.
func Check(s *Snapshot, config Config, now fabric.Time) []Finding {
	a := newAuditor(s, config)
	// A check leaves alone what an earlier one has explained.
	for _, check := range []func(){
		a.checkCabling, a.checkRails, a.checkSymmetry,
		a.checkLinkPause, a.checkIntent, a.checkLinkEnds, a.checkMajority, a.checkBuffers, a.checkDevices, a.checkLeaks,
		a.checkOptics, a.checkBitErrors,
	} {
		check()
	}
	findings := mergePorts(a.findings)
	config.waive(findings, now)
	kinds := Kinds()
	slices.SortStableFunc(findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Severity, y.Severity), slices.Index(kinds, x.Kind)-slices.Index(kinds, y.Kind), x.Compare(y.PortID))
	})
	return findings
}

type auditor struct {
	*Snapshot
	config Config
	// ports are those of the training fabric, in order.
	ports []*fabric.Port
	// read and planned are the devices that a source reports, and those in the plan.
	read, planned map[string]bool
	cables        map[fabric.PortID]*fabric.Cable
	usual         map[peerGroup]majority

	findings  []Finding
	explained map[subject]bool
	// recabled are the ports, and under an empty port their devices, that have a cabling finding.
	recabled map[fabric.PortID]bool
}

// A subject is one setting of one port or device.
type subject struct {
	fabric.PortID
	name fabric.FactName
}

func newAuditor(s *Snapshot, config Config) *auditor {
	a := &auditor{
		Snapshot: s, config: config, read: map[string]bool{}, planned: map[string]bool{},
		cables: map[fabric.PortID]*fabric.Cable{}, explained: map[subject]bool{}, recabled: map[fabric.PortID]bool{},
	}
	ports, cables := s.Topology.Ports(), s.Topology.Cables()
	for i := range cables {
		c := &cables[i]
		a.cables[c.A], a.cables[c.B], a.planned[c.A.Device], a.planned[c.B.Device] = c, c, true, true
	}
	for _, p := range ports {
		a.read[p.Device] = a.read[p.Device] || p.Measured || len(s.Facts.Of(p.PortID)) > 0
	}
	for i := range ports {
		if a.inFabric(&ports[i]) {
			a.ports = append(a.ports, &ports[i])
		}
	}
	return a
}

var notFrontPanel = regexp.MustCompile(`(?i)^(eth[01]$|mgmt|management|ma\d|(re\d:)?(em|fxp|me|mgmt-)\d|lo\d*$|loopback|vlan|br|bond|po\d|port-?channel|ae\d|vrf|vxlan|peerlink|cpu)`)

// IsFrontPanel tells a switch's data ports from its management and logical ones, by name.
func IsFrontPanel(port string) bool { return !notFrontPanel.MatchString(port) }

// inFabric leaves out management ports, and the NICs that a host has for other networks.
func (a *auditor) inFabric(p *fabric.Port) bool {
	switch {
	case p.Virtual:
		return false
	case !p.Planned.IsZero():
		return true
	case p.Role == fabric.Host:
		return p.GPU != fabric.None || a.read[p.Peer.Device]
	}
	// A switch that is only heard of, such as the management switch, is no part of the fabric.
	return (a.read[p.Device] || a.planned[p.Device]) && IsFrontPanel(p.Port) && (!p.Peer.IsZero() || a.State(p.PortID) == Up)
}

// Ports lists the ports of the training fabric.
func Ports(s *Snapshot) []*fabric.Port { return newAuditor(s, Config{}).ports }

// Links returns one end of each of the fabric's links: the leaf's where there is one, else the lower switch's.
func Links(s *Snapshot) []*fabric.Port { return newAuditor(s, Config{}).links() }

func (a *auditor) links() (near []*fabric.Port) {
	for _, p := range a.ports {
		if far := a.peer(p); far != nil && (namesLink(p, far) || !a.inFabric(far)) {
			near = append(near, p)
		}
	}
	return near
}

var linkNamers = []fabric.Role{fabric.Leaf, fabric.Spine, fabric.Core, fabric.UnknownRole, fabric.Host}

// namesLink is true of exactly one end of a link.
func namesLink(p, far *fabric.Port) bool {
	return cmp.Or(slices.Index(linkNamers, p.Role)-slices.Index(linkNamers, far.Role), p.Compare(far.PortID)) < 0
}

func (a *auditor) peer(p *fabric.Port) *fabric.Port { return a.Topology.Port(p.Peer) }

func (a *auditor) role(device string) fabric.Role {
	if ports := a.Topology.Device(device); len(ports) > 0 {
		return ports[0].Role
	}
	return fabric.UnknownRole
}

// report adds a finding at a port or device, and fills in what follows from the place.
func (a *auditor) report(at fabric.PortID, f Finding) {
	f.PortID, f.Owner = at, cmp.Or(f.Owner, "network")
	if p := a.Topology.Port(at); p != nil {
		far := cmp.Or(p.Peer, p.Planned)
		f.PeerDevice, f.PeerPort = far.Device, far.Port
	}
	if f.Setting != "" {
		a.explained[subject{at, f.Setting}] = true
		if a.role(at.Device) == fabric.Host {
			f.Owner = "host"
		}
	}
	if f.Ports == nil {
		f.Ports = []fabric.PortID{}
		if at.Port != "" {
			f.Ports = append(f.Ports, at)
		}
	}
	a.findings = append(a.findings, f)
}

// mergeFrom is how many ports of a device must share a wrong setting for it to be one finding.
const mergeFrom = 3

func mergePorts(findings []Finding) []Finding {
	type key struct {
		kind                   Kind
		setting                fabric.FactName
		device, expected, seen string
	}
	keyOf := func(f *Finding) key { return key{f.Kind, f.Setting, f.Device, f.Expected, f.Seen} }
	shared := map[key][]fabric.PortID{}
	for i := range findings {
		if f := &findings[i]; f.Setting != "" && f.Port != "" {
			shared[keyOf(f)] = append(shared[keyOf(f)], f.PortID)
		}
	}
	merged := []Finding{}
	for _, f := range findings {
		if ports := shared[keyOf(&f)]; len(ports) >= mergeFrom {
			if f.PortID != ports[0] {
				continue
			}
			f.Port, f.PeerDevice, f.PeerPort, f.Ports = "", "", "", ports
		}
		merged = append(merged, f)
	}
	return merged
}
