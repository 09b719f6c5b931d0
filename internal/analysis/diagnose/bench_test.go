package diagnose

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"railscope/fabric"
)

// BenchmarkLargeFabric is one second of 51,200 busy ports.
func BenchmarkLargeFabric(b *testing.B) {
	b.Run("healthy", func(b *testing.B) { benchmarkSecond(b, 0, func(*lab) {}) })
	b.Run("storm that stalls everything", func(b *testing.B) {
		benchmarkSecond(b, 1, func(l *lab) {
			l.storm()
			for _, p := range l.order {
				if p.Role == fabric.Host || p.Role == fabric.Leaf && p.peer.Role == fabric.Spine || p.peer.Device == "leaf0" {
					p.stall()
				}
			}
		})
	})
	b.Run("silent loss", func(b *testing.B) {
		benchmarkSecond(b, 1, func(l *lab) { l.ports["gpu0-0:eth0"].rdma.Set(fabric.RDMASequenceErrors, 100) })
	})
}

func benchmarkSecond(b *testing.B, incidents int, fault func(*lab)) {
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
		l.Step(l.now)
	}
	before := heapBytes()
	for i := range depth {
		busy()
		if i > depth-10 {
			fault(l)
		}
		second()
	}
	held := heapBytes() - before
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		busy()
		fault(l)
		b.StartTimer()
		second()
	}
	if open := l.Open(); len(open) != incidents {
		b.Fatalf("%d incidents are open, want %d; the last is %s at %s", len(open), incidents, open[len(open)-1].Kind, open[len(open)-1].PortID)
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
