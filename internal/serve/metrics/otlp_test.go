package metrics

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
)

// receiver is an OTLP server with gRPC's default limits.
type receiver struct {
	collectorpb.UnimplementedMetricsServiceServer
	authorization string

	mu       sync.Mutex
	requests int
	points   map[string]float64
}

func pointKey(name, kind string, labels map[string]string) string {
	return fmt.Sprint(name, " ", kind, labels)
}

func (r *receiver) Export(ctx context.Context, request *collectorpb.ExportMetricsServiceRequest) (*collectorpb.ExportMetricsServiceResponse, error) {
	if strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "") != r.authorization {
		return nil, status.Error(codes.Unauthenticated, "who?")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	for _, scope := range request.GetResourceMetrics()[0].GetScopeMetrics() {
		for _, m := range scope.GetMetrics() {
			kind := "GAUGE"
			if m.GetSum().GetIsMonotonic() && m.GetSum().GetAggregationTemporality() == metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE {
				kind = "COUNTER"
			}
			for _, p := range slices.Concat(m.GetGauge().GetDataPoints(), m.GetSum().GetDataPoints()) {
				labels := map[string]string{}
				for _, a := range p.GetAttributes() {
					labels[a.GetKey()] = a.GetValue().GetStringValue()
				}
				r.points[pointKey(m.GetName(), kind, labels)] = p.GetAsDouble()
			}
		}
	}
	return &collectorpb.ExportMetricsServiceResponse{}, nil
}

func startReceiver(t testing.TB, authorization string, options ...grpc.ServerOption) (r *receiver, endpoint string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r = &receiver{authorization: authorization, points: map[string]float64{}}
	server := grpc.NewServer(options...)
	collectorpb.RegisterMetricsServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return r, listener.Addr().String()
}

func mustNewPusher(t testing.TB, cfg OTLPConfig, e *Exporter) *Pusher {
	t.Helper()
	p, err := NewPusher(cfg, e)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	err := os.WriteFile(path, []byte(content), 0o600)
	if err != nil {
		t.Fatal(err)
	}
}

func TestOTLPCarriesWhatAScrapeDoes(t *testing.T) {
	b := fullBed()
	b.runs[0].JobID = "a=\"b\",\\n\n\xff"
	for n := range 100 { // over 4 MiB in all
		name := fmt.Sprintf("leaf1:%02000d", n)
		b.link(name, everyCounter(fabric.ScopePort, float64(n)))
	}
	registry := prometheus.NewRegistry()
	deps := b.deps()
	deps.Gatherer = registry
	e := mustNew(t, Config{}, deps)
	r, endpoint := startReceiver(t, "")
	p := mustNewPusher(t, OTLPConfig{Endpoint: endpoint, Interval: time.Minute, Access: access.Config{Plaintext: true}}, e)
	registry.MustRegister(p)
	err := p.push(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	want := map[string]float64{}
	for name, f := range scrape(t, e).families {
		for _, m := range f.GetMetric() {
			want[pointKey(name, f.GetType().String(), labelsOf(m))] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !maps.Equal(want, r.points) {
		t.Errorf("scraped against pushed:\n%s", cmp.Diff(want, r.points))
	}
	if r.requests < 5 {
		t.Errorf("it took %d requests", r.requests)
	}
}

type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) await(t *testing.T, want string) (text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		text = l.text.String()
		if !strings.Contains(text, want) {
			return fmt.Errorf("the log lacks %q: %s", want, text)
		}
		return nil
	})
	return text
}

func TestOTLPOverTLSRecoversWhenThePasswordIsCorrected(t *testing.T) {
	certificate, fingerprint, err := access.SelfSigned("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	_, endpoint := startReceiver(t, "Basic dXNlcjpyaWdodA==", // user:right
		grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{certificate}})))
	var log lockedLog
	deps := fullBed().deps()
	deps.Log = slog.New(slog.NewTextHandler(&log, nil))
	e := mustNew(t, Config{}, deps)

	cfg := OTLPConfig{Endpoint: endpoint, Interval: 20 * time.Millisecond}
	err = mustNewPusher(t, cfg, e).push(t.Context())
	if err == nil || !strings.Contains(explainPush(err).Error(), "ca_file") {
		t.Errorf("an untrusted certificate gave %v", err)
	}

	passwordFile := filepath.Join(t.TempDir(), "password")
	writeFile(t, passwordFile, "s3cret")
	cfg.Access = access.Config{Username: "user", PasswordFile: passwordFile, TLS: access.TLS{Fingerprint: fingerprint}}
	p := mustNewPusher(t, cfg, e)
	stopped := make(chan error, 1)
	go func() { stopped <- p.Run(t.Context()) }()
	t.Cleanup(func() {
		err := <-stopped
		if err != nil {
			t.Error(err)
		}
	})

	log.await(t, "check otlp.username and the password")
	writeFile(t, passwordFile, "right\n")
	if text := log.await(t, "again"); strings.Count(text, "not reaching") != 1 || strings.Contains(text, "s3cret") {
		t.Errorf("the log says: %s", text)
	}
	if testutil.ToFloat64(p) == 0 {
		t.Error("the failure was not counted")
	}
}

func TestOTLPPasswordAloneIsABearerToken(t *testing.T) {
	t.Setenv("OTLP_TOKEN", "t0ken")
	_, endpoint := startReceiver(t, "Bearer t0ken")
	cfg := OTLPConfig{Endpoint: endpoint, Access: access.Config{Plaintext: true, PasswordEnv: "OTLP_TOKEN"}}
	err := mustNewPusher(t, cfg, mustNew(t, Config{}, fullBed().deps())).push(t.Context())
	if err != nil {
		t.Error(err)
	}
}

func TestBadOTLPConfig(t *testing.T) {
	for _, cfg := range []OTLPConfig{
		{}, {Endpoint: "localhost"}, {Endpoint: "https://localhost"}, {Endpoint: "user:s3cret@localhost"},
		{Endpoint: "localhost:4317", Interval: -1},
	} {
		err := cfg.Validate()
		if err == nil || !strings.HasPrefix(err.Error(), "otlp.") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v gave %v", cfg, err)
		}
	}
}

// The time includes that of the receiver, which runs in the same process.
func BenchmarkPush(b *testing.B) {
	r, endpoint := startReceiver(b, "")
	cfg := OTLPConfig{Endpoint: endpoint, Access: access.Config{Plaintext: true}}
	p := mustNewPusher(b, cfg, mustNew(b, Config{}, switchBed(8, 128).deps()))
	for b.Loop() {
		err := p.push(b.Context())
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(r.points)), "ns/series")
}
