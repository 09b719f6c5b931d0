package shard

import (
	"testing"

	"railscope/fabric"
)

// BenchmarkStream is what a second of 8,192 busy ports costs its collector and the leader, diagnosis apart.
func BenchmarkStream(b *testing.B) {
	const ports = 8192
	sweepsALive := int(liveEvery / fabric.Second)
	first, rows, live := busyFrame(ports)
	numbers := numbering{}
	var known dictionary
	if _, err := receive(encoded(b, first), &known); err != nil {
		b.Fatal(err)
	}
	send := func(sweep int) []byte {
		f := new(frame)
		for i := range rows {
			f.Samples.addSample(numbers.of(rows[i].Series, f), &rows[i])
		}
		if f.Series = nil; sweep%sweepsALive == 0 {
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
			for sweep := 0; b.Loop(); sweep++ {
				second(sweep)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/ports, "ns/port-second")
			b.ReportMetric(float64(size)/float64(sweepsALive)/ports, "B/port-second")
		})
	}
}
