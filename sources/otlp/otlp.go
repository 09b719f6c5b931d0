// Package otlp receives the metrics that switches push with OTLP over gRPC, and reads them from OTLP/JSON files.
package otlp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // exporters compress by default
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"railscope/fabric"
	"railscope/internal/support/access"
)

const (
	defaultListen = "127.0.0.1:4317"
	maxMessage    = 32 << 20
	maxDevices    = 10_000
	maxNameLength = 253
	// maxStreams bounds the requests that one connection has in memory.
	maxStreams = 16
)

// Config is where the receiver listens, and whom it believes.
type Config struct {
	// Listen is 127.0.0.1:4317 by default.
	Listen string        `yaml:"listen"`
	TLS    access.Server `yaml:"tls"`
	// Username and PasswordFile make senders give Basic authorization.
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	// AllowUnauthenticated accepts data from other machines without a password or a client certificate.
	AllowUnauthenticated bool `yaml:"allow_unauthenticated"`
}

// Receiver is an OTLP metrics server.
type Receiver struct {
	cfg     Config
	open    func(device string) (fabric.Sink, error)
	log     *slog.Logger
	options []grpc.ServerOption

	mu      sync.Mutex
	devices map[string]*device
	warned  map[string]bool
}

// New checks cfg, and does not listen yet. open is called when a device first sends;
// if it fails, that device's data is refused and it is called again the next time.
func New(cfg Config, open func(device string) (fabric.Sink, error), log *slog.Logger) (*Receiver, error) {
	cfg.Listen = cmp.Or(cfg.Listen, defaultListen)
	err := cfg.validate()
	if err != nil {
		return nil, fmt.Errorf("otlp: %w", err)
	}
	secure, err := cfg.TLS.TLSConfig()
	if err != nil {
		return nil, fmt.Errorf("otlp: %w", err)
	}
	r := &Receiver{cfg: cfg, open: open, log: log, devices: map[string]*device{}, warned: map[string]bool{}}
	r.options = []grpc.ServerOption{grpc.MaxRecvMsgSize(maxMessage), grpc.MaxConcurrentStreams(maxStreams), grpc.WaitForHandlers(true)}
	if secure != nil {
		r.options = append(r.options, grpc.Creds(credentials.NewTLS(secure)))
	}
	if cfg.Username != "" {
		r.options = append(r.options, grpc.InTapHandle(r.authenticate)) // before the message is read
	}
	return r, nil
}

func (c Config) validate() error {
	_, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf("listen %q is not an address; write it like %s", c.Listen, defaultListen)
	}
	exposed := !access.IsLoopback(c.Listen) && !c.AllowUnauthenticated
	switch {
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("username and password_file go together; set both or neither")
	case exposed && c.Username == "" && c.TLS.ClientCAFile == "":
		return fmt.Errorf("anyone who reaches %s could send false counters; set tls.client_ca_file, or username and password_file, or allow_unauthenticated: true", c.Listen)
	case exposed && c.TLS.CertFile == "":
		return fmt.Errorf("the password would reach %s unencrypted; set tls.cert_file and tls.key_file", c.Listen)
	case c.Username == "":
		return nil
	}
	_, err = access.ReadSecret("password_file", c.PasswordFile)
	return err
}

// Run serves until ctx ends.
func (r *Receiver) Run(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.cfg.Listen)
	if err != nil {
		return fmt.Errorf("otlp: %w; free that port, or change listen", err)
	}
	return r.serve(ctx, listener)
}

func (r *Receiver) serve(ctx context.Context, listener net.Listener) error {
	server := grpc.NewServer(r.options...)
	collectorpb.RegisterMetricsServiceServer(server, service{Receiver: r})
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	r.log.Info("receiving OTLP", "address", listener.Addr().String())
	err := server.Serve(listener)
	if ctx.Err() == nil {
		return fmt.Errorf("otlp: %w", err)
	}
	return nil
}

func (r *Receiver) authenticate(ctx context.Context, call *tap.Info) (context.Context, error) {
	password, err := access.ReadSecret("password_file", r.cfg.PasswordFile)
	if err != nil {
		r.warnOnce("cannot check OTLP passwords", "", err)
		return nil, status.Error(codes.Unavailable, "the receiver cannot read its password file")
	}
	scheme, encoded, _ := strings.Cut(strings.Join(call.Header.Get("authorization"), ","), " ")
	given, _ := base64.StdEncoding.DecodeString(encoded) // what is not base64 does not match
	got, want := sha256.Sum256(given), sha256.Sum256([]byte(r.cfg.Username+":"+password))
	if !strings.EqualFold(scheme, "Basic") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		err := status.Error(codes.Unauthenticated, "wrong or no password; send the receiver's username and password as Basic authorization")
		r.warnOnce("refused an OTLP sender", peerHost(ctx), err)
		return nil, err
	}
	return ctx, nil
}

// warnOnce keeps a sender that retries each second from filling the log.
func (r *Receiver) warnOnce(message, sender string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := message + sender; !r.warned[key] && len(r.warned) < maxDevices {
		r.warned[key] = true
		r.log.Warn(message, "sender", sender, "err", err)
	}
}

func peerHost(ctx context.Context) string {
	from, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	host, _, _ := net.SplitHostPort(from.Addr.String()) // a TCP address has both
	return host
}

func (r *Receiver) device(name string) (*device, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := fabric.DeviceKey(name)
	switch d := r.devices[key]; {
	case d != nil:
		return d, nil
	case len(name) > maxNameLength:
		return nil, fmt.Errorf("net.host.name is longer than %d bytes; set it to the switch's host name", maxNameLength)
	case len(r.devices) == maxDevices:
		return nil, fmt.Errorf("the limit of %d devices is reached; send to another collector", maxDevices)
	}
	sink, err := r.open(name)
	if err != nil {
		return nil, err
	}
	r.devices[key] = &device{sink: sink}
	return r.devices[key], nil
}

// Forget drops a device's sink, so that its next metrics are given a new one, or refused.
func (r *Receiver) Forget(device string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.devices, fabric.DeviceKey(device))
}

type service struct {
	collectorpb.UnimplementedMetricsServiceServer
	*Receiver
}

// Export reports a refused device as a partial success, so that a relay neither resends nor drops the others.
func (s service) Export(ctx context.Context, request *collectorpb.ExportMetricsServiceRequest) (*collectorpb.ExportMetricsServiceResponse, error) {
	response := new(collectorpb.ExportMetricsServiceResponse)
	for _, resource := range request.GetResourceMetrics() {
		name, metrics := cmp.Or(hostName(resource), peerHost(ctx)), metricsOf(resource)
		d, err := s.device(name)
		if err == nil {
			d.write(metrics)
			continue
		}
		name = fmt.Sprintf("%.*s", maxNameLength, name)
		s.warnOnce("refused a device's OTLP metrics", name, err)
		rejected := response.GetPartialSuccess().GetRejectedDataPoints()
		for _, m := range metrics {
			rejected += int64(len(m.GetGauge().GetDataPoints()) + len(m.GetSum().GetDataPoints()) + len(m.GetHistogram().GetDataPoints()))
		}
		response.PartialSuccess = &collectorpb.ExportMetricsPartialSuccess{RejectedDataPoints: rejected, ErrorMessage: fmt.Sprintf("device %q: %v", name, err)}
	}
	return response, nil
}
