package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/internal/dev/testenv"
	"railscope/internal/sim"
	"railscope/internal/sim/serve"
)

// An auditUser works in a folder with the real program.
type auditUser struct {
	t   *testing.T
	dir string
	env []string
}

func (u *auditUser) command(args ...string) *exec.Cmd {
	command := exec.Command(testenv.Railscope(u.t), args...)
	command.Dir, command.Env = u.dir, u.env
	return command
}

func (u *auditUser) try(args ...string) (stdout, stderr string, code int) {
	var out, said bytes.Buffer
	command := u.command(args...)
	command.Stdout, command.Stderr = &out, &said
	err := command.Run()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		u.t.Fatal(err)
	}
	return out.String(), said.String(), command.ProcessState.ExitCode()
}

// expect runs a command that must exit with a code and print some words, and returns all that it printed.
func (u *auditUser) expect(code int, words string, args ...string) string {
	u.t.Helper()
	stdout, stderr, got := u.try(args...)
	if got != code || !strings.Contains(stdout+stderr, words) {
		u.t.Fatalf("%v exits with %d, want %d and %q:\n%s%s", args, got, code, words, stdout, stderr)
	}
	return stdout + stderr
}

func auditJSON[T any](u *auditUser, code int, args ...string) (value T) {
	u.t.Helper()
	stdout, stderr, got := u.try(append(args, "--format", "json")...)
	err := json.Unmarshal([]byte(stdout), &value)
	if err != nil || got != code {
		u.t.Fatalf("%v exits with %d, want %d (%v):\n%s%s", args, got, code, err, stdout, stderr)
	}
	return value
}

func (u *auditUser) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *auditUser) read(name string) string {
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	u.must(err)
	return string(data)
}

func (u *auditUser) write(name, text string) {
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600))
}

// auditSwitches serves a small pod, and returns its switches' servers by "name source".
func auditSwitches(u *auditUser) map[string]serve.Target {
	s, err := sim.New(sim.Scenario{
		Seed: 1, Start: fabric.Now(), Shape: sim.Shape{Servers: 3, Rails: 2, Planes: 1, ServersPerLeaf: 3, Spines: 1, LinksPerSpine: 2, Pods: 1, Gbps: 400},
		Jobs: []sim.Job{{ID: "1", Servers: []int{0, 1}, Compute: 100 * time.Millisecond, AllReduce: 200 * time.Millisecond}},
	})
	u.must(err)
	site, err := serve.Listen(s)
	u.must(err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- site.Run(ctx) }()
	u.t.Cleanup(func() { stop(); u.must(<-done) })
	targets := map[string]serve.Target{}
	for _, target := range site.Targets() {
		targets[target.Name+" "+target.Source] = target
	}
	return targets
}

func auditPortOf(target serve.Target) string {
	_, port, _ := net.SplitHostPort(target.Address)
	return port
}

func auditServes(url, words string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(body), words) {
		err = fmt.Errorf("%s lacks %s: %.2000s", url, words, body)
	}
	return err
}

func TestInitRefusesAndWritesNothing(t *testing.T) {
	t.Parallel()
	u := &auditUser{t: t, dir: t.TempDir(), env: []string{"RAILSCOPE_PASSWORD=wrong"}}
	leaf := auditSwitches(u)["leaf01 nvue"]
	init := []string{"init", leaf.Address, "-u", leaf.Username}
	u.expect(1, leaf.Fingerprint, init...)
	u.expect(1, "password was not sent", append(init, "--fingerprint", strings.Repeat("ab", 32))...)
	u.expect(1, "no switch could be read", append(init, "--trust")...)
	if said := u.expect(2, "no scheme", "init", "https://me:secret@"+leaf.Address, "-u", "me"); strings.Contains(said, "secret") {
		t.Errorf("a password is printed: %s", said)
	}
	u.env = []string{}
	u.expect(2, "--password-file", append(init, "--trust")...)
	if entries, _ := os.ReadDir(u.dir); len(entries) > 0 {
		t.Errorf("it left %v", entries)
	}
}

func TestInitThenRunThenAudit(t *testing.T) {
	t.Parallel()
	u := &auditUser{t: t, dir: t.TempDir()}
	switches := auditSwitches(u)
	leaf := switches["leaf01 gnmi"]
	u.write("typed", leaf.Password+"\r\n")
	init := []string{
		"init", "127.0.0.1", switches["spine01 gnmi"].Address, "--gnmi-port", auditPortOf(leaf), "--nvue-port", auditPortOf(switches["leaf01 nvue"]),
		"-u", leaf.Username, "--password-file", "typed", "--fingerprint", strings.ToUpper(leaf.Fingerprint),
	}
	said := u.expect(0, "7 cables", init...)
	config, plan := u.read("railscope.yaml"), u.read("cabling.csv")
	info, err := os.Stat(filepath.Join(u.dir, "railscope.password"))
	if err != nil || info.Mode().Perm() != 0o600 || strings.Contains(said+config, leaf.Password) {
		t.Errorf("the password is not kept to its file: %v, %v", info, err)
	}
	if strings.Count(config, "\n  - name") != 3 || !strings.Contains(config, `# - {name: "leaf02"`) || !strings.Contains(plan, "leaf01,swp2,gpu02,eth0") {
		t.Errorf("it wrote\n%s\n%s", config, plan)
	}
	u.expect(2, "nothing is overwritten", init...)
	if u.read("railscope.yaml") != config {
		t.Error("the configuration changed")
	}

	address := testenv.FreeAddress(t)
	config += "listen: " + address + "\n"
	u.write("railscope.yaml", config)
	run := u.command("run")
	u.must(run.Start())
	stop := func() { _ = run.Process.Signal(syscall.SIGTERM); _ = run.Wait() }
	t.Cleanup(stop)
	eventually := func(path, words string) {
		t.Helper()
		testenv.Eventually(t, func() error { return auditServes("http://"+address+path, words) })
	}
	eventually("/metrics", `railscope_port_tx_bytes_total{device="leaf01"`)
	eventually("/api/v1/audit", `Z","findings":[]`)

	// The design has two servers the other way round.
	u.write("cabling.csv", strings.NewReplacer("gpu01", "gpu02", "gpu02", "gpu01").Replace(plan))
	u.must(run.Process.Signal(syscall.SIGHUP))
	eventually("/api/v1/audit", "swap these two: the cables in leaf01:swp1 and leaf01:swp2")
	eventually("/metrics", `railscope_audit_finding{device="leaf01",kind="miscabled",owner="network",peer_device="gpu01",peer_port="eth0",port="swp1",severity="critical"} 1`)
	if findings := auditJSON[[]audit.Finding](u, 3, "audit"); len(findings) != 1 || findings[0].Kind != audit.Miscabled {
		t.Errorf("the command finds %+v", findings)
	}

	u.write("railscope.yaml", config+"audit: {waivers: [{kind: miscabled, devices: gpu02, until: 2999-01-01, reason: next window}]}\n")
	u.must(run.Process.Signal(syscall.SIGHUP))
	eventually("/api/v1/audit", `"waived":true`)
	eventually("/metrics", `railscope_audit_findings{kind="miscabled",severity="critical"} 0`)
	stop()
	u.expect(0, "next window", "audit")
	u.expect(0, "SIM-DR4", "audit", "--optics")
	u.expect(3, "gpu01:eth0 was not read", "verify", "--devices", "gpu01")
	u.expect(0, "1 pass", "verify", "--devices", "gpu01", "--one-end")
}
