package sim

import (
	"math/rand/v2"
	"time"
)

// Setting is how a site trains, is sampled and controls congestion.
type Setting struct {
	Pace     Pace
	Sampling time.Duration
	Control  Control
}

// Control is a kind of congestion control.
type Control string

// The kinds of Control.
const (
	// DCQCN slows senders by ECN marks and CNPs, with PFC behind it.
	DCQCN Control = "DCQCN"
	// DelayBased is Spectrum-X's: senders slow down by round-trip time, before queues mark or pause much.
	// Packets are sprayed, and NICs retransmit a few on a timer.
	DelayBased Control = "delay-based"
)

// A Pace is a family of jobs. Each range is drawn from evenly.
type Pace struct {
	Name string
	// Step is in seconds, Talking is the share of it spent in communication, and Jitter the most by which a step's compute differs.
	Step, Talking [2]float64
	Jitter        float64
	// Pipelined says that some jobs send a part of their bytes between microbatches, all through the step.
	Pipelined bool
}

// Paces lists the families. The steps of 2, 9 and 47 s, their variation and their 1 to 5% of communication are those of
// ByteDance's StragglerAnalysis traces. Bursts of seconds are as Alibaba's HPN paper describes, and short steps are a mixture of experts'.
func Paces() []Pace {
	return []Pace{
		{Name: "under 1.2 s, half busy", Step: [2]float64{0.15, 1.2}, Talking: [2]float64{0.4, 0.65}, Jitter: 0.06},
		{Name: "2 s, 4% busy", Step: [2]float64{2, 2.5}, Talking: [2]float64{0.035, 0.055}, Jitter: 0.04, Pipelined: true},
		{Name: "9 s, 3% busy", Step: [2]float64{8, 10}, Talking: [2]float64{0.02, 0.04}, Jitter: 0.12, Pipelined: true},
		{Name: "9 s, 25% busy", Step: [2]float64{8, 10}, Talking: [2]float64{0.2, 0.3}, Jitter: 0.04},
		{Name: "47 s, 2% busy", Step: [2]float64{42, 50}, Talking: [2]float64{0.013, 0.025}, Jitter: 0.007, Pipelined: true},
	}
}

// Settings lists every pace with every sampling and control. Each second is twice as common as the other samplings.
func Settings() (all []Setting) {
	for _, control := range []Control{DCQCN, DelayBased} {
		for _, sampling := range []time.Duration{time.Second, 10 * time.Second, time.Second, time.Minute} {
			for _, pace := range Paces() {
				all = append(all, Setting{pace, sampling, control})
			}
		}
	}
	return all
}

// draw sets how a job's steps go.
func (p Pace) draw(r *rand.Rand, j *Job) {
	step := between(p.Step[0], p.Step[1], r.Float64())
	talking := step * between(p.Talking[0], p.Talking[1], r.Float64())
	j.Compute, j.Jitter = seconds(step-talking), p.Jitter
	if p.Pipelined && r.IntN(2) == 0 {
		const pipelineShare = 0.3
		j.Pipeline, j.Microbatches = seconds(pipelineShare*talking), 4+r.IntN(5)
		talking -= j.Pipeline.Seconds()
	}
	exchange := talking * pick(r, 0, 0, 0.3, 0.5)
	j.AllToAll, j.AllReduce = seconds(exchange), seconds(talking-exchange)
}
