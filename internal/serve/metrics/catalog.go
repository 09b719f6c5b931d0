package metrics

import (
	"strings"

	"railscope/fabric"
)

// catalogMetric is how one counter of the catalog is exported.
type catalogMetric struct {
	counter fabric.Counter
	kind    fabric.Kind
	column  column
	// per is the catalog's units in one of the metric's.
	per float64
}

// catalogMetrics is indexed by scope.
var catalogMetrics = func() (all [fabric.ScopeOptic + 1][]catalogMetric) {
	for _, scope := range fabric.Scopes() {
		for _, c := range scope.Counters() {
			declareAs := gauge
			if c.Spec().Kind == fabric.Increase {
				declareAs = counter
			}
			for _, columnName := range c.Spec().Names() {
				name, help, per := inPrometheusUnits(c, columnName)
				f := declareAs(scope.String()+"_"+name, seriesLabelNames(scope), help)
				all[scope] = append(all[scope], catalogMetric{c, c.Spec().Kind, f.whole(), per})
			}
		}
	}
	return all
}()

// inPrometheusUnits keeps a column's name unless promtool or convention asks for another unit.
func inPrometheusUnits(c fabric.Counter, column string) (name, help string, per float64) {
	spec := c.Spec()
	switch {
	case c == fabric.PortFECCorrectedBits:
		return "fec_corrected_bit_errors", spec.Help, 1
	case spec.Unit == fabric.Bits:
		return strings.TrimSuffix(column, "bits") + "bytes", spec.Help + " In bytes of 8 bits.", 8
	case spec.Unit == fabric.BitsPerSecond:
		return strings.TrimSuffix(column, "bps") + "bytes_per_second", spec.Help, 8
	case spec.Unit == fabric.Milliamperes:
		return strings.TrimSuffix(column, "ma") + "amperes", spec.Help, 1000
	}
	return column, spec.Help, 1
}

func collectCatalog(out *scrapeCopy, l labelRef, live *fabric.Live) {
	for _, m := range catalogMetrics[live.Series.Scope] {
		if value, ok := live.Totals.Get(m.counter); ok {
			out.add(m.column, l, value/m.per)
		}
	}
}
