package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/operate/health"
	"railscope/internal/sim"
	"railscope/internal/sim/serve"
)

var schedulerNodes = []string{"gpu01", "gpu02", "gpu03", "gpu04", "gpu05", "gpu06"}

// A schedulerSite is six busy servers on two rails, read over real protocols by the real program.
type schedulerSite struct {
	*serve.Site
	t            *testing.T
	plan         []fabric.Cable
	dir, address string
	base         string
	stop         func()
}

func newSchedulerSite(t *testing.T, sections string) *schedulerSite {
	testenv.Railscope(t) // built before the simulation's clock starts
	simulation, err := sim.New(sim.Scenario{
		Seed: 1, Start: fabric.Now(), Length: time.Hour,
		Shape: sim.Shape{Servers: len(schedulerNodes), Rails: 2, Planes: 1, ServersPerLeaf: 6, Spines: 2, LinksPerSpine: 3, Pods: 1, Gbps: 400, Adaptive: true},
		Jobs:  []sim.Job{{ID: "load", Servers: []int{0, 1, 2, 3, 4, 5}, Compute: 200 * time.Millisecond, AllToAll: 100 * time.Millisecond, AllReduce: 200 * time.Millisecond}},
	})
	if err != nil {
		t.Fatal(err)
	}
	s := &schedulerSite{t: t, plan: simulation.Plan(), dir: t.TempDir(), address: testenv.FreeAddress(t)}
	s.Site, err = serve.Listen(simulation)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.Run(ctx) }()
	t.Cleanup(func() { cancel(); <-served })

	plan := "device,port,peer_device,peer_port,rail,plane\n"
	for _, c := range s.plan {
		plan += fmt.Sprintf("%s,%s,%s,%s,%v,%v\n", c.A.Device, c.A.Port, c.B.Device, c.B.Port, c.Rail, c.Plane)
	}
	s.write("plan.csv", plan)
	s.base = "listen: " + s.address + "\ntopology: {plan: plan.csv}\ntargets:\n"
	for _, target := range s.Targets() {
		entry := fmt.Sprintf("  - {name: %s, address: %q, source: %s, tls: {fingerprint: %q}", target.Name, target.Address, target.Source, target.Fingerprint)
		switch target.Source {
		case "agent":
			s.base += entry + "}\n"
		case "gnmi":
			s.write("password", target.Password)
			s.base += entry + ", username: " + target.Username + ", password_file: password}\n"
		}
	}
	s.write("railscope.yaml", s.base+sections)
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *schedulerSite) write(name, text string) {
	err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *schedulerSite) start() {
	var log strings.Builder
	command := exec.Command(testenv.Railscope(s.t), "run")
	command.Dir, command.Stderr = s.dir, &log
	err := command.Start()
	if err != nil {
		s.t.Fatal(err)
	}
	s.stop = func() {
		s.stop = func() {}
		err := errors.Join(command.Process.Signal(syscall.SIGTERM), command.Wait())
		if err != nil || s.t.Failed() {
			s.t.Errorf("the collector ended with %v, and said:\n%s", err, &log)
		}
	}
	s.await("the collector is ready", func() bool { return strings.Contains(s.call("GET", "/-/ready", ""), "is ready") })
}

// call returns the body of the answer, or why there was none.
func (s *schedulerSite) call(method, path, body string) string {
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

// command runs the program, and returns what it printed.
func (s *schedulerSite) command(wantExit int, args ...string) string {
	s.t.Helper()
	var complaint strings.Builder
	command := exec.Command(testenv.Railscope(s.t), args...)
	command.Dir, command.Stderr = s.dir, &complaint
	output, err := command.Output()
	if command.ProcessState.ExitCode() != wantExit {
		s.t.Fatalf("railscope %q: %v, want exit %d:\n%s%s", args, err, wantExit, output, &complaint)
	}
	return string(output)
}

// has reports whether rows match: the part of a query after FROM.
func (s *schedulerSite) has(from string, args ...any) bool {
	s.t.Helper()
	return strings.TrimSpace(s.command(0, "query", "--format=json", "SELECT 1 FROM "+fmt.Sprintf(from, args...)+" LIMIT 1")) != "[]"
}

// await returns how long it took for something to hold.
func (s *schedulerSite) await(what string, holds func() bool) time.Duration {
	s.t.Helper()
	began := time.Now()
	for ; !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Since(began) > 90*time.Second {
			s.t.Fatalf("never happened: %s\n%s\n%s", what, s.command(0, "incidents"), s.call("GET", "/api/v1/health/nodes", ""))
		}
	}
	return time.Since(began).Round(100 * time.Millisecond)
}

func (s *schedulerSite) awaitMetric(pattern string) {
	s.t.Helper()
	s.await(pattern, func() bool { return strings.Contains(s.call("GET", "/metrics", ""), "\n"+pattern+"\n") })
}

// with lists the nodes that have a status.
func (s *schedulerSite) with(status health.Status) (names []string) {
	var feed struct{ Nodes []health.Verdict }
	err := json.Unmarshal([]byte(s.call("GET", "/api/v1/health/nodes", "")), &feed)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, v := range feed.Nodes {
		if v.Status == status {
			names = append(names, v.Name)
		}
	}
	return names
}

func (s *schedulerSite) awaitAll(status health.Status) {
	s.t.Helper()
	s.await("all nodes are "+string(status), func() bool { return len(s.with(status)) == len(schedulerNodes) })
}

func (s *schedulerSite) breakPort(kind fabric.IncidentKind, port fabric.PortID) {
	err := s.StartFault(sim.Fault{Kind: kind, Port: port, Severity: 1})
	if err != nil {
		s.t.Fatal(err)
	}
}

// powerOff takes every link of a switch down.
func (s *schedulerSite) powerOff(device string) {
	for _, cable := range s.plan {
		if cable.A.Device == device || cable.B.Device == device {
			s.breakPort(fabric.LinkDown, cable.A)
		}
	}
}
