package sim

import (
	"fmt"
	"strconv"
	"time"

	"railscope/fabric"
)

// The demo's timetable.
const (
	// DemoHistory is how long before the present the demo starts.
	DemoHistory = 3 * time.Hour
	// DemoSlowRun is the run that a storm in another job's server held up.
	DemoSlowRun = "4103"

	demoStorm       = 140 * time.Minute
	demoStormLength = 3 * time.Minute
	demoLiveDelay   = 30 * time.Second
	demoLiveLength  = 90 * time.Second
)

// Demo is the reference pod, started DemoHistory before the minute of now. Two jobs have each run
// twice, the second time through a NIC pause storm, and are running again. A fault of the given kind,
// if any, comes half a minute after now. For plane_down the pod has two planes of 200G.
func Demo(now fabric.Time, live fabric.IncidentKind) (Scenario, error) {
	sc := Scenario{
		Seed: 1, Start: now - now%fabric.Minute - fabric.Span(DemoHistory), Shape: ReferencePod(), Inventory: true,
		Noise:  Noise{BackgroundPause: 0.005, ClockSkew: 5 * time.Millisecond, ReadSpread: 0.3},
		Faults: []Fault{{Kind: fabric.NICPauseStorm, Port: fabric.PortID{Device: "gpu27", Port: "eth5"}, Start: demoStorm, End: demoStorm + demoStormLength}},
	}
	sc.Length = time.Duration(now-sc.Start) * time.Millisecond
	for _, run := range [][2]time.Duration{{2 * time.Minute, 125 * time.Minute}, {130 * time.Minute, 150 * time.Minute}, {155 * time.Minute, 0}} {
		sc.Jobs = append(sc.Jobs, demoJobs(4101+len(sc.Jobs), run[0], run[1])...)
	}
	if live == "" {
		return sc, nil
	}
	if live == fabric.PlaneDown {
		sc.Shape.Planes, sc.Shape.Gbps = 2, 200
	}
	start := sc.Length + demoLiveDelay
	f := Fault{Kind: live, Port: demoPort(live), Start: start, End: start + demoLiveLength, Severity: 0.7}
	if err := newNetwork(sc.Shape).checkFault(f); err != nil {
		return Scenario{}, fmt.Errorf("demo: %w", err)
	}
	sc.Faults = append(sc.Faults, f)
	return sc, nil
}

// demoJobs are mixture-of-experts models, whose all-to-all crosses rails and so shares the spines.
func demoJobs(firstID int, start, end time.Duration) []Job {
	const ms = time.Millisecond
	jobs := []Job{
		{Name: "llm-pretrain", User: "research", Compute: 420 * ms, AllToAll: 180 * ms, AllReduce: 200 * ms},
		{Name: "moe-finetune", User: "applied", Compute: 260 * ms, AllToAll: 170 * ms, AllReduce: 70 * ms},
	}
	for i := range jobs {
		jobs[i].ID, jobs[i].Start, jobs[i].End = strconv.Itoa(firstID+i), start, end
	}
	const firstJobServers = 20
	for server := range ReferencePod().Servers {
		j := &jobs[min(1, server/firstJobServers)]
		j.Servers = append(j.Servers, server)
	}
	return jobs
}

func demoPort(kind fabric.IncidentKind) fabric.PortID {
	switch kind {
	case fabric.NICPauseStorm, fabric.SlowReceiver, fabric.WrongQueue, fabric.PlaneDown, SlowCompute, Straggler:
		return fabric.PortID{Device: "gpu07", Port: "eth3"}
	case fabric.Incast, fabric.ECNInactive, fabric.LosslessDrops, fabric.BadLink, fabric.LinkFlap:
		return fabric.PortID{Device: "leaf04", Port: "swp7"}
	default:
		return fabric.PortID{Device: "leaf04", Port: "swp41"}
	}
}
