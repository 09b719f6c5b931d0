package otlp

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"

	"railscope/fabric"
)

const (
	maxSlots = 500_000
	// A switch reports a bit error ratio of none as 1.5e-254.
	negligible = 1e-200
)

// identifying are the attributes of an _info metric that say whom it describes. The others are its values.
var identifying = []string{"interface", "system_name", "chassis_id"}

// device turns one device's metrics into readings. A point's path is /otlp/METRIC[attribute=value]...
type device struct {
	mu    sync.Mutex
	sink  fabric.Sink
	epoch uint64
	slots map[string]fabric.Slot
	id    []byte
}

// batch is the readings of a request by their time, so that what was read together is written together.
type batch map[uint64][]fabric.Reading

func (d *device) write(metrics []*metricspb.Metric) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var numbers batch
	// Resolving a path can itself start an epoch, when it settles the profile.
	for range 3 {
		if epoch := d.sink.Epoch(); d.slots == nil || epoch != d.epoch || len(d.slots) > maxSlots {
			d.epoch, d.slots = epoch, map[string]fabric.Slot{}
		}
		numbers = d.numbers(metrics)
		if d.sink.Epoch() == d.epoch {
			break
		}
	}
	for _, stamp := range slices.Sorted(maps.Keys(numbers)) {
		d.sink.Write(int64(stamp), numbers[stamp])
	}
	for _, metric := range metrics {
		if isInfo(metric) {
			d.writeInfo(metric)
		}
	}
}

func isInfo(metric *metricspb.Metric) bool { return strings.HasSuffix(metric.GetName(), "_info") }

func (d *device) numbers(metrics []*metricspb.Metric) batch {
	b := batch{}
	for _, metric := range metrics {
		name, points := metric.GetName(), metric.GetGauge().GetDataPoints()
		switch sum := metric.GetSum(); {
		case isInfo(metric):
			continue
		case sum.GetAggregationTemporality() == metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA:
			d.sink.Problem("delta sums", fmt.Errorf("%.100q comes as deltas, which are not read; set the exporter's temporality to cumulative", name))
		case sum != nil:
			points = sum.GetDataPoints()
		}
		for _, p := range points {
			if p.GetValue() != nil && p.GetFlags()&uint32(metricspb.DataPointFlags_DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK) == 0 {
				b[p.GetTimeUnixNano()] = append(b[p.GetTimeUnixNano()], numberReading(d.slot(name, p.GetAttributes(), ""), p))
			}
		}
		for _, p := range metric.GetHistogram().GetDataPoints() {
			b[p.GetTimeUnixNano()] = append(b[p.GetTimeUnixNano()], fabric.UintReading(d.slot(name, p.GetAttributes(), "count"), p.GetCount()))
		}
	}
	return b
}

func numberReading(slot fabric.Slot, p *metricspb.NumberDataPoint) fabric.Reading {
	switch n, x := p.GetAsInt(), p.GetAsDouble(); {
	case n > 0:
		return fabric.UintReading(slot, uint64(n))
	case n < 0:
		return fabric.FloatReading(slot, float64(n))
	case x >= 0 && x < math.MaxUint64 && (x == math.Trunc(x) || x < negligible): // counters come as doubles
		return fabric.UintReading(slot, uint64(x))
	default:
		return fabric.FloatReading(slot, x)
	}
}

// writeInfo writes each attribute as a leaf. The metric lists all there is, so what it leaves out has gone.
func (d *device) writeInfo(metric *metricspb.Metric) {
	var readings []fabric.Reading
	var stamp uint64
	for _, p := range metric.GetGauge().GetDataPoints() {
		stamp = max(stamp, p.GetTimeUnixNano())
		keys := slices.DeleteFunc(slices.Clone(p.GetAttributes()), func(a *commonpb.KeyValue) bool { return !slices.Contains(identifying, a.GetKey()) })
		for _, a := range p.GetAttributes() {
			readings = append(readings, fabric.TextReading(d.slot(metric.GetName(), keys, a.GetKey()), attributeText(a)))
		}
	}
	d.sink.Write(int64(stamp), readings)
	d.sink.Prune(fabric.Path{{Name: "otlp"}, {Name: metric.GetName()}})
}

func (d *device) slot(metric string, attributes []*commonpb.KeyValue, leaf string) fabric.Slot {
	d.id = append(append(append(d.id[:0], metric...), 0), leaf...)
	for _, a := range attributes {
		d.id = append(append(append(append(d.id, 0), a.GetKey()...), 0), attributeText(a)...)
	}
	if slot, ok := d.slots[string(d.id)]; ok {
		return slot
	}
	path := fabric.Path{{Name: "otlp"}, {Name: metric}}
	for _, a := range attributes {
		path[1].Keys = append(path[1].Keys, fabric.Key{Name: a.GetKey(), Value: attributeText(a)})
	}
	slices.SortFunc(path[1].Keys, func(a, b fabric.Key) int { return cmp.Compare(a.Name, b.Name) })
	if leaf != "" {
		path = append(path, fabric.Elem{Name: leaf})
	}
	slot := d.sink.Resolve(path)
	d.slots[string(d.id)] = slot
	return slot
}

// attributeText spells all scalars alike: a traffic class is a string on gauges and an integer on histograms.
func attributeText(a *commonpb.KeyValue) string {
	switch v := a.GetValue().GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *commonpb.AnyValue_DoubleValue:
		return strconv.FormatFloat(v.DoubleValue, 'f', -1, 64)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	}
	return a.GetValue().GetStringValue()
}

// hostName is the name that a resource gives its device, if any.
func hostName(resource *metricspb.ResourceMetrics) string {
	for _, key := range []string{"net.host.name", "host.name"} {
		for _, a := range resource.GetResource().GetAttributes() {
			if name := strings.TrimSpace(attributeText(a)); a.GetKey() == key && name != "" {
				return name
			}
		}
	}
	return ""
}

func metricsOf(resource *metricspb.ResourceMetrics) (metrics []*metricspb.Metric) {
	for _, scope := range resource.GetScopeMetrics() {
		metrics = append(metrics, scope.GetMetrics()...)
	}
	return metrics
}
