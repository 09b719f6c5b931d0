package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/gnmi"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, text string) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// isolated gives flags that keep the agent away from this machine's own NICs and ports.
func isolated(t testing.TB, sysfs string, more ...string) []string {
	return append([]string{
		"--gnmi.listen-address=127.0.0.1:0", "--web.listen-address=127.0.0.1:0", "--lldp.command=none",
		"--path.sysfs", sysfs, "--path.procfs", t.TempDir(), "--log.format=json", "--interval=100ms",
	}, more...)
}

// start runs the agent, and returns what it logs of its listeners.
func start(t *testing.T, args []string) (gnmiAddress, webAddress, fingerprint string) {
	logs, stderr := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if code := run(ctx, args, io.Discard, stderr); code != 0 {
			t.Errorf("exit code %d", code)
		}
		_ = stderr.Close()
	})
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return listeners(t, logs)
}

// listeners reads the agent's log until it has told of its listeners, and discards the rest.
func listeners(t testing.TB, logs io.Reader) (gnmiAddress, webAddress, fingerprint string) {
	for lines := bufio.NewScanner(logs); (gnmiAddress == "" || webAddress == "") && lines.Scan(); {
		var line struct{ Msg, Address, Fingerprint string }
		check(t, json.Unmarshal(lines.Bytes(), &line))
		fingerprint += line.Fingerprint
		switch line.Msg {
		case "serving gNMI":
			gnmiAddress = line.Address
		case "serving metrics":
			webAddress = line.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	return gnmiAddress, webAddress, fingerprint
}

func collect(t testing.TB, address string, reach access.Config) *normalize.Inspector {
	inspector := normalize.NewInspector(profile.Builtin())
	client, err := gnmi.New(gnmi.Config{Address: address, Access: reach}, inspector, slog.New(slog.DiscardHandler))
	check(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = client.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return inspector
}

func await(t testing.TB, inspector *normalize.Inspector, done func(normalize.Inspection) bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(inspector.Result()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still %+v", inspector.Result())
		}
	}
}

func TestCollectorReadsTheAgent(t *testing.T) {
	sysfs, secrets := t.TempDir(), t.TempDir()
	counter := writeFile(t, sysfs+"/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", "10\n")
	password := writeFile(t, secrets+"/right", "s3cret\n")
	address, web, fingerprint := start(t, isolated(t, sysfs, "--auth.username=me", "--auth.password-file", password))

	response, err := http.Get("http://" + web + "/metrics")
	check(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !bytes.Contains(body, []byte(`railscope_nic_rdma_statistic{name="port_xmit_data",port="mlx5_0"} 10`)) {
		t.Errorf("the first scrape lacks the counter:\n%s", body)
	}

	reach := access.Config{Username: "me", PasswordFile: password, TLS: access.TLS{Fingerprint: fingerprint}}
	inspector := collect(t, address, reach)
	sent := func(want float64) func(normalize.Inspection) bool {
		return func(r normalize.Inspection) bool {
			got, _ := r.Get("mlx5_0", fabric.None, fabric.RDMATxBytes)
			return got == want && r.Profile == "host" && len(r.Problems) == 0
		}
	}
	await(t, inspector, sent(40))
	writeFile(t, counter, "25\n")
	await(t, inspector, sent(100))

	reach.PasswordFile = writeFile(t, secrets+"/wrong", "guess\n")
	for _, reach := range []access.Config{reach, {TLS: reach.TLS}} {
		await(t, collect(t, address, reach), func(r normalize.Inspection) bool {
			return len(r.Values) == 0 && strings.Contains(strings.Join(r.Problems, ""), "password")
		})
	}
}

func TestClientCertificates(t *testing.T) {
	dir := t.TempDir()
	pair := func(name string) access.TLS {
		cert, _, err := access.SelfSigned("127.0.0.1")
		check(t, err)
		key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
		check(t, err)
		return access.TLS{
			CAFile:   dir + "/agent.pem",
			CertFile: writeFile(t, dir+"/"+name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}))),
			KeyFile:  writeFile(t, dir+"/"+name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		}
	}
	own, known, stranger := pair("agent"), pair("collector"), pair("stranger")
	writeFile(t, dir+"/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE")
	address, _, _ := start(t, isolated(t, dir, "--tls.cert-file", own.CertFile, "--tls.key-file", own.KeyFile, "--tls.client-ca-file", known.CertFile))
	await(t, collect(t, address, access.Config{TLS: known}), func(r normalize.Inspection) bool { return len(r.Values) == 1 })
	for _, refused := range []access.TLS{stranger, {CAFile: own.CertFile}} {
		await(t, collect(t, address, access.Config{TLS: refused}), func(r normalize.Inspection) bool { return len(r.Values) == 0 && len(r.Problems) > 0 })
	}
}

func TestExitCodes(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	for _, c := range []struct {
		arg, want string
		code      int
	}{
		{"--version", "railscope-agent ", 0},
		{"--help", "--path.sysfs", 0},
		{"--plain-text", "--plaintext", 2},
		{"--nic.exclude=[", "shell pattern", 2},
		{"--auth.username=me", "set both", 2},
		{"--web.listen-address=" + taken.Addr().String(), "change --web.listen-address", 1},
	} {
		output, err := os.Create(filepath.Join(t.TempDir(), "output"))
		check(t, err)
		code := run(t.Context(), isolated(t, t.TempDir(), c.arg), output, output)
		check(t, output.Close())
		if text, _ := os.ReadFile(output.Name()); code != c.code || !strings.Contains(string(text), c.want) {
			t.Errorf("%s: code %d, output %s", c.arg, code, text)
		}
	}
}

func TestNoDatabaseOrKubernetesClientIsLinked(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	check(t, err)
	for _, unwanted := range []string{"jackc/pgx", "modernc.org/sqlite", "k8s.io/client-go", "k8s.io/apimachinery", "railscope/store"} {
		if strings.Contains(string(packages), unwanted) {
			t.Errorf("the agent imports %s", unwanted)
		}
	}
}
