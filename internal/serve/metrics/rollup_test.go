package metrics

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"railscope/fabric"
	"railscope/internal/dev/testenv/property"
)

func TestRollupsCountOneEndOfACable(t *testing.T) {
	b := newBed()
	for n := 1; n <= 3; n++ {
		leaf := fmt.Sprintf("leaf1:swp%d", n)
		b.hostLink(fmt.Sprintf("gpu%d:eth0", n), leaf, 1)
		b.link(leaf, values{fabric.PortSpeed: 8000, fabric.PortRxBytes: 101, fabric.PortTxBytes: 11})
		b.queue(leaf, 3, values{fabric.QueuePauseRxSeconds: 0.25, fabric.QueueECNMarked: 5, fabric.QueueTxPackets: 10})
	}
	b.port("leaf1:swp64", fabric.Leaf, 1, "spine1:swp1")
	b.link("leaf1:swp64", values{fabric.PortSpeed: 8000, fabric.PortRxBytes: 5000})
	// The first host reports everything, the second only RDMA bytes, and the third is not read.
	b.link("gpu1:eth0", values{fabric.PortSpeed: 8000, fabric.PortTxBytes: 100, fabric.PortRxBytes: 10})
	b.queue("gpu1:eth0", 3, values{fabric.QueuePauseTxSeconds: 0.5})
	b.rdma("gpu1:eth0", "pf", values{fabric.RDMATxBytes: 90})
	b.rdma("gpu2:eth0", "pf", values{fabric.RDMATxBytes: 90, fabric.RDMARxBytes: 9})
	b.run("42", "gpu1:eth0", "gpu3:eth0")

	s := scrape(t, mustNew(t, Config{}, b.deps()))
	s.want("rail_links rail=1 plane=0", 3)
	s.want("rail_capacity_bytes_per_second", 3000)
	s.want("rail_throughput_bytes_per_second direction=tx", 100+90+101)
	s.want("rail_throughput_bytes_per_second direction=rx", 10+9+11)
	s.want("rail_pfc_paused_links direction=tx", 0.5+0.25+0.25)
	s.want("rail_pfc_pause_ratio direction=tx", 0.5)
	s.want("rail_ecn_marks_per_second", 15)
	s.want("rail_ecn_packets_per_second", 30)
	s.want("job_links job_id=42", 2)
	s.want("job_throughput_bytes_per_second direction=tx", 100+101)
	s.want("job_ecn_marks_per_second", 10)
}

// combine merges the rollups of scrapes in the way that each one's help text asks.
func combine(scrapes ...scraped) map[string]float64 {
	all := map[string]float64{}
	for _, s := range scrapes {
		for name, f := range s.families {
			for _, m := range f.GetMetric() {
				key := fmt.Sprint(name, labelsOf(m))
				if strings.HasSuffix(f.GetHelp(), "Combine with sum.") {
					all[key] += m.GetGauge().GetValue()
				} else if strings.HasSuffix(f.GetHelp(), "Combine with max.") {
					all[key] = max(all[key], m.GetGauge().GetValue())
				}
			}
		}
	}
	return all
}

func TestShardsCombineToWhatOneCollectorGives(t *testing.T) {
	err := flag.Set("rapid.checks", "40")
	if err != nil {
		t.Fatal(err)
	}
	property.Check(t, func(rt *rapid.T) {
		b := newBed()
		// Eighths add up exactly in any order.
		eighths := func() float64 { return float64(rapid.IntRange(0, 8).Draw(rt, "eighths")) / 8 }
		for n := range 4 {
			host, leaf := fmt.Sprintf("gpu%d:eth0", n), fmt.Sprintf("leaf%d:swp%d", n%2, n)
			b.hostLink(host, leaf, fabric.Index(n%2))
			b.run(fmt.Sprint(n), host)
			for _, end := range []string{leaf, host}[:rapid.IntRange(1, 2).Draw(rt, "ends read")] {
				// Both ends report the same counters: across shards, a leaf cannot fill in what its host lacks.
				link := everyCounter(fabric.ScopePort, eighths())
				link[fabric.PortSpeed] = 400e9
				b.link(end, link)
				b.queue(end, 3, everyCounter(fabric.ScopeQueue, eighths())).PausePeak[fabric.Tx] = eighths()
			}
		}
		whole := combine(scrape(t, mustNew(t, Config{}, b.deps())))

		read := rapid.Permutation(b.order).Draw(rt, "devices")
		cut := rapid.IntRange(0, len(read)).Draw(rt, "cut")
		var shards []scraped
		for _, b.order = range [][]string{read[:cut], read[cut:]} {
			deps := b.deps()
			deps.ReadElsewhere = func(device string) bool { return slices.Contains(read, device) && !slices.Contains(b.order, device) }
			shards = append(shards, scrape(t, mustNew(t, Config{}, deps)))
		}
		if diff := cmp.Diff(whole, combine(shards...)); diff != "" || len(whole) == 0 {
			rt.Fatalf("one collector against two, of %d series:\n%s", len(whole), diff)
		}
	})
}
