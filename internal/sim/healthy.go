package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"railscope/fabric"
)

// HealthyPod is the reference pod without a fault. Each quarter of its servers runs one job after another, at every
// pace, with idle time between them. The jobs stop for checkpoints.
func HealthyPod(seed uint64, length time.Duration) Scenario {
	const quarters = 4
	r := rand.New(rand.NewPCG(seed, 0))
	sc := Scenario{
		Seed: seed, Start: fabric.TimeOf(time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)), Length: length, Sampling: time.Second, Shape: ReferencePod(),
		Noise: Noise{BackgroundPause: 0.005, ClockSkew: 50 * time.Millisecond, ReadSpread: 1, Late: 0.01, Missing: 0.01},
	}
	longest := min(3*time.Hour, length/2).Seconds()
	for quarter := range quarters {
		for start := seconds(longest * r.Float64() / 10); start < length; {
			id := fmt.Sprint(4101 + len(sc.Jobs))
			j := Job{ID: id, Name: "train-" + id, User: "ml", Start: start, End: min(length, start+seconds(longest*between(0.3, 1, r.Float64())))}
			pick(r, Paces()...).draw(r, &j)
			j.Checkpoint, j.CheckpointSteps = seconds(min(100, longest/10)), max(2, int(longest/4/j.Compute.Seconds()))
			for server := quarter; server < sc.Shape.Servers; server += quarters {
				j.Servers = append(j.Servers, server)
			}
			sc.Jobs, start = append(sc.Jobs, j), j.End+seconds(longest*between(0.01, 0.1, r.Float64()))
		}
	}
	return sc
}
