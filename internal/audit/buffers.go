package audit

import (
	"cmp"
	"fmt"

	"railscope/fabric"
)

func (a *auditor) checkBuffers() {
	for _, p := range a.ports {
		if pfc := a.Facts.Get(p.PortID, fabric.QoSPFC); p.Role != fabric.Host && (pfc == "" || listHas(pfc, p.RoCEQueue.String())) {
			a.checkMarkingFirst(p)
			a.checkHeadroom(p)
		}
	}
}

// size is a buffer setting as reported, else as declared: few devices report their pause threshold or headroom.
func (a *auditor) size(p *fabric.Port, name fabric.FactName) float64 {
	if text := cmp.Or(a.Facts.Get(p.PortID, name), a.intended(p.PortID, name, "")); text != "" {
		return number(text)
	}
	return 0
}

func (a *auditor) checkMarkingFirst(p *fabric.Port) {
	pause := a.size(p, fabric.QoSXoff)
	if pause <= 0 {
		return
	}
	if mark, ok := a.Facts.Number(p.PortID, fabric.QoSECNMin); ok && mark >= pause {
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
		speed, mtu := a.Speed(p), a.size(p, fabric.LinkMTU)
		metres = cmp.Or(metres, sizedFor)
		need := leastHeadroom(speed, metres, mtu)
		if speed == 0 || headroom >= need {
			return
		}
		f.Setting, f.Seen = fabric.QoSHeadroom, fmt.Sprintf("%.0f bytes", headroom)
		f.Expected = fmt.Sprintf("at least %.0f bytes of headroom for %g m at %gG with MTU %g", need, metres, speed/1e9, mtu)
		f.Remedy = "raise the port's lossless buffer: what arrives after a pause is dropped"
	case sizedFor > 0 && metres > sizedFor:
		f.Setting, f.Seen = fabric.QoSCableMetres, fmt.Sprintf("headroom sized for %g m", sizedFor)
		f.Expected = fmt.Sprintf("headroom sized for the planned %g m", metres)
		f.Remedy = "raise the port's PFC cable length: what arrives after a pause is dropped"
	default:
		return
	}
	a.report(p.PortID, f)
}

// leastHeadroom is the bytes that can still arrive after a port decides to pause: the frame that delays
// the pause, the round trip, the peer's response, the MAC and PHY, and the frame that the peer has begun.
// Small packets waste buffer cells and need more, so less than this is wrong on any ASIC.
func leastHeadroom(speed, metres, mtu float64) float64 {
	const metresASecond, quantumBytes, macBytes = 1.98e8, 64, 819
	// The peer's response in pause quanta, as SONiC assumes it.
	quanta := 80.0
	for _, step := range [][2]float64{{50e9, 147}, {100e9, 394}, {200e9, 453}, {400e9, 905}} {
		if speed >= step[0] {
			quanta = step[1]
		}
	}
	return mtu + 2*metres/metresASecond*speed/8 + quanta*quantumBytes + macBytes + min(mtu, fullRoCEMTU)
}
