package metrics

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// pipeline is an exporter that reads a real normalizer, on a clock that the test moves.
type pipeline struct {
	*normalize.Normalizer
	exporter *Exporter
	now      fabric.Time
	feeds    []pipelineFeed
}

type pipelineFeed struct {
	sink     fabric.Sink
	paths    []string
	readings []fabric.Reading
}

func newPipeline(t testing.TB, cfg Config) *pipeline {
	profiles, err := profile.Load("testdata/profile.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p := &pipeline{now: testStart}
	now := func() fabric.Time { return p.now }
	p.Normalizer = normalize.New(normalize.Config{Now: now, Profiles: profiles})
	p.exporter = mustNew(t, cfg, Deps{VisitLive: p.VisitLive, Targets: p.Targets, Site: p.Site, Now: now})
	return p
}

func (p *pipeline) addDevice(t testing.TB, name string, paths ...string) {
	sink, err := p.Feed(normalize.FeedConfig{Device: name, Source: "gnmi", Profile: "test"})
	if err != nil {
		t.Fatal(err)
	}
	feed := pipelineFeed{sink: sink, paths: paths}
	for _, text := range paths {
		path, err := fabric.ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		feed.readings = append(feed.readings, fabric.UintReading(sink.Resolve(path), 0))
	}
	p.feeds = append(p.feeds, feed)
}

// tick lets a second pass, in which each counter grows by increase.
func (p *pipeline) tick(increase func(path string) uint64) {
	p.now += fabric.Second
	for _, feed := range p.feeds {
		for i, path := range feed.paths {
			feed.readings[i].Bits += increase(path)
		}
		feed.sink.Write(p.now.UTC().UnixNano(), feed.readings)
	}
	p.Sweep(p.now)
}

func TestTwoSecondStormIsSeenAtAnyPointBetweenScrapes(t *testing.T) {
	for stormStart := 16; stormStart < 30; stormStart++ {
		p := newPipeline(t, Config{Ports: UnhealthyPorts})
		p.SetPlan([]fabric.Cable{{A: id("gpu1:eth0"), B: id("leaf1:swp1"), Rail: 5, Plane: 1, RoleA: fabric.Host, RoleB: fabric.Leaf}})
		since := fabric.Interval{Start: p.now}
		p.PutRuns(fabric.Run{ID: "r", JobID: "42", Interval: since, Allocations: []fabric.Allocation{{Node: "gpu1", Interval: since}}})
		p.addDevice(t, "leaf1", "/port[name=swp1]/rx-bytes", "/port[name=swp1]/queue[index=3]/paused-usec")

		for second := 1; second <= 90; second++ {
			p.tick(func(path string) uint64 {
				if strings.HasSuffix(path, "rx-bytes") {
					return 1000
				}
				return uint64(oneIf(second == stormStart || second == stormStart+1) * 990_000)
			})
			const storm = "pfc_storm device=leaf1 port=swp1 rail=5 plane=1 queue=3 job_id=42 direction=rx"
			switch second {
			case 15:
				scrape(t, p.exporter).want(storm)
			case 30:
				s := scrape(t, p.exporter)
				s.want(storm, 1)
				s.want("port_rx_bytes_total", 29_000)
				s.want("job_throughput_bytes_per_second job_id=42 direction=tx", 1000)
			case 90:
				scrape(t, p.exporter).want(storm, 0)
			}
		}
	}
}

// This adds what the normalizer spends on a scrape to what BenchmarkScrapeSwitches measures.
func BenchmarkScrapeThroughNormalizer(b *testing.B) {
	const switches, ports = 320, 128
	var paths []string
	for port := range ports {
		for leaf := range strings.FieldsSeq("rx-bytes tx-bytes rx-packets tx-packets rx-discards tx-discards " +
			"rx-errors tx-errors fcs-errors link-downs fec-bits fec-blocks") {
			paths = append(paths, fmt.Sprintf("/port[name=Ethernet%d]/%s", port, leaf))
		}
		for queue := range 8 {
			for leaf := range strings.FieldsSeq("tx-bytes tx-packets marked paused-usec") {
				paths = append(paths, fmt.Sprintf("/port[name=Ethernet%d]/queue[index=%d]/%s", port, queue, leaf))
			}
		}
	}
	p := newPipeline(b, Config{})
	for s := range switches {
		p.addDevice(b, fmt.Sprintf("leaf%03d", s), paths...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		p.tick(func(path string) uint64 {
			switch {
			case strings.Contains(path, "queue") && !strings.Contains(path, "index=3"):
			case strings.HasSuffix(path, "bytes"):
				return random.Uint64N(40e9)
			case strings.HasSuffix(path, "packets"), strings.HasSuffix(path, "marked"), strings.HasSuffix(path, "usec"):
				return random.Uint64N(20_000)
			}
			return 0
		})
	}
	for _, selection := range []Selection{AllPorts, UnhealthyPorts} {
		b.Run(string(selection), func(b *testing.B) {
			err := p.exporter.SetConfig(Config{Ports: selection})
			if err != nil {
				b.Fatal(err)
			}
			measureScrapes(b, p.exporter)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*switches*ports*updatesPerPortAndScrape), "ns/update")
		})
	}
}
