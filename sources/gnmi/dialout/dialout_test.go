package dialout

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/openconfig/grpctunnel/bidi"
	tunnelpb "github.com/openconfig/grpctunnel/proto/tunnel"
	"github.com/openconfig/grpctunnel/tunnel"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/gnmi"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func background(t *testing.T, run func(context.Context) error) {
	done := make(chan error)
	go func() { done <- run(t.Context()) }()
	t.Cleanup(func() {
		err := <-done
		if err != nil {
			t.Error(err)
		}
	})
}

func start(t *testing.T, cfg Config) *Listener {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	cfg.Listen = socket.Addr().String()
	l := must(New(cfg, quiet))
	background(t, func(ctx context.Context) error { return l.serve(ctx, socket) })
	return l
}

// dialOut registers a switch with openconfig's own tunnel client.
func dialOut(t *testing.T, l *Listener, security credentials.TransportCredentials, name string, cfg tunnel.ClientConfig) error {
	conn := must(grpc.NewClient(l.address, grpc.WithTransportCredentials(security)))
	t.Cleanup(func() { _ = conn.Close() })
	if cfg.RegisterHandler == nil {
		cfg.RegisterHandler = func(tunnel.Target) error { return nil }
	}
	client := must(tunnel.NewClient(tunnelpb.NewTunnelClient(conn), cfg, map[tunnel.Target]struct{}{{ID: name, Type: "GNMI_GNOI"}: {}}))
	err := client.Register(t.Context())
	if err != nil {
		return err
	}
	go client.Start(t.Context())
	return nil
}

func saying(word string) tunnel.ClientConfig {
	return tunnel.ClientConfig{Handler: func(_ tunnel.Target, session io.ReadWriteCloser) error {
		_, err := io.WriteString(session, word)
		return errors.Join(err, session.Close())
	}}
}

func hear(t *testing.T, l *Listener, name string, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	conn, err := l.Dial(ctx, name)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	return string(must(io.ReadAll(conn)))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for ", what)
		}
	}
}

func TestSubscribingThroughATunnel(t *testing.T) {
	l, load := start(t, Config{}), must(loadgen.Listen(loadgen.Config{Ports: 8, Interval: 50 * time.Millisecond}))
	background(t, load.Run)
	sink := normalize.NewInspector(profile.Builtin())
	background(t, must(gnmi.New(gnmi.Config{Address: "leaf01", Dial: l.Dial, Access: access.Config{Plaintext: true}}, sink, quiet)).Run)
	err := dialOut(t, l, insecure.NewCredentials(), "LEAF01.example.com", tunnel.ClientConfig{
		Handler: func(_ tunnel.Target, session io.ReadWriteCloser) error {
			server, err := net.Dial("tcp", load.Switches[0].Address)
			if err != nil {
				return err
			}
			return bidi.Copy(session, server)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the last port's marks", func() bool {
		marks, _ := sink.Result().Get("swp8", loadgen.BusyQueue, fabric.QueueECNMarked)
		return marks > 0
	})
}

func TestTheNewestTunnelHasTheName(t *testing.T) {
	l := start(t, Config{})
	for _, boot := range []string{"first", "second"} {
		err := dialOut(t, l, insecure.NewCredentials(), "leaf01", saying(boot))
		if err != nil {
			t.Fatal(err)
		}
		eventually(t, boot, func() bool { return hear(t, l, "leaf01", time.Minute) == boot })
	}
}

func TestFailuresNameTheRemedy(t *testing.T) {
	l, unwilling := start(t, Config{}), saying("")
	unwilling.RegisterHandler = func(tunnel.Target) error { return errors.New("no") }
	err := dialOut(t, l, insecure.NewCredentials(), "leaf01", unwilling)
	if err != nil {
		t.Fatal(err)
	}
	if got := hear(t, l, "leaf01", time.Minute); !strings.Contains(got, "gNMI server is enabled") {
		t.Errorf("a refusal gave %q", got)
	}
	if got := hear(t, l, "leaf02", time.Millisecond); !strings.Contains(got, "target-name") {
		t.Errorf("an absent switch gave %q", got)
	}
}

func TestBeyondLoopbackTakesCertificatesOrAnOptOut(t *testing.T) {
	_, err := New(Config{Listen: ":57401"}, quiet)
	if err == nil || !strings.Contains(err.Error(), "client_ca_file") {
		t.Errorf("got %v", err)
	}
	_, err = New(Config{Listen: ":57401", AllowUnauthenticated: true}, quiet)
	if err != nil {
		t.Error(err)
	}
}

func TestOnlyASwitchWithACertificateRegisters(t *testing.T) {
	pair, _, err := access.SelfSigned("127.0.0.1")
	file := filepath.Join(t.TempDir(), "pair.pem")
	err = errors.Join(err, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	l := start(t, Config{TLS: access.Server{CertFile: file, KeyFile: file, ClientCAFile: file}})
	anonymous := must(access.Config{TLS: access.TLS{CAFile: file}}.TLSConfig())
	err = dialOut(t, l, credentials.NewTLS(anonymous), "leaf01", saying("anonymous"))
	if err == nil {
		t.Error("a switch registered without a certificate")
	}
	known := anonymous.Clone()
	known.Certificates = []tls.Certificate{pair}
	err = dialOut(t, l, credentials.NewTLS(known), "leaf01", saying("known"))
	if err != nil {
		t.Fatal(err)
	}
	if got := hear(t, l, "leaf01", time.Minute); got != "known" {
		t.Errorf("got %q", got)
	}
}
