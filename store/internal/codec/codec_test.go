package codec

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"railscope/fabric"
)

func FuzzRowRoundTrip(f *testing.F) {
	f.Add("leaf1", int64(1767571200000), int64(60000), 1e12, uint8(0))
	f.Add(strings.Repeat("long", 5000), int64(-1), int64(math.MaxInt64), -0.25, uint8(3))
	f.Add("", int64(0), int64(0), float64(math.MaxInt64), uint8(1))
	f.Fuzz(func(t *testing.T, device string, end, length int64, x float64, scope uint8) {
		series := fabric.Series{PortID: fabric.PortID{Device: device}, Scope: fabric.Scope(scope % 4), Index: fabric.None}
		want := fabric.Row{Series: &series, Interval: fabric.Interval{Start: fabric.Time(end - length), End: fabric.Time(end)}, Estimated: scope > 1}
		for _, c := range series.Scope.Counters()[1:] {
			if !math.IsNaN(x) {
				want.Values.Set(c, x)
			}
		}
		var samples Samples
		err := samples.Decode(AppendSamples(nil, &fabric.Batch{Rows: []fabric.Row{want, want}}))
		if err != nil {
			t.Fatal(err)
		}
		row := samples.Rows[1]
		decoded, err := Series(row.Key)
		got := fabric.Row{Series: &decoded, Interval: row.Interval, Estimated: row.Estimated}
		row.Values(&got.Values)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got)\n%s", err, diff)
		}
	})
}

func FuzzDecode(f *testing.F) {
	series := &fabric.Series{PortID: fabric.PortID{Device: "d", Port: "p"}}
	sound := AppendSamples(nil, &fabric.Batch{Rows: []fabric.Row{{Series: series}}, JobSamples: []fabric.JobSample{{RunID: "r"}}})
	f.Add(sound)
	f.Add(sound[:len(sound)-1])
	f.Fuzz(func(t *testing.T, data []byte) {
		var samples Samples
		err := samples.Decode(data)
		if err != nil && len(samples.Rows)+len(samples.Jobs) > 0 {
			t.Error("part of a malformed record was kept")
		}
		for _, row := range samples.Rows {
			row.Values(new(fabric.Values))
			_, _ = Saved(row.Key, data)
		}
	})
}
