package metrics

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	bridge "go.opentelemetry.io/contrib/bridges/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"railscope/internal/support/access"
	"railscope/internal/support/wait"
)

const (
	defaultPushInterval = 15 * time.Second
	// A push may take this long or its interval, whichever is more.
	minPushTimeout = 10 * time.Second
)

// OTLPConfig says where to push the metrics, over gRPC.
type OTLPConfig struct {
	// Endpoint is the receiver's host and port.
	Endpoint string        `yaml:"endpoint"`
	Interval time.Duration `yaml:"interval"`
	// Access sends a username and password as Basic authorization, and a password alone as a bearer token.
	Access access.Config `yaml:",inline"`
}

// Validate reports a setting that cannot work.
func (c OTLPConfig) Validate() error {
	// The value is not shown, since a URL can hold a password.
	_, port, err := net.SplitHostPort(c.Endpoint)
	if err != nil || port == "" || strings.ContainsAny(c.Endpoint, "/@") {
		return errors.New("otlp.endpoint must be a host and port with no scheme, such as otel.example.com:4317")
	}
	if c.Interval < 0 {
		return fmt.Errorf("otlp.interval is %s: use a positive time, or leave it out for %s", c.Interval, defaultPushInterval)
	}
	err = c.Access.Validate()
	if err != nil {
		return fmt.Errorf("otlp: %w", err)
	}
	return nil
}

// Pusher sends what a scrape would get to an OTLP receiver. It is a prometheus.Collector of its own failures.
type Pusher struct {
	prometheus.Collector
	failures prometheus.Counter
	cfg      OTLPConfig
	exporter *Exporter
	resource *resource.Resource
}

// NewPusher checks cfg. It opens no connection.
func NewPusher(cfg OTLPConfig, exporter *Exporter) (*Pusher, error) {
	err := cfg.Validate()
	if err != nil {
		return nil, err
	}
	cfg.Interval = cmp.Or(cfg.Interval, defaultPushInterval)
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming this collector for OTLP: %w", err)
	}
	identity, err := resource.Merge(
		resource.NewSchemaless(attribute.String("service.name", "railscope"), attribute.String("service.instance.id", host)),
		resource.Environment())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	failures := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "railscope_otlp_push_failures_total", Help: "Pushes that did not reach the OTLP receiver in full.",
	})
	return &Pusher{Collector: failures, failures: failures, cfg: cfg, exporter: exporter, resource: identity}, nil
}

// Run pushes once an interval until ctx ends. A failed push is not repeated: counters are
// cumulative, so the next one makes up for it.
func (p *Pusher) Run(ctx context.Context) error {
	log := p.exporter.deps.Log.With("endpoint", p.cfg.Endpoint)
	reported := codes.OK
	for range wait.Every(ctx, p.cfg.Interval) {
		err := p.push(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			p.failures.Inc()
		}
		if status.Code(err) == reported {
			continue
		}
		reported = status.Code(err)
		if err != nil {
			log.Warn("metrics are not reaching the OTLP receiver", "error", explainPush(err))
		} else {
			log.Info("metrics are reaching the OTLP receiver again")
		}
	}
	return nil
}

func explainPush(err error) error {
	switch status.Code(err) {
	case codes.Unauthenticated, codes.PermissionDenied:
		return fmt.Errorf("%w; check otlp.username and the password", err)
	case codes.Unimplemented:
		return fmt.Errorf("%w; point otlp.endpoint at a gRPC receiver that has a metrics pipeline", err)
	case codes.DeadlineExceeded:
		return fmt.Errorf("%w; raise otlp.interval, or send less with metrics.ports: unhealthy", err)
	}
	return access.Explain(err)
}

// push connects anew each time, so that rotated passwords and certificates take effect.
func (p *Pusher) push(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, max(p.cfg.Interval, minPushTimeout))
	defer cancel()
	client, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, client.Shutdown(ctx)) }()

	others, err := bridge.NewMetricProducer(bridge.WithGatherer(prometheus.GathererFunc(
		func() ([]*dto.MetricFamily, error) { return p.exporter.gather(), nil }))).Produce(ctx)
	if err != nil {
		return err
	}
	s := p.exporter.collect()
	defer p.exporter.release(s)
	for metrics := range s.otlpRequests(p.exporter.started) {
		scopes := append(others, metricdata.ScopeMetrics{Scope: otlpScope, Metrics: metrics})
		err := client.Export(ctx, &metricdata.ResourceMetrics{Resource: p.resource, ScopeMetrics: scopes})
		if err != nil {
			return err
		}
		others = nil
	}
	return nil
}

func (p *Pusher) connect(ctx context.Context) (*otlpmetricgrpc.Exporter, error) {
	tlsConfig, err := p.cfg.Access.TLSConfig()
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if tlsConfig != nil {
		transport = credentials.NewTLS(tlsConfig)
	}
	options := []otlpmetricgrpc.Option{
		otlpmetricgrpc.WithEndpoint(p.cfg.Endpoint),
		otlpmetricgrpc.WithTLSCredentials(transport),
		otlpmetricgrpc.WithCompressor("gzip"),
		otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{Enabled: false}),
	}
	password, err := p.cfg.Access.Password()
	if err != nil {
		return nil, err
	}
	if value := authorization(p.cfg.Access.Username, password); value != "" {
		options = append(options, otlpmetricgrpc.WithHeaders(map[string]string{"authorization": value}))
	}
	return otlpmetricgrpc.New(ctx, options...)
}

func authorization(username, password string) string {
	switch {
	case username != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
	case password != "":
		return "Bearer " + password
	}
	return ""
}
