package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"railscope/fabric"
)

// Random is RandomIn for short, busy steps under DCQCN, sampled each second.
func Random(seed uint64) Scenario { return RandomIn(Settings()[0], seed) }

// RandomIn gives a small site. A third have no incident (some of those a job with slow compute),
// and a tenth have two faults that overlap. Each fault lasts several samples and several steps by itself.
func RandomIn(setting Setting, seed uint64) Scenario {
	r := rand.New(rand.NewPCG(seed, 0))
	var kinds []fabric.IncidentKind
	switch all, draw := randomKinds(setting.Control), r.Float64(); {
	case draw < 0.25:
	case draw < 1.0/3:
		kinds = append(kinds, pick(r, SlowCompute, Straggler))
	case draw < 0.9:
		kinds = append(kinds, pick(r, all...))
	default:
		order := r.Perm(len(all))
		kinds = append(kinds, all[order[0]], all[order[1]])
	}
	hasHog := slices.Contains(kinds, fabric.UplinkCongestion)
	sc := Scenario{
		Seed: seed, Start: fabric.TimeOf(time.Date(2026, time.March, 2, 9, 0, r.IntN(3600), 0, time.UTC)), Sampling: setting.Sampling,
		Shape: randomShape(r, slices.Contains(kinds, fabric.PlaneDown)), Noise: randomNoise(r),
	}
	sc.Shape.Control, sc.Shape.Adaptive = setting.Control, sc.Shape.Adaptive || setting.Control == DelayBased
	if hasHog {
		sc.Shape.Servers, sc.Shape.ServersPerLeaf = sc.Shape.Servers/sc.Shape.ServersPerLeaf*hoggedLeaf, hoggedLeaf
	}
	if setting.Sampling > time.Second {
		sc.Noise.SlowDevices = 0
	}
	if slices.Contains(kinds, fabric.SilentLoss) {
		sc.Noise.NoAgents = min(sc.Noise.NoAgents, 0.25) // only NICs count the retransmits that reveal it
	}
	start, length, tail := between(22, 30, r.Float64()), between(15, 22, r.Float64()), 15.0
	if sc.Noise.SlowDevices > 0 {
		start, length, tail = start+25, length+35, 30
	}
	unit := max(setting.Pace.Step[1], setting.Sampling.Seconds())
	if unit > 1.5 {
		start, length, tail = start+6*unit, length+between(5, 7, r.Float64())*unit, tail+2*unit
	}
	sc.Length = seconds(max(60, start+length*(1+0.7*float64(max(0, len(kinds)-1)))+tail)).Round(time.Second)
	// Packed jobs leave uplinks idle, where a fault would not show.
	packed := r.IntN(3) == 0 && !slices.ContainsFunc(kinds, func(k fabric.IncidentKind) bool { return slices.Contains(rootStages(k), leafUp) })
	sc.Jobs = randomJobs(r, sc.Shape, setting.Pace, packed, hasHog)
	for i := range sc.Jobs {
		sc.Jobs[i].End = sc.Length
	}
	if len(kinds) == 0 {
		stagger(r, sc.Jobs, sc.Length, unit)
	}
	sc.Faults = randomFaults(r, newNetwork(sc.Shape), kinds, start, length)
	return sc
}

// hoggedLeaf is the servers of each leaf where one job can fill the uplinks: it holds all but the first two.
const hoggedLeaf = 8

// stagger gives a healthy site what might be taken for a fault: a job that starts late or ends early, which leaves its servers idle, and checkpoints.
func stagger(r *rand.Rand, jobs []Job, length time.Duration, unit float64) {
	late := seconds(length.Seconds() * between(0.25, 0.45, r.Float64()))
	switch last := &jobs[len(jobs)-1]; r.IntN(4) {
	case 0:
		last.Start = late
	case 1:
		last.End = length - late
	case 2:
		last.Checkpoint, last.CheckpointSteps = seconds(5+unit), max(2, int(late/last.Compute))
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomShape has from 1 to 1.5 ports down for each port up.
func randomShape(r *rand.Rand, multiplane bool) Shape {
	s := pick(r,
		Shape{Servers: 12, Rails: 2, Planes: 1, ServersPerLeaf: 6, Spines: 4, LinksPerSpine: 1, Pods: 1},
		Shape{Servers: 12, Rails: 2, Planes: 1, ServersPerLeaf: 4, Spines: 3, LinksPerSpine: 1, Pods: 1},
		Shape{Servers: 8, Rails: 4, Planes: 1, ServersPerLeaf: 4, Spines: 2, LinksPerSpine: 2, Pods: 1},
		Shape{Servers: 16, Rails: 1, Planes: 1, ServersPerLeaf: 4, Spines: 3, LinksPerSpine: 1, Pods: 2, Cores: 2},
		Shape{Servers: 8, Rails: 2, Planes: 2, ServersPerLeaf: 4, Spines: 3, LinksPerSpine: 1, Pods: 1},
		Shape{Servers: 12, Rails: 1, Planes: 2, ServersPerLeaf: 6, Spines: 2, LinksPerSpine: 2, Pods: 1},
		Shape{Servers: 8, Rails: 1, Planes: 4, ServersPerLeaf: 4, Spines: 3, LinksPerSpine: 1, Pods: 1},
	)
	if multiplane && s.Planes == 1 {
		return randomShape(r, true)
	}
	s.Gbps, s.Adaptive = 400, r.IntN(2) == 0
	if s.Planes == 4 {
		s.Gbps = 200
	}
	return s
}

func randomNoise(r *rand.Rand) Noise {
	return Noise{
		BackgroundPause:  between(0, 0.015, r.Float64()),
		ClockSkew:        pick(r, time.Millisecond, 50*time.Millisecond, 2*time.Second, 40*time.Second),
		ReadSpread:       pick(r, 0.05, 1, 1),
		Late:             pick(r, 0, 0.01, 0.02),
		Missing:          pick(r, 0, 0.01, 0.02),
		SlowDevices:      pick(r, 0, 0, 0, 0, 0, 0, 0, 0, 0.3, 1),
		NoPauseDurations: r.IntN(8) == 0,
		NoAgents:         pick(r, 0, 0, 0, 0, 0, 0, 0.25, 1),
		NoStallCounters:  r.IntN(2) == 0,
		NoBGP:            r.IntN(3) == 0,
	}
}

// randomJobs fills every server. Unless they are packed, each ring passes from leaf to leaf.
func randomJobs(r *rand.Rand, shape Shape, pace Pace, packed, hasHog bool) []Job {
	jobs := make([]Job, min(pick(r, 2, 3), shape.ServersPerLeaf/2))
	if hasHog {
		jobs = make([]Job, 3)
	}
	for i := range jobs {
		id := fmt.Sprint(4101 + i)
		jobs[i] = Job{ID: id, Name: "train-" + id, User: "ml"}
		pace.draw(r, &jobs[i])
	}
	if hasHog {
		jobs[2].Compute *= 8 // it is all but quiet until the fault
	}
	for place := range shape.ServersPerLeaf {
		j := &jobs[place*len(jobs)/shape.ServersPerLeaf]
		if hasHog {
			j = &jobs[min(place, 2)]
		}
		for server := place; server < shape.Servers; server += shape.ServersPerLeaf {
			if packed {
				j = &jobs[server*len(jobs)/shape.Servers]
			}
			j.Servers = append(j.Servers, server)
		}
	}
	return jobs
}

func randomFaults(r *rand.Rand, n *network, kinds []fabric.IncidentKind, start, length float64) []Fault {
	var faults []Fault
	var taken *port
	for _, kind := range kinds {
		allowed := rootStages(kind)
		if kind == fabric.SilentLoss {
			allowed = []int{leafUp, spineUp, coreDown, spineDown}
		}
		root := pick(r, n.ports...)
		for !slices.Contains(allowed, root.stage) || (taken != nil && !apart(root, taken, kinds)) {
			root = pick(r, n.ports...)
		}
		faults = append(faults, Fault{Kind: kind, Port: root.id, Start: seconds(start), End: seconds(start + length), Severity: r.Float64()})
		taken, start = root, start+0.7*length
	}
	return faults
}

// apart reports whether two faults are on different devices, and neither lies in a plane that the other takes down.
func apart(a, b *port, kinds []fabric.IncidentKind) bool {
	if slices.Contains(kinds, fabric.PlaneDown) {
		return a.plane != b.plane
	}
	return a.device != b.device && a.device != b.peer.device && a.peer.device != b.device && a.peer.device != b.peer.device
}
