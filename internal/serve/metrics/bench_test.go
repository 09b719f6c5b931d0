package metrics

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"railscope/fabric"
)

// A switch port sends 12 counters, and 4 for each of 8 queues, once a second.
const updatesPerPortAndScrape = (12 + 8*4) * 15

// switchBed is busy, healthy leaves. Its values are random, since repeated ones would compress unfairly well.
func switchBed(switches, ports int) *bed {
	b := newBed()
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(n int64) float64 { return float64(random.Int64N(n)) }
	for s := range switches {
		for p := range ports {
			name := fmt.Sprintf("leaf%03d:Ethernet%d", s, p)
			b.port(name, fabric.Leaf, fabric.Index(s%8), "")
			link := values{fabric.PortUp: 1, fabric.PortSpeed: 400e9, fabric.PortRxPeak: upTo(400e9), fabric.PortTxPeak: upTo(400e9)}
			for c := fabric.PortRxBytes; c <= fabric.PortFECUncorrectableBlocks; c++ {
				link[c] = oneIf(c <= fabric.PortTxPackets) * upTo(40e9)
			}
			b.link(name, link)
			for q := range fabric.Index(8) {
				busy := oneIf(q == 3)
				b.queue(name, q, values{
					fabric.QueueTxBytes: busy * upTo(40e9), fabric.QueueTxPackets: busy * upTo(1e7),
					fabric.QueueECNMarked: busy * upTo(1e4), fabric.QueueTxDrops: 0,
				})
			}
		}
	}
	return b
}

// gpuBed is the large fabric with every counter of the catalog: 10,240 NICs held by
// 40 jobs, and 320 switches of 128 ports with an optical module of 4 lanes in each.
func gpuBed() *bed {
	b := newBed()
	random := rand.New(rand.NewPCG(1, 2))
	busy := func(scope fabric.Scope) values {
		all := values{}
		for _, c := range scope.Counters() {
			all[c] = oneIf(!c.Spec().Trouble) * float64(random.Int64N(1e9)) / 1000
		}
		return all
	}
	measure := func(name string) {
		b.link(name, busy(fabric.ScopePort))
		for _, q := range []fabric.Index{0, 3, 6} {
			b.queue(name, q, busy(fabric.ScopeQueue))
		}
	}
	holds := make([][]string, 40)
	for n := range 320 * 128 {
		name := fmt.Sprintf("switch%03d:swp%d", n/128, n%128)
		measure(name)
		for lane := range fabric.Index(4) {
			b.put(fabric.Series{PortID: id(name), Scope: fabric.ScopeOptic, Index: lane}, busy(fabric.ScopeOptic))
		}
		if n >= 10240 {
			b.port(name, fabric.Spine, fabric.None, "")
			continue
		}
		nic := fmt.Sprintf("gpu%04d:eth%d", n/8, n%8)
		b.hostLink(nic, name, fabric.Index(n%8))
		measure(nic)
		b.rdma(nic, fabric.PhysicalFunction, busy(fabric.ScopeRDMA))
		holds[n/256] = append(holds[n/256], nic)
	}
	for job, nics := range holds {
		b.run(fmt.Sprint(job), nics...)
	}
	return b
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	for _, b := range data {
		if b == '\n' {
			*c++
		}
	}
	return len(data), nil
}

func measureScrapes(b *testing.B, e *Exporter) {
	var lines lineCounter
	err := e.writeText(&lines)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		err := e.writeGzip(io.Discard)
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(lines), "lines")
}

func BenchmarkScrapeSwitches(b *testing.B) {
	for _, switches := range []int{32, 320} {
		for _, ports := range []Selection{AllPorts, UnhealthyPorts} {
			b.Run(fmt.Sprintf("%d/%s", switches, ports), func(b *testing.B) {
				measureScrapes(b, mustNew(b, Config{Ports: ports}, switchBed(switches, 128).deps()))
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*switches*128*updatesPerPortAndScrape), "ns/update")
			})
		}
	}
}

func BenchmarkScrapeEveryCounter(b *testing.B) {
	fab := gpuBed()
	for _, ports := range []Selection{AllPorts, UnhealthyPorts} {
		b.Run(string(ports), func(b *testing.B) { measureScrapes(b, mustNew(b, Config{Ports: ports}, fab.deps())) })
	}
}
