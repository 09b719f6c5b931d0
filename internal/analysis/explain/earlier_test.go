package explain

import (
	"strings"
	"testing"

	"railscope/fabric"
)

func TestABenchmarkWithWrongValuesIsNoBaseline(t *testing.T) {
	for _, wrong := range []bool{false, true} {
		before, e := record("before", at(-9000, -8700), steady), evidence(steady)
		before.Benchmarks = []fabric.Benchmark{{SizeBytes: 1 << 30, BusBandwidth: 80e9, Wrong: wrong}}
		e.Benchmarks, e.Earlier = []fabric.Benchmark{{SizeBytes: 1 << 30, BusBandwidth: 40e9}}, []Record{before}
		var explained, compared strings.Builder
		err := Judge(e).WriteText(&explained)
		if err != nil || strings.Contains(explained.String(), "of the speed of") == wrong {
			t.Errorf("wrong is %v: %v\n%s", wrong, err, &explained)
		}
		err = Compare(Evidence{Record: before, Topology: site()}, e).WriteText(&compared)
		if err != nil || strings.Contains(compared.String(), "bus bandwidth") == wrong {
			t.Errorf("wrong is %v: %v\n%s", wrong, err, &compared)
		}
	}
}
