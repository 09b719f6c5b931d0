//go:build servers

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"railscope/internal/dev/testenv"
)

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
	Volumes []struct{ Type, Source, Target string }
	Configs []struct{ Source, Target string }
}

// A composeStack is the Compose files as docker-compose understands them, to be played by native programs.
type composeStack struct {
	Name     string
	Services map[string]composeService
	Configs  map[string]struct{ Content string }
	// here has pairs: a name in the stack, and what stands for it on this machine.
	here []string
}

var (
	composeDemo   = []string{"-f", "../../../docker-compose.yml"}
	composeFabric = []string{"-f", "../../../docker-compose.yml", "-f", "../../../deploy/compose/fabric.yml"}
)

func composeCommand(t *testing.T, files []string, env ...string) []string {
	env = append([]string{"-i"}, env...)
	return append(append(append(env, testenv.Program(t, "docker-compose"), "--env-file", os.DevNull), files...), "config", "--format", "json")
}

func composeLoad(t *testing.T, files []string, env ...string) *composeStack {
	stack := new(composeStack)
	deployMust(t, json.Unmarshal([]byte(deployRun(t, "env", composeCommand(t, files, env...)...)), stack))
	pinned := regexp.MustCompile(`^\w+/\w+:v?\d+\.\d+\.\d+`)
	for name, service := range stack.Services {
		if name != "railscope" && !pinned.MatchString(service.Image) {
			t.Errorf("%s has the image %q, which is not pinned", name, service.Image)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s is published on %q", name, port.HostIP)
			}
		}
		for _, volume := range service.Volumes {
			_, err := os.Stat(volume.Source)
			if volume.Type == "bind" && err != nil {
				t.Errorf("%s mounts what is not there: %v", name, err)
			}
		}
	}
	return stack
}

// file reads what a service finds at a path, with its mounts and the stack's addresses replaced by this machine's.
func (s *composeStack) file(t *testing.T, service, path string) string {
	var mounts []string
	for _, config := range s.Services[service].Configs {
		mounts = append(mounts, config.Target, deployWrite(t, filepath.Join(t.TempDir(), "config"), s.Configs[config.Source].Content))
	}
	for _, volume := range s.Services[service].Volumes {
		if volume.Type == "bind" {
			mounts = append(mounts, volume.Target, volume.Source)
		}
	}
	text := deployRead(t, strings.NewReplacer(mounts...).Replace(path))
	return strings.NewReplacer(append(mounts, s.here...)...).Replace(text)
}

func (s *composeStack) environment(service string) (env []string) {
	for name, value := range s.Services[service].Environment {
		env = append(env, name+"="+value)
	}
	return env
}

// startDatabase runs the first start's script with psql, and returns the URL that Grafana would use.
func (s *composeStack) startDatabase(t *testing.T) (reader string) {
	// Roles belong to the whole server, so they get names of their own, and outlive the database.
	owner := "owner_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		drop := fmt.Sprintf("DROP ROLE IF EXISTS %[1]s, %[1]s_reader", owner)
		output, err := exec.Command("psql", os.Getenv("RAILSCOPE_TEST_POSTGRES"), "-c", drop).CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	superuser := testenv.Postgres(t)
	const included = "/etc/railscope/reader-role.sql"
	s.here = append(s.here, "railscope_reader", owner+"_reader", "ROLE railscope ", "ROLE "+owner+" ", "TO railscope;", "TO "+owner+";")
	script := regexp.MustCompile(`\\include .*`).ReplaceAllLiteralString(s.file(t, "timescaledb", "/docker-entrypoint-initdb.d/100_roles.sql"), s.file(t, "timescaledb", included))
	deployRun(t, "env", append(s.environment("timescaledb"),
		testenv.Program(t, "psql"), "-v", "ON_ERROR_STOP=1", "-f", deployWrite(t, filepath.Join(t.TempDir(), "roles.sql"), script), superuser)...)

	address, err := url.Parse(superuser)
	deployMust(t, err)
	s.here = append(s.here, "railscope@timescaledb:5432/railscope", owner+"@"+address.Host+address.Path)
	address.User = url.UserPassword(owner+"_reader", s.Services["grafana"].Environment["RAILSCOPE_READER_PASSWORD"])
	return address.String()
}

// collector returns the arguments of the collector's container, and the address at which it will listen.
func (s *composeStack) collector(t *testing.T) (args []string, address string) {
	address = testenv.FreeAddress(t)
	s.here = append(s.here, "0.0.0.0:19804", address, "railscope:19804", address, "/var/lib/railscope", t.TempDir())
	command := s.Services["railscope"].Command
	return []string{command[0], command[1], deployWrite(t, filepath.Join(t.TempDir(), "railscope.yaml"), s.file(t, "railscope", command[2]))}, address
}

func (s *composeStack) startPrometheus(t *testing.T) testenv.Prometheus {
	alertmanager := testenv.StartAlertmanager(t, s.file(t, "alertmanager", "/etc/alertmanager/alertmanager.yml"))
	s.here = append(s.here, "alertmanager:9093", alertmanager)
	return testenv.StartPrometheus(t, s.file(t, "prometheus", "/etc/prometheus/prometheus.yml"))
}

// composeAwaitDemo is patient, since the demo listens only once it has simulated its history.
func composeAwaitDemo(t *testing.T, address string) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil && conn.Close() == nil {
			break
		}
	}
	deployAwait(t, "GET", "http://"+address+"/-/ready", "", 200, "")
}

func TestRealComposeDemoFeedsEveryServerAndSurvivesARestart(t *testing.T) {
	stack := composeLoad(t, composeDemo)
	reader := stack.startDatabase(t)
	args, address := stack.collector(t)
	kill := deployStart(t, stack.environment("railscope"), testenv.Railscope(t), args...)
	prometheus := stack.startPrometheus(t)
	composeAwaitDemo(t, address)
	prometheus.Await(t, "count(railscope_target_up == 1) >= 44")
	prometheus.Await(t, "railscope_database_up == 1")
	deployAwait(t, "GET", "http://"+prometheus.Address+"/api/v1/rules", "", 200, "RailscopeTargetDown")
	deployAwait(t, "GET", "http://"+prometheus.Address+"/api/v1/alertmanagers", "", 200, `"activeAlertmanagers":[{`)

	kill()
	deployStart(t, stack.environment("railscope"), testenv.Railscope(t), args...)
	composeAwaitDemo(t, address)
	if n := deployCount(t, reader, "SELECT count(*) FROM jobs WHERE job_id = '4103'"); n != 1 {
		t.Errorf("after a restart Grafana's role sees %d runs of job 4103, want 1", n)
	}
	if n := deployCount(t, reader, "SELECT count(*) FROM timescaledb_information.hypertables"); n == 0 {
		t.Error("there are no hypertables")
	}
	explain := append(stack.environment("railscope"), testenv.Railscope(t), "explain", "4103", args[1], args[2])
	if got := deployRun(t, "env", explain...); !strings.Contains(got, "The fabric slowed job 4103") {
		t.Errorf("explain says:\n%s", got)
	}

	grafana := stack.Services["grafana"].Environment
	for _, variable := range regexp.MustCompile(`\$\w+`).FindAllString(stack.file(t, "grafana", "/etc/grafana/provisioning/datasources/railscope.yaml"), -1) {
		if grafana[variable[1:]] == "" {
			t.Errorf("Grafana's data sources need %s", variable)
		}
	}
	home := grafana["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
	if !json.Valid([]byte(stack.file(t, "grafana", home))) ||
		!strings.Contains(stack.file(t, "grafana", "/etc/grafana/provisioning/dashboards/railscope.yaml"), "dashboards/grafana/dashboards\n") {
		t.Error("Grafana does not look for dashboards where they are mounted")
	}
}

func TestRealComposeForAFabricNeedsPasswordsAndKeepsTheDemoOut(t *testing.T) {
	output, err := exec.Command("env", composeCommand(t, composeFabric)...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "choose a password") {
		t.Errorf("without passwords: %v: %s", err, output)
	}
	stack := composeLoad(t, composeFabric, "RAILSCOPE_WEB_PASSWORD=it's a \"word\"", "RAILSCOPE_DB_PASSWORD=o'wner", "SWITCH_PASSWORD=switch")
	if stack.Name == composeLoad(t, composeDemo).Name {
		t.Error("it shares the demo's volumes")
	}
	reader := stack.startDatabase(t)
	stack.here = append(stack.here, "{name}.mgmt.example.com:9339", testenv.FreeAddress(t), "leaf[01-08]", "leaf01", ": 15s", ": 3s")
	args, address := stack.collector(t)
	deployStart(t, stack.environment("railscope"), testenv.Railscope(t), args...)
	deployAwait(t, "GET", "http://"+address+"/metrics", "", 401, "")
	stack.startPrometheus(t).Await(t, "railscope_database_up == 1")

	config := strings.Replace(deployRead(t, args[2]), "data_dir: ", "data_dir: "+t.TempDir()+" # ", 1)
	demo := exec.CommandContext(t.Context(), testenv.Railscope(t), "demo", "--config", deployWrite(t, filepath.Join(t.TempDir(), "demo.yaml"), config))
	demo.Env = stack.environment("railscope")
	output, err = demo.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "tables that no demo made") {
		t.Errorf("a demo on the real database: %v: %s", err, output)
	}
	if n := deployCount(t, reader, "SELECT count(*) FROM jobs"); n != 0 {
		t.Errorf("the real database holds %d jobs", n)
	}
}
