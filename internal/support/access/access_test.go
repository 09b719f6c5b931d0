package access

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	err := os.WriteFile(path, data, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// writePair puts a new certificate and key into dir, and returns their paths and the fingerprint.
func writePair(t *testing.T, dir string) (certFile, keyFile, fingerprint string) {
	t.Helper()
	pair, fingerprint, err := SelfSigned("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return write(t, filepath.Join(dir, "cert"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		write(t, filepath.Join(dir, "key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), fingerprint
}

func TestTrustAndRotation(t *testing.T) {
	dir := t.TempDir()
	cert, key, fingerprint := writePair(t, dir)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	var err error
	server.TLS, err = (Server{CertFile: cert, KeyFile: key}).TLSConfig()
	if err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	defer server.Close()

	expect := func(trust TLS, want string) {
		t.Helper()
		config, err := Config{TLS: trust}.TLSConfig()
		if err == nil {
			var conn *tls.Conn
			conn, err = tls.Dial("tcp", server.Listener.Addr().String(), config)
			if err == nil {
				_ = conn.Close()
			}
		}
		err = Explain(err)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", trust, err, want)
		}
	}
	expect(TLS{}, "pin it with tls.fingerprint (it shows "+fingerprint)
	expect(TLS{CAFile: cert}, "")
	expect(TLS{CAFile: cert, ServerName: "other"}, "set tls.server_name")
	expect(TLS{Fingerprint: "sha256 Fingerprint=" + strings.ToUpper(fingerprint[:2]+":"+fingerprint[2:])}, "")
	expect(TLS{Fingerprint: "abc"}, "not 64 hex digits")

	_, _, rotated := writePair(t, dir)
	expect(TLS{Fingerprint: fingerprint}, "update tls.fingerprint")
	expect(TLS{Fingerprint: rotated}, "")
}

func TestPasswordAsEditorsSaveIt(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "password"), []byte("\ufeff s3cret \r\n"))
	got, err := (Config{PasswordFile: file}).Password()
	if got != " s3cret " || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestIsLoopback(t *testing.T) {
	for address, want := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "x": false} {
		if IsLoopback(address) != want {
			t.Errorf("IsLoopback(%q) is not %v", address, want)
		}
	}
}
