package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"railscope/fabric"
	"railscope/internal/support/usertext"
	"railscope/sources"
)

var (
	otlpKey     = regexp.MustCompile(`"(dataPoints|data_points|resourceMetrics|resource_metrics)"\s*:\s*\[`)
	lenientJSON = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 32}
)

// Read is a sources.Reader for OTLP/JSON of one device: export requests, one or one a line
// as the OpenTelemetry Collector's file exporter writes them, or bare metrics, one or an array.
func Read(_ string, data []byte, sink fabric.Sink) error {
	head := bytes.TrimSpace(usertext.Decode(data[:min(len(data), 1<<16)]))
	if !otlpKey.Match(head) || (head[0] != '{' && head[0] != '[') {
		return sources.ErrOtherFormat
	}
	if len(data) > maxMessage {
		return fmt.Errorf("the OTLP file is larger than the limit of %d MiB; keep only its last lines", maxMessage>>20)
	}
	resources, err := decodeFile(usertext.Decode(data))
	if err != nil {
		return fmt.Errorf("this OTLP/JSON is cut short or damaged (%w); save it again", err)
	}
	var named string
	for _, resource := range resources {
		name := hostName(resource)
		if named != "" && name != "" && fabric.DeviceKey(name) != fabric.DeviceKey(named) {
			return fmt.Errorf("the OTLP file mixes the devices %q and %q; save each device's metrics apart", named, name)
		}
		if name != "" {
			named = name
		}
	}
	d := device{sink: sink}
	for _, resource := range resources {
		d.write(metricsOf(resource))
	}
	return nil
}

func decodeFile(data []byte) ([]*metricspb.ResourceMetrics, error) {
	var resources []*metricspb.ResourceMetrics
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return resources, nil
		} else if err != nil {
			return nil, err
		}
		var items []json.RawMessage
		err = json.Unmarshal(document, &items)
		if err != nil {
			items = []json.RawMessage{document}
		}
		for _, item := range items {
			found, err := decodeItem(item)
			if err != nil {
				return nil, err
			}
			resources = append(resources, found...)
		}
	}
}

func decodeItem(item []byte) ([]*metricspb.ResourceMetrics, error) {
	request, metric := new(metricspb.MetricsData), new(metricspb.Metric)
	err := lenientJSON.Unmarshal(item, request)
	if err != nil || len(request.GetResourceMetrics()) > 0 {
		return request.GetResourceMetrics(), err
	}
	err = lenientJSON.Unmarshal(item, metric)
	if err != nil {
		return nil, err
	}
	if metric.GetName() == "" && otlpKey.Match(item) {
		return nil, errors.New("an object is neither a metric nor has resourceMetrics")
	}
	return []*metricspb.ResourceMetrics{{ScopeMetrics: []*metricspb.ScopeMetrics{{Metrics: []*metricspb.Metric{metric}}}}}, nil
}
