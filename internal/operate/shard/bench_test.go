package shard

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"

	"railscope/fabric"
	"railscope/internal/site/topology"
	"railscope/normalize"
)

// cpuSeconds is the process's own time, which other work on the machine does not blur.
func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// BenchmarkStream is what a second of 8,192 busy ports costs its collector and the leader, diagnosis apart.
func BenchmarkStream(b *testing.B) {
	const ports = 8192
	sweepsALive := int(liveEvery / fabric.Second)
	first, rows, live := busyFrame(ports)
	numbers := numbering{}
	var known dictionary
	_, err := receive(encoded(b, first), &known)
	if err != nil {
		b.Fatal(err)
	}
	send := func(sweep int) []byte {
		f := new(frame)
		for i := range rows {
			f.Samples.addSample(numbers.of(rows[i].Series, f), &rows[i])
		}
		f.Series = nil
		if sweep%sweepsALive == 0 {
			f.Live = new(table)
			for i := range live {
				f.Live.addLive(numbers.of(live[i].Series, f), &live[i])
			}
		}
		return encoded(b, f)
	}
	var wires [][]byte
	var received []fabric.Row
	size := 0
	for sweep := range sweepsALive {
		wires = append(wires, send(sweep))
		size += len(wires[sweep])
	}
	for name, second := range map[string]func(sweep int){
		"send": func(sweep int) { send(sweep) },
		"receive": func(sweep int) {
			f, err := receive(wires[sweep%sweepsALive], &known)
			if err != nil {
				b.Fatal(err)
			}
			received = f.Samples.samples(known.series, received[:0])
		},
	} {
		b.Run(name, func(b *testing.B) {
			began := cpuSeconds()
			for sweep := 0; b.Loop(); sweep++ {
				second(sweep)
			}
			b.ReportMetric((cpuSeconds()-began)*1e6/float64(b.N)/ports, "cpu-µs/port-second")
			b.ReportMetric(float64(size)/float64(sweepsALive)/ports, "B/port-second")
		})
	}
}

// BenchmarkSite is what every collector spends on 51,200 ports of other collectors, each with a neighbour
// and 12 facts in all: the time of one rebuild of the topology, and the memory that stays.
func BenchmarkSite(b *testing.B) {
	const switches, ports = 400, 128
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, n := heap(), normalize.New(normalize.Config{})
	for s := range switches {
		d := normalize.Description{Device: topology.Device{Name: fmt.Sprint("switch", s), Role: fabric.UnknownRole}}
		for p := range ports {
			id := fabric.PortID{Device: d.Name, Port: fmt.Sprint("swp", p)}
			d.Ports = append(d.Ports, topology.Port{Name: id.Port, Measured: true})
			d.Facts = append(d.Facts,
				fabric.Fact{PortID: id, Name: fabric.LLDPSystem, Value: fmt.Sprint("switch", (s+switches/2)%switches)},
				fabric.Fact{PortID: id, Name: fabric.LLDPPort, Value: id.Port})
			for item := range 10 {
				d.Facts = append(d.Facts, fabric.Fact{PortID: id, Name: fabric.QoSClass, Item: fmt.Sprint(item), Value: fmt.Sprint(item)})
			}
		}
		f, err := receive(encoded(b, &frame{Devices: []normalize.Description{d}}), new(dictionary))
		if err != nil {
			b.Fatal(err)
		}
		n.Learn(f.Devices)
	}
	began := cpuSeconds()
	for b.Loop() {
		n.SetRules(nil)
		n.Flush(1)
	}
	b.ReportMetric((cpuSeconds()-began)*1e6/float64(b.N)/switches/ports, "cpu-µs/port")
	n.Sweep(1)
	b.ReportMetric((heap()-before)/switches/ports, "B/port")
	runtime.KeepAlive(n)
}
