package diagnose

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"railscope/fabric"
)

// BenchmarkLargeFabric is one second of 51,200 ports, busy and healthy.
func BenchmarkLargeFabric(b *testing.B) {
	l := newLab(Config{}, shape{leaves: 200, hosts: 64, spines: 160, uplinks: 64})
	r := rand.New(rand.NewPCG(1, 2))
	busy := func() {
		for i := range l.rows {
			l.rows[i].Interval = fabric.Interval{Start: l.now, End: l.now + fabric.Second}
		}
		l.now += fabric.Second
		load := 0.55 + 0.35*r.Float64()
		for _, p := range l.order {
			p.send(load * (0.9 + 0.2*r.Float64()))
			if pause := 0.07 * r.Float64() * r.Float64(); p.Role == fabric.Host {
				p.pausedFor(pause)
				p.rdma.Set(fabric.RDMACNPSent, 2e4)
				p.rdma.Set(fabric.RDMACNPHandled, 2e4)
			} else {
				p.queued(0.3*r.Float64(), 3e6*r.Float64())
				if p.peer.Role != fabric.Host {
					p.pausedFor(pause / 4)
				}
			}
			p.cnp.Set(fabric.QueueTxPackets, 2e4)
		}
	}
	second := func() {
		l.Observe(l.rows, l.site)
		if incidents := l.Step(l.now); len(incidents) > 0 {
			b.Fatalf("a healthy fabric has an incident: %s", incidents[0].Summary)
		}
	}
	before := heapBytes()
	for range depth {
		busy()
		second()
	}
	held := heapBytes() - before
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		busy()
		b.StartTimer()
		second()
	}
	b.ReportMetric(held/1e6, "MB-held")
	b.ReportMetric(float64(len(l.order)), "ports")
}

func heapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
