package audit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

// A shape is how a device is cabled to the tier above it.
type shape struct {
	device, pod string
	links       int
	text        string
}

// checkSymmetry compares how each leaf and each host is built with the others of its pod.
// Without a plan, this is how a missing cable shows.
func (a *auditor) checkSymmetry() {
	for _, tier := range [][2]fabric.Role{{fabric.Leaf, fabric.Spine}, {fabric.Host, fabric.Leaf}} {
		var shapes []shape
		counts, usual := map[[2]string]int{}, map[string]shape{}
		for _, device := range a.Topology.Devices() {
			if s, known := a.shapeOf(device, tier[0], tier[1]); known {
				shapes = append(shapes, s)
				counts[[2]string{s.pod, s.text}]++
			}
		}
		count := func(s shape) int { return counts[[2]string{s.pod, s.text}] }
		for _, s := range shapes {
			// Two planes that differ are half of the leaves each: the fuller one is then right.
			best := usual[s.pod]
			winsTie := count(s) == count(best) && s.links > best.links
			if count(s) > count(best) || winsTie {
				usual[s.pod] = s
			}
		}
		for _, s := range shapes {
			if want := usual[s.pod]; s.text != want.text && !a.recabled[fabric.PortID{Device: s.device}] {
				a.report(fabric.PortID{Device: s.device}, Finding{
					Kind: Asymmetry, Severity: Warning, Expected: want.text + ", as on " + want.device, Seen: s.text,
					Remedy: "cable it like " + want.device + ": a job runs at the pace of its thinnest rail or plane",
				})
			}
		}
	}
}

// shapeOf is unknown for a device with a live port whose far end is not known.
func (a *auditor) shapeOf(device string, role, above fabric.Role) (s shape, known bool) {
	if a.role(device) != role || !a.read[device] && !a.planned[device] {
		return s, false
	}
	s.device = device
	perSwitch, perRail := map[string]int{}, map[fabric.Index]int{}
	ports := a.Topology.Device(device)
	// A draft plan knows some leaves only from a spine.
	if role == fabric.Leaf && !a.read[device] && !slices.ContainsFunc(ports, func(p fabric.Port) bool { return a.role(p.Peer.Device) == fabric.Host }) {
		return s, false
	}
	for i := range ports {
		p := &ports[i]
		if !a.inFabric(p) {
			continue
		}
		if cable := a.cables[p.PortID]; cable != nil && cable.Pod != "" {
			s.pod = cable.Pod
		}
		if far := a.peer(p); far == nil && a.State(p.PortID) != Down {
			return s, false
		} else if far != nil && far.Role == above {
			s.links++
			perSwitch[far.Device]++
			perRail[p.Rail]++
		}
	}
	if role == fabric.Host {
		s.text = fmt.Sprintf("%d links, by rail %s", s.links, spread(slices.Sorted(maps.Values(perRail))))
	} else {
		s.text = fmt.Sprintf("%d uplinks, by spine %s", s.links, spread(slices.Sorted(maps.Values(perSwitch))))
	}
	return s, s.links > 0
}

// spread writes sorted counts briefly: 7 + 3×8.
func spread(counts []int) string {
	var parts []string
	for len(counts) > 0 {
		n, _ := slices.BinarySearch(counts, counts[0]+1)
		part := strconv.Itoa(counts[0])
		if n > 1 {
			part = strconv.Itoa(n) + "×" + part
		}
		parts, counts = append(parts, part), counts[n:]
	}
	return strings.Join(parts, " + ")
}
