package gnmi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"railscope/internal/support/access"
)

// certificate returns a self-signed certificate, its fingerprint, and a file that holds it with its key.
func certificate(t *testing.T) (pair tls.Certificate, fingerprint, file string) {
	pair, fingerprint, err := access.SelfSigned("127.0.0.1")
	key, keyErr := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	file = filepath.Join(t.TempDir(), "pair.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	err = errors.Join(err, keyErr, os.WriteFile(file, text, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return pair, fingerprint, file
}

func TestTLS(t *testing.T) {
	pair, fingerprint, file := certificate(t)
	mutualConfig, err := access.Server{CertFile: file, KeyFile: file, ClientCAFile: file}.TLSConfig()
	if err != nil {
		t.Fatal(err)
	}
	device := &target{subscribe: sample}
	plain := serve(t, device).Address
	secure := serve(t, device, grpc.Creds(credentials.NewServerTLSFromCert(&pair))).Address
	mutual := serve(t, device, grpc.Creds(credentials.NewTLS(mutualConfig))).Address
	for name, c := range map[string]struct {
		address string
		tls     access.TLS
		plain   bool
		failure []string
	}{
		"CA":                    {address: secure, tls: access.TLS{CAFile: file}},
		"pinned":                {address: secure, tls: access.TLS{Fingerprint: fingerprint}},
		"client certificate":    {address: mutual, tls: access.TLS{CAFile: file, CertFile: file, KeyFile: file}},
		"no client certificate": {address: mutual, tls: access.TLS{CAFile: file}, failure: []string{"client certificate", "tls.cert_file"}},
		"untrusted":             {address: secure, failure: []string{"not trusted", "tls.ca_file", fingerprint}},
		"wrong pin":             {address: secure, tls: access.TLS{Fingerprint: strings.Repeat("0", 64)}, failure: []string{fingerprint, "tls.fingerprint"}},
		"TLS to plain text":     {address: plain, failure: []string{"plain text", "plaintext: true"}},
		"plain text to TLS":     {address: secure, plain: true, failure: []string{"wants TLS", "remove plaintext: true"}},
	} {
		t.Run(name, func(t *testing.T) {
			sink := newRecorder("/a")
			run(t, Config{Address: c.address, Access: access.Config{TLS: c.tls, Plaintext: c.plain}}, sink)
			if c.failure == nil {
				sink.awaitFresh(t, "/a")
				return
			}
			// The server hangs up while we write, so the error varies; each form must name the remedy.
			sink.await(t, "several tries", func() bool { return len(sink.downs) >= 8 })
			sink.locked(func() {
				for _, down := range sink.downs {
					if slices.ContainsFunc(c.failure, func(word string) bool { return !strings.Contains(down, word) }) || sink.writes > 0 {
						t.Errorf("got %q and %d writes, want %q and none", down, sink.writes, c.failure)
					}
				}
			})
		})
	}
}

func TestATargetThatNeverAnswers(t *testing.T) {
	for _, plain := range []bool{true, false} {
		sink := newRecorder("/a")
		run(t, Config{Address: listen(t, "127.0.0.1:0").Addr().String(), Timeout: 100 * time.Millisecond, Access: access.Config{Plaintext: plain}}, sink)
		sink.awaitDown(t, "no answer came within timeout=100ms")
	}
}

func TestAWrongPasswordIsTriedOnceAndNeverShown(t *testing.T) {
	for form, right := range map[string]string{"password": "right", "authorization": "Basic dXNlcjpyaWdodA=="} {
		t.Run(form, func(t *testing.T) {
			var failures atomic.Int32
			check := func(ctx context.Context) error {
				if got := metadata.ValueFromIncomingContext(ctx, form); !slices.Equal(got, []string{right}) {
					failures.Add(1)
					return status.Errorf(codes.Unauthenticated, "%s is wrong", got)
				}
				return nil
			}
			cfg := serve(t, &target{
				capabilities: func(ctx context.Context) (*pb.CapabilityResponse, error) { return &pb.CapabilityResponse{}, check(ctx) },
				subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
					return sampleWhile(call, list, func() error { return check(call.Context()) })
				},
			})
			savePassword(t, &cfg, "hunter2\n")
			sink := newRecorder("/a", "/b")
			run(t, cfg, sink)
			sink.awaitDown(t, "***] is wrong", `password of user "user" is wrong`, "password_file")
			time.Sleep(200 * time.Millisecond) // many ordinary retries
			savePassword(t, &cfg, "right\n")
			sink.awaitFresh(t, "/a", "/b")
			if failures.Load() != 1 {
				t.Errorf("%d failed logins", failures.Load())
			}
		})
	}
}

func TestConfig(t *testing.T) {
	for written, want := range map[string]string{"leaf01": "leaf01:9339", "leaf01:6030": "leaf01:6030", "fd00::1": "[fd00::1]:9339", "[fd00::1]": "[fd00::1]:9339"} {
		if cfg := (Config{Address: written}); cfg.complete() != nil || cfg.Address != want {
			t.Errorf("%s became %s, want %s", written, cfg.Address, want)
		}
	}
	for want, cfg := range map[string]Config{
		"address is missing": {},
		"with no scheme":     {Address: "https://leaf01:9339"},
		"not host:port":      {Address: "leaf01:99999"},
		"suppress_redundant": {Address: "a", Heartbeat: time.Second},
		"cannot be negative": {Address: "a", Timeout: -1},
		"set username":       {Address: "a", Access: access.Config{PasswordEnv: "X"}},
	} {
		_, err := New(cfg, newRecorder(), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A proxy in front of the server, as on Cumulus, answers in its own way.
func TestAnswersThatAreNotGRPC(t *testing.T) {
	grpcBody := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/grpc")
			_, _ = w.Write([]byte(body))
		}
	}
	failing := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"wants credentials":     failing(http.StatusUnauthorized),
		"HTTP 403":              failing(http.StatusForbidden),
		"other than gNMI":       failing(http.StatusOK),
		"not serving":           failing(http.StatusBadGateway),
		"takes no subscription": failing(http.StatusTooManyRequests),
		"without a status":      grpcBody(""),
		"connection was lost":   grpcBody("\x00\x00\x00\x00\x09cut"),
		"compresses":            grpcBody("\x01\x00\x00\x00\x00"),
		"limit of 32 MiB":       grpcBody("\x00\xff\xff\xff\xff"),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.TLS == nil { // as it is unless the request's scheme is https
					t.Error("the request does not say https")
				}
				handler(w, r)
			}))
			proxy.EnableHTTP2 = true
			proxy.StartTLS()
			t.Cleanup(proxy.Close)
			sink, pin := newRecorder("/a"), access.TLS{Fingerprint: access.Fingerprint(proxy.Certificate().Raw)}
			run(t, Config{Address: proxy.Listener.Addr().String(), Timeout: time.Second, Access: access.Config{TLS: pin}}, sink)
			sink.awaitDown(t, want)
		})
	}
}
