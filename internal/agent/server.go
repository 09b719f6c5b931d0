package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"railscope/internal/support/access"
	"railscope/internal/support/version"
)

// Limits on a client.
const (
	maxRequestBytes = 1 << 20
	maxStreams      = 64
)

// Config says where and to whom a Server serves. Errors name its fields by the agent's flags.
type Config struct {
	// GNMIAddress and WebAddress are host:port. An empty one is not served.
	GNMIAddress, WebAddress string
	// TLS is gNMI's. Without a certificate or Plaintext, a self-signed one is made at each start.
	TLS       access.Server
	Plaintext bool
	// Username and the password in PasswordFile are asked of gNMI clients.
	Username, PasswordFile string
	// WebConfigFile is a Prometheus exporter's web configuration: TLS and users for HTTP.
	WebConfigFile string
	// AllowAnonymous lets a listener beyond loopback go without credentials, as Plaintext does.
	AllowAnonymous bool
}

// Server serves a Tree.
type Server struct {
	cfg  Config
	tree *Tree
	log  *slog.Logger
	tls  *tls.Config
	// fingerprint is that of a self-signed certificate.
	fingerprint string
}

// New checks cfg and reads its files. It opens no port.
func New(cfg Config, tree *Tree, log *slog.Logger) (*Server, error) {
	err := cfg.validate()
	if err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, tree: tree, log: log}
	s.tls, err = cfg.TLS.TLSConfig()
	if err != nil {
		return nil, fmt.Errorf("the --tls flags: %w", err)
	}
	if s.tls == nil && !cfg.Plaintext {
		hostname, _ := os.Hostname()
		var pair tls.Certificate
		pair, s.fingerprint, err = access.SelfSigned(hostname, "localhost", "127.0.0.1", "::1")
		s.tls = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	}
	return s, err
}

// Run serves until ctx ends or a listener fails.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	serve := func(flag, address string, on func(context.Context, net.Listener) error) {
		if address == "" {
			return
		}
		group.Go(func() error {
			listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", address)
			if err != nil {
				return fmt.Errorf("%w; stop what uses the port, or change %s", err, flag)
			}
			defer listener.Close()
			err = on(ctx, listener)
			if ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	serve("--gnmi.listen-address", s.cfg.GNMIAddress, s.serveGNMI)
	serve("--web.listen-address", s.cfg.WebAddress, s.serveWeb)
	return group.Wait()
}

func (s *Server) serveGNMI(ctx context.Context, listener net.Listener) error {
	options := append(s.cfg.guards(), grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxConcurrentStreams(maxStreams),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}))
	if s.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.tls)))
	}
	server := grpc.NewServer(options...)
	gnmi.RegisterGNMIServer(server, Service(s.tree))
	defer context.AfterFunc(ctx, server.Stop)()
	if s.fingerprint != "" {
		s.log.Warn("the certificate is self-signed and changes at each start; set --tls.cert-file and --tls.key-file", "fingerprint", s.fingerprint)
	}
	if !s.cfg.gnmiGuarded() {
		s.log.Warn("anyone who can reach this host can read its gNMI; set --auth.username or --tls.client-ca-file")
	}
	s.log.Info("serving gNMI", "address", listener.Addr().String(), "tls", s.tls != nil)
	return server.Serve(listener)
}

func (s *Server) serveWeb(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	s.log.Info("serving metrics", "address", listener.Addr().String())
	err := web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &s.cfg.WebConfigFile}, s.log)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) handler() http.Handler {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "railscope_agent_build_info", Help: "The agent's version; always 1.",
		ConstLabels: prometheus.Labels{"version": version.String()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(treeCollector{s.tree}, build, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	// A compressor holds more memory than all the values do.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, DisableCompression: true}))
	for pattern, text := range map[string]string{
		"/{$}":       "railscope-agent serves /metrics, /-/healthy, /-/ready and /" + ModelName + ".yang\n",
		"/-/healthy": "healthy\n", "/-/ready": "ready\n", "/" + ModelName + ".yang": Model,
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
	}
	return mux
}
