package diagnose

import (
	"fmt"
	"slices"

	"railscope/fabric"
)

func describeOutage(r *draftIncident, links []lostLink) {
	name, down := r.root.link(), r.w.seconds(r.count(r.root.wentDown))
	switch {
	case r.kind == fabric.PlaneDown:
		r.Rail, r.victims = fabric.None, r.involved
		r.Summary = fmt.Sprintf("Plane %s is down: %s went together.", r.Plane, counted(len(links), "link"))
		r.NextCheck = "Check the power, the last configuration change and the uptime of this plane's switches."
		r.note("%s of plane %s went down together, among them %s.", counted(len(links), "link"), r.Plane, name)
	case r.whole:
		r.InHost, r.victims = r.root.isHost(), r.involved
		if slices.ContainsFunc(links, func(l lostLink) bool { return l.Rail != r.Rail }) {
			r.Rail = fabric.None
		}
		r.Summary = fmt.Sprintf("%s lost %s at once.", r.Device, counted(len(links), "link"))
		r.NextCheck = fmt.Sprintf("Check whether %s restarted or lost power. If it did not, look for the module or line card that these ports share.", r.Device)
		r.note("%s of %s went down together, among them %s.", counted(len(links), "link"), r.Device, name)
	case r.kind == fabric.LinkFlap:
		r.Summary = fmt.Sprintf("The link at %s is flapping.", name)
		r.NextCheck = fmt.Sprintf("Shut %s so that traffic stays off it. Then clean and reseat both ends, and compare their light levels.", name)
		r.note("It went down %s in %.0f s, and was down in %.0f of them.", counted(links[0].downs, "time"), r.Seconds(), down)
	default:
		r.Summary = fmt.Sprintf("The link at %s went down.", name)
		r.NextCheck = fmt.Sprintf("Read the link-down reason and the light levels at both ends of %s, then check the cable and modules.", name)
		r.note("It was down for %.0f s of the last %.0f.", down, r.w.seconds(r.w.length()))
	}
	for _, end := range r.root.ends() {
		r.noteCauses(end)
	}
	r.noteRecovery()
	r.noteRetransmits()
}

// noteRecovery times how long the devices that lost links took to send most of their former traffic again.
func (r *draftIncident) noteRecovery() {
	const recovered = 0.8
	var carriers []*port
	seen := map[*device]bool{}
	for _, lost := range r.involved {
		if seen[lost.device] {
			continue
		}
		seen[lost.device] = true
		for _, p := range lost.device.ports {
			if p.isHost() && p.Rail == lost.Rail || p.uplink {
				carriers = append(carriers, p)
			}
		}
	}
	var total [depth]float64
	for _, p := range carriers {
		sent := p.sent()
		for t := r.w.first; t <= r.w.last; t++ {
			total[t-r.w.first] += orZero(sent(t))
		}
	}
	traffic := tickValues(func(t tick) float64 { return total[t-r.w.first] })
	before := span{max(r.w.first, r.first-r.w.ticks(15)), r.first - 1}.mean(traffic)
	if !(before > 0.01) {
		return
	}
	for t := r.first + 1; t+2 <= r.w.settled; t++ {
		if traffic(t) >= recovered*before && (span{t, t + 2}).mean(traffic) >= recovered*before {
			r.RecoverySeconds = r.w.seconds(int(t - r.first))
			r.note("Traffic was back to %s of its former rate after %.0f s.", percent(recovered), r.RecoverySeconds)
			return
		}
	}
	r.note("Traffic has not been seen back at %s of its former rate.", percent(recovered))
}
