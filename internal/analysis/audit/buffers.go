package audit

import (
	"cmp"
	"fmt"
	"slices"

	"railscope/fabric"
)

func (a *auditor) checkBuffers() {
	for _, p := range a.ports {
		pfc := a.Facts.Get(p.PortID, fabric.QoSPFC)
		mayPause := pfc == "" || listHas(pfc, p.RoCEQueue.String())
		if p.Role != fabric.Host && mayPause && !a.trimsInsteadOfPausing(p) {
			a.checkMarkingFirst(p)
			a.checkHeadroom(p)
		}
	}
}

// size is a buffer setting as reported, else as declared, else 0. Where several values may be the
// port's it is the largest, so that neither check can raise a finding from the wrong one.
func (a *auditor) size(p *fabric.Port, name fabric.FactName) float64 {
	var values []float64
	var profiles []string
	for _, fact := range a.Facts.Of(p.PortID) {
		switch fact.Name {
		case name:
			values = append(values, number(fact.Value))
		case fabric.QoSBufferProfile:
			profiles = append(profiles, fact.Value)
		}
	}
	if values != nil {
		return slices.Max(values)
	}
	for _, fact := range a.Facts.Of(fabric.PortID{Device: p.Device}) {
		mayBePorts := profiles == nil || fact.Item == "" || slices.Contains(profiles, fact.Item)
		if fact.Name == name && mayBePorts {
			values = append(values, number(fact.Value))
		}
	}
	if values != nil {
		return slices.Max(values)
	}
	if declared := a.intended(p.PortID, name, ""); declared != "" {
		return number(declared)
	}
	return 0
}

// pauseThreshold is the most that a port takes in before it pauses its peer, or 0 if that is unknown.
// Spectrum pauses only after the port's share of the pool is full, and that share is at most the pool.
func (a *auditor) pauseThreshold(p *fabric.Port) float64 {
	if xoff := a.size(p, fabric.QoSXoff); xoff > 0 {
		return xoff
	}
	pool, inHeadroom := a.size(p, fabric.QoSIngressPool), a.size(p, fabric.QoSHeadroomXoff)
	if pool > 0 && inHeadroom > 0 {
		return pool + inHeadroom
	}
	return 0
}

func (a *auditor) checkMarkingFirst(p *fabric.Port) {
	pause := a.pauseThreshold(p)
	if pause <= 0 {
		return
	}
	if mark := a.size(p, fabric.QoSECNMin); mark >= pause {
		a.report(p.PortID, Finding{
			Kind: ECNAbovePause, Severity: Critical, Setting: fabric.QoSECNMin,
			Expected: fmt.Sprintf("marking from below the pause threshold of %.0f bytes", pause), Seen: fmt.Sprintf("marking from %.0f bytes", mark),
			Remedy: "lower the ECN minimum, so that senders slow down before PFC pauses them",
		})
	}
}

func (a *auditor) checkHeadroom(p *fabric.Port) {
	sizedFor, metres := a.size(p, fabric.QoSCableMetres), 0.0
	if cable := a.cables[p.PortID]; cable != nil {
		metres = cable.Metres
	}
	f := Finding{Kind: HeadroomShort, Severity: Critical}
	switch headroom := a.size(p, fabric.QoSHeadroom); {
	case headroom > 0:
		headroom += a.size(p, fabric.QoSSharedHeadroom)
		speed, mtu := a.Speed(p), a.size(p, fabric.LinkMTU)
		metres = cmp.Or(metres, sizedFor)
		least := leastHeadroom(speed, metres, mtu)
		need := least + slowestResponse(speed)
		if speed == 0 || headroom >= need {
			return
		}
		f.Setting, f.Seen = fabric.QoSHeadroom, fmt.Sprintf("%.0f bytes", headroom)
		f.Expected = fmt.Sprintf("at least %.0f bytes of headroom for %g m at %gG with MTU %g", need, metres, speed/1e9, mtu)
		f.Remedy = "raise the port's lossless buffer: what arrives after a pause is dropped"
		if headroom >= least { // as in the tables that SONiC has shipped for the SN2700 and SN4700
			f.Severity, f.Remedy = Warning, f.Remedy+" if the far end is slow to stop"
		}
	case sizedFor > 0 && metres > sizedFor:
		f.Setting, f.Seen = fabric.QoSCableMetres, fmt.Sprintf("headroom sized for %g m", sizedFor)
		f.Expected = fmt.Sprintf("headroom sized for the planned %g m", metres)
		f.Remedy = "raise the port's PFC cable length: what arrives after a pause is dropped"
	default:
		return
	}
	a.report(p.PortID, f)
}

// leastHeadroom is the bytes that can still arrive after a port decides to pause, though its peer stops at once:
// the frame that delays the pause, the round trip, the MAC and PHY, and the frame that the peer has begun.
// Small packets waste buffer cells and need more, so less than this is wrong on any ASIC.
func leastHeadroom(speed, metres, mtu float64) float64 {
	const metresPerSecond, macBytes = 1.98e8, 819
	return mtu + 2*metres/metresPerSecond*speed/8 + macBytes + min(mtu, fullRoCEMTU)
}

// slowestResponse is the bytes that a peer may send before it obeys a pause, as SONiC assumes it.
func slowestResponse(speed float64) float64 {
	const quantumBytes = 64
	quanta := 80.0
	for _, step := range [][2]float64{{50e9, 147}, {100e9, 394}, {200e9, 453}, {400e9, 905}} {
		if speed >= step[0] {
			quanta = step[1]
		}
	}
	return quanta * quantumBytes
}
