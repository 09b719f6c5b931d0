package normalize

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"railscope/fabric"
)

func TestOutletsGetInPartsWhatASweepWouldYield(t *testing.T) {
	play := func(r *rig) {
		for second := range 3 {
			for device := range 5 {
				for port := range partSize / 3 {
					r.send(fmt.Sprint("sw", device), fmt.Sprintf("p%d/rx=%d", port, second*(device+port)))
				}
			}
			r.wait(1)
		}
		r.flush()
	}
	whole, parted := newRig(t, Full), newRig(t, Full)
	var sampleParts, rowParts int
	parted.SetOutlets(Outlets{
		Samples: func(samples []fabric.Row, _ fabric.Site) { sampleParts++; parted.keep(Output{Samples: samples}) },
		Rows:    func(batch *fabric.Batch) { rowParts++; parted.keep(Output{Batch: *batch}) },
	})
	play(whole)
	play(parted)
	if sampleParts == 0 || rowParts == 0 {
		t.Errorf("the outlets got %d parts of samples and %d of rows", sampleParts, rowParts)
	}
	sameRow := func(a, b fabric.Row) bool {
		return *a.Series == *b.Series && a.Interval == b.Interval && a.Values == b.Values
	}
	sameSaved := func(a, b fabric.Saved) bool { return a.Time == b.Time && slices.Equal(a.Counters, b.Counters) }
	if !slices.EqualFunc(whole.got.Rows, parted.got.Rows, sameRow) || !slices.EqualFunc(whole.samples, parted.samples, sameRow) ||
		!maps.EqualFunc(whole.saved, parted.saved, sameSaved) {
		t.Error("rows, samples or saved values differ")
	}
}

func TestSavedValuesAreReleasedOnceTheyAreClaimed(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/rx=100 a/tx=100", "a/rx=200 a/tx=200")
	r.flush()
	r.boot(Full)
	r.play("a/rx=300")
	d := r.own("sw")
	if d.tracks[0].restored == nil {
		t.Error("the value of tx was dropped before it was read")
	}
	r.play("a/rx=400 a/tx=400")
	if d.tracks[0].restored != nil || d.saved != nil {
		t.Errorf("%+v and %+v are still held", d.tracks[0].restored, d.saved)
	}
}

func TestWithoutSweepsMemoryIsBoundedAndTotalsAreKept(t *testing.T) {
	r := newRig(t, Full)
	r.config.LongestUnswept = 10 * time.Second
	r.play("a/rx=0", "a/rx=100")
	for second := 2; second <= 200; second++ {
		r.send("sw", fmt.Sprint("a/rx=", 100*second))
		r.now += fabric.Second
	}
	if open := len(r.own("sw").tracks[0].open); open > 12 {
		t.Errorf("%d samples are held", open)
	}
	r.play("a/rx=20100")
	r.flush()
	var total, estimated float64
	for _, row := range r.rows(fabric.PortRxBytes) {
		total += row.Values.OrZero(fabric.PortRxBytes)
		if row.Estimated {
			estimated += row.Seconds()
		}
	}
	if total != 20100 || estimated != 191 {
		t.Errorf("%v bytes, and %v s estimated", total, estimated)
	}
}
