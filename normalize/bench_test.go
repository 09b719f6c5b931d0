package normalize

import (
	"fmt"
	"testing"

	"railscope/fabric"
)

// busySwitch returns a function that plays one second of 128 ports, and how many updates that is.
func busySwitch(r *rig) (second func(), updates int) {
	feed := r.feed("sw")
	var groups [][]fabric.Reading
	var busy []*fabric.Reading
	add := func(prefix string, grows bool, leaves ...string) {
		group := make([]fabric.Reading, len(leaves))
		for i, leaf := range leaves {
			group[i].Slot = feed.Resolve(r.path(prefix + leaf))
			if grows && i < 2 {
				busy = append(busy, &group[i])
			}
		}
		groups, updates = append(groups, group), updates+len(group)
	}
	for p := range 128 {
		add(fmt.Sprintf("swp%d/", p), true, "rx", "tx", "fcs", "flaps")
		for q := range 8 {
			add(fmt.Sprintf("swp%d/q/%d/", p, q), q == 3, "tx", "pause", "tail", "wred")
		}
	}
	return func() {
		for _, reading := range busy {
			reading.Bits += 1000
		}
		for _, group := range groups {
			feed.Write(int64(r.now)*1e6, group)
		}
		r.Sweep(r.now)
		r.now += fabric.Second
	}, updates
}

func TestNoAllocationPerUpdate(t *testing.T) {
	second, updates := busySwitch(newRig(t, Adaptive))
	for range 70 {
		second()
	}
	if allocations := testing.AllocsPerRun(60, second); allocations > 10 {
		t.Errorf("%v allocations for a sweep and %d updates", allocations, updates)
	}
}

func BenchmarkUpdate(b *testing.B) {
	second, updates := busySwitch(newRig(b, Adaptive))
	b.ReportAllocs()
	for b.Loop() {
		second()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*updates), "ns/update")
}
