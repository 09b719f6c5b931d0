package collector

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/sim"
	"railscope/internal/sim/serve"
	"railscope/sources/recording"
)

// smallPod serves four servers on two rails under job 77, and writes their plan, job file and password.
func (s *site) smallPod() *serve.Site {
	s.t.Helper()
	pod, err := sim.New(sim.Scenario{
		Start: fabric.Now(), Length: time.Hour,
		Shape: sim.Shape{Servers: 4, Rails: 2, Planes: 1, ServersPerLeaf: 4, Spines: 1, LinksPerSpine: 2, Pods: 1, Gbps: 400},
		Jobs:  []sim.Job{{ID: "77", Servers: []int{0, 1, 2, 3}, Compute: 100 * time.Millisecond, AllReduce: 100 * time.Millisecond}},
	})
	s.must(err)
	plan := "device,port,peer_device,peer_port,rail,plane\n"
	for _, c := range pod.Plan() {
		plan += strings.Join([]string{c.A.Device, c.A.Port, c.B.Device, c.B.Port, c.Rail.String(), c.Plane.String()}, ",") + "\n"
	}
	s.write("cabling.csv", plan)
	s.write("jobs.csv", "job_id,name,nodes,start,end\n77,train,gpu[01-04],"+pod.Now().String()+",\n")
	servers, err := serve.Listen(pod)
	s.must(err)
	background(s.t, servers)
	s.write("password", firstSwitch(servers).Password)
	return servers
}

func firstSwitch(servers *serve.Site) serve.Target {
	targets := servers.Targets()
	return targets[slices.IndexFunc(targets, func(t serve.Target) bool { return t.Source == "gnmi" })]
}

const podFiles = "topology: {plan: cabling.csv}\njobs: {file: jobs.csv}\n"

func podTargets(servers *serve.Site) string {
	text := "targets:\n"
	for _, t := range servers.Targets() {
		credentials := ""
		if t.Username != "" {
			credentials = ", password_file: password, username: " + t.Username
		}
		text += fmt.Sprintf("- {name: %s, source: %s, address: %q, tls: {fingerprint: %q}%s}\n", t.Name, t.Source, t.Address, t.Fingerprint, credentials)
	}
	return text
}

func TestFaultsOutsideNameTheirRemedyAndStopNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	leaf := firstSwitch(s.smallPod())
	s.write("wrong", "not-the-password")
	s.configure(strings.NewReplacer("LEAF", fmt.Sprintf("address: %q, username: %s", leaf.Address, leaf.Username), "PIN", leaf.Fingerprint, "NOBODY", testenv.FreeAddress(t)).Replace(`
store: {url: "postgres://railscope:database-secret@NOBODY/railscope"}
targets:
- {name: good, LEAF, password_file: password, tls: {fingerprint: "PIN"}}
- {name: unreachable, address: "NOBODY"}
- {name: unwelcome, LEAF, password_file: wrong, tls: {fingerprint: "PIN"}}
- {name: untrusted, LEAF, password_file: password}
`))
	remedies := map[string]string{"database": "store.url", "unreachable": "check the address", "unwelcome": "password_file", "untrusted": "tls.fingerprint"}

	results, err := s.config().Check(t.Context(), time.Minute)
	s.must(err)
	for _, r := range results {
		if remedy, fails := remedies[r.Subject]; fails != (r.Status == CheckFailed) || !strings.Contains(r.Detail, remedy) {
			t.Errorf("check: %+v", r)
		}
		if r.Subject == "good" && (!strings.Contains(r.Detail, "profile cumulus") || fmt.Sprint(r.Lacks) != "[queue.watchdog_events]") {
			t.Errorf("check: %+v", r)
		}
	}

	c, stop := s.start()
	awaitMetrics(t, c, `railscope_target_up{device="good",source="gnmi"} 1`, `railscope_target_up{device="untrusted",source="gnmi"} 0`, "railscope_database_up 0")
	testenv.Eventually(t, func() (err error) {
		for _, remedy := range remedies {
			if !strings.Contains(s.log.String(), remedy) {
				err = errors.Join(err, fmt.Errorf("the log lacks %q:\n%s", remedy, s.log.String()))
			}
		}
		return err
	})
	for _, probe := range []string{"/-/healthy", "/-/ready"} {
		if status, _ := ask(t, "GET", c.URL()+probe, ""); status != 200 {
			t.Errorf("%s answers %d", probe, status)
		}
	}
	_, targets := ask(t, "GET", c.URL()+"/api/v1/targets", "")
	stop()
	for _, secret := range []string{"database-secret", "not-the-password", leaf.Password} {
		if strings.Contains(fmt.Sprint(results)+s.log.String()+targets, secret) {
			t.Errorf("%q is shown", secret)
		}
	}
}

func TestARecordingReplays(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	servers := s.smallPod()
	s.configure(podFiles + podTargets(servers))
	var saved logBuffer
	recorder := recording.NewRecorder(&saved)
	stop := background(t, runnerFunc(func(ctx context.Context) error { return Record(ctx, s.config(), recorder, s.logger()) }))
	testenv.Eventually(t, func() error {
		if n := strings.Count(saved.String(), "port_xmit_data]"); n < 8*5 {
			return fmt.Errorf("only %d readings of NICs", n)
		}
		return nil
	})
	stop()
	if strings.Contains(saved.String(), firstSwitch(servers).Password) {
		t.Error("the recording holds the password")
	}
	file := filepath.Join(s.dir, "saved.jsonl")
	s.must(os.WriteFile(file, []byte(saved.String()), 0o600))
	records, err := recording.Open(file)
	s.must(err)
	defer records.Close()
	result, err := Replay(t.Context(), s.config(), records, s.logger())
	s.must(err)
	if got := s.query("SELECT job_id, COUNT(DISTINCT device), COUNT(DISTINCT rail) FROM rdma_samples WHERE tx_bytes > 0 GROUP BY 1"); got != "77 4 2" || result.Devices != 7 {
		t.Errorf("got %q from %+v", got, result)
	}
}
