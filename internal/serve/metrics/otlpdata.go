package metrics

import (
	"iter"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"railscope/fabric"
)

// requestBytes keeps a request well under the 4 MiB that gRPC servers take by default.
const requestBytes = 1 << 20

// pointBytes is about what a data point takes on the wire beside the text of its labels.
const pointBytes = 80

var otlpScope = instrumentation.Scope{Name: "railscope"}

// otlpRequests converts the snapshot a request at a time, since the SDK's form of all of it would be huge.
func (s *scrapeCopy) otlpRequests(since fabric.Time) iter.Seq[[]metricdata.Metrics] {
	return func(yield func([]metricdata.Metrics) bool) {
		var request []metricdata.Metrics
		size := 0
		for _, f := range families {
			var points []metricdata.DataPoint[float64]
			for _, c := range f.columns {
				for _, p := range s.points[c] {
					points = append(points, metricdata.DataPoint[float64]{
						Attributes: attribute.NewSet(s.labels[p.labels].appendAttributes(columns[c].appendAttributes(nil))...),
						StartTime:  since.UTC(), Time: s.time.UTC(), Value: p.value,
					})
					size += pointBytes + len(s.labels[p.labels])
					if size < requestBytes {
						continue
					}
					if !yield(append(request, f.otlp(points))) {
						return
					}
					request, points, size = nil, nil, 0
				}
			}
			if len(points) > 0 {
				request = append(request, f.otlp(points))
			}
		}
		if len(request) > 0 {
			yield(request)
		}
	}
}

func (f *family) otlp(points []metricdata.DataPoint[float64]) metricdata.Metrics {
	m := metricdata.Metrics{Name: f.name, Description: f.help, Data: metricdata.Gauge[float64]{DataPoints: points}}
	if f.counter {
		m.Data = metricdata.Sum[float64]{DataPoints: points, Temporality: metricdata.CumulativeTemporality, IsMonotonic: true}
	}
	return m
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

// appendAttributes reads back what with wrote, which spares every scrape a second form of each label set.
func (l labels) appendAttributes(all []attribute.KeyValue) []attribute.KeyValue {
	for rest := string(l); rest != ""; {
		name, quoted, _ := strings.Cut(rest, `="`)
		end, escaped := 0, false
		for ; quoted[end] != '"'; end++ {
			if quoted[end] == '\\' {
				end, escaped = end+1, true
			}
		}
		value := quoted[:end]
		if escaped {
			value = unescape.Replace(value)
		}
		all, rest = append(all, attribute.String(name, value)), strings.TrimPrefix(quoted[end+1:], ",")
	}
	return all
}
