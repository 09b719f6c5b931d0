package otlp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/support/access"
)

var quiet = slog.New(slog.DiscardHandler)

// start runs a receiver on loopback that knows leaf01, and nameless senders, as sink.
func start(t *testing.T, cfg Config, sink fabric.Sink) (address string) {
	r, err := New(cfg, func(device string) (fabric.Sink, error) {
		if device != "leaf01" && device != "127.0.0.1" {
			return nil, errors.New("no such target")
		}
		return sink, nil
	}, quiet)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- r.serve(t.Context(), listener) }()
	t.Cleanup(func() {
		err := <-done
		if err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String()
}

// export sends pause frames with OpenTelemetry's own exporter.
func export(t *testing.T, address, host string, frames float64, options ...otlpmetricgrpc.Option) error {
	exporter, err := otlpmetricgrpc.New(t.Context(), append(options, otlpmetricgrpc.WithEndpoint(address),
		otlpmetricgrpc.WithCompressor("gzip"), otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{}))...)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = exporter.Shutdown(context.Background()) }()
	point := metricdata.DataPoint[float64]{Value: frames, Attributes: attribute.NewSet(attribute.String("interface", "swp1"), attribute.Int("sp", 3), attribute.String("site", "a"))}
	return exporter.Export(t.Context(), &metricdata.ResourceMetrics{
		Resource: resource.NewSchemaless(attribute.String("net.host.name", host)),
		ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{
			{Name: "nvswitch_interface_sp_rx_pause", Data: metricdata.Gauge[float64]{DataPoints: []metricdata.DataPoint[float64]{point}}},
		}}},
	})
}

func send(t *testing.T, address string, resources ...*metricspb.ResourceMetrics) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, err = collectorpb.NewMetricsServiceClient(conn).Export(t.Context(), &collectorpb.ExportMetricsServiceRequest{ResourceMetrics: resources})
	return err
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	err := os.WriteFile(path, content, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func serverTLS(t *testing.T) (access.Server, otlpmetricgrpc.Option) {
	cert, _, err := access.SelfSigned("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPEM, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return access.Server{CertFile: writeFile(t, certPEM), KeyFile: writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))},
		otlpmetricgrpc.WithTLSCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots}))
}

func TestReceivesFromTheSDKOverTLSWithPassword(t *testing.T) {
	sink := newRecorder()
	server, trust := serverTLS(t)
	address := start(t, Config{TLS: server, Username: "switch", PasswordFile: writeFile(t, []byte("right\n"))}, sink)
	login := func(password string) otlpmetricgrpc.Option {
		return otlpmetricgrpc.WithHeaders(map[string]string{"authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte("switch:"+password))})
	}
	err := export(t, address, "leaf01", 50, trust, login("right"))
	if err != nil {
		t.Fatal(err)
	}
	for want, err := range map[string]error{
		"wrong or no password": export(t, address, "leaf01", 60, trust, login("wrong")),
		"Unauthenticated":      export(t, address, "leaf01", 70, trust),
		"no such target":       export(t, address, "leaf99", 80, trust, login("right")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	sink.want(t, "swp1", 3, fabric.QueuePauseRxFrames, 50)
}

func TestClientCertificateIsRequiredWhenAsked(t *testing.T) {
	server, trust := serverTLS(t)
	server.ClientCAFile = server.CertFile
	sink := newRecorder()
	err := export(t, start(t, Config{TLS: server}, sink), "leaf01", 1, trust)
	if err == nil || len(sink.Result().Values) > 0 {
		t.Errorf("a sender without a certificate got %v", err)
	}
}

func TestOversizeMessageIsRefused(t *testing.T) {
	err := send(t, start(t, Config{}, newRecorder()), &metricspb.ResourceMetrics{SchemaUrl: strings.Repeat("x", maxMessage)})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("got %v", err)
	}
}

func TestConfig(t *testing.T) {
	password := writeFile(t, []byte("x"))
	for want, cfg := range map[string]Config{
		"allow_unauthenticated": {Listen: ":4317"},
		"unencrypted":           {Listen: ":4317", Username: "u", PasswordFile: password},
		"go together":           {Username: "u"},
		"not an address":        {Listen: "4317"},
		"password_file":         {Username: "u", PasswordFile: password + ".missing"},
		"":                      {Listen: ":4317", AllowUnauthenticated: true},
	} {
		_, err := New(cfg, nil, quiet)
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%+v: got %v, want %q", cfg, err, want)
		}
	}
	busy, _ := New(Config{Listen: start(t, Config{}, nil)}, nil, quiet)
	err := busy.Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "change listen") {
		t.Errorf("on a busy port: %v", err)
	}
}
