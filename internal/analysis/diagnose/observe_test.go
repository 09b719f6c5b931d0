package diagnose

import (
	"math"
	"testing"

	"railscope/fabric"
)

func TestSamplesLandInTheirTicks(t *testing.T) {
	const rate = 0.4 * fabric.AssumedSpeed / 8
	for name, c := range map[string]struct{ offset, length, jitter fabric.Time }{
		"on the second":        {0, 1000, 0},
		"jitter at a boundary": {500, 1000, 60},
		"four a second":        {30, 250, 0},
		"every ten seconds":    {3300, 10_000, 0},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			row, total := l.rows[0], 0.0
			row.End = labStart + c.offset
			for i := fabric.Time(1); i*c.length <= 40*fabric.Second; i++ {
				row.Interval = fabric.Interval{Start: row.End, End: labStart + c.offset + i*c.length + c.jitter*(i%3-1)}
				row.Values.Set(fabric.PortTxBytes, rate*row.Seconds())
				total += rate * row.Seconds()
				l.Observe([]fabric.Row{row, row}, l.site) // a repeat must not count twice
			}
			p := l.window.port(row.Series.PortID)
			all := span{p.head - depth + 1, p.head}
			if got := all.sum(func(t tick) float64 { return p.bytes(txBytes, t) }); math.Abs(got/total-1) > 1e-5 {
				t.Errorf("the window holds %g bytes, want %g", got, total)
			}
			if n := all.count(func(t tick) bool { return math.Abs(p.at(txLoad, t)-0.4) < 0.002 }); n < 40 {
				t.Errorf("%d ticks have the right load, want 40", n)
			}
		})
	}
}
