//go:build servers

package e2e

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
)

func TestRealChartLintsAndRefusesMistakes(t *testing.T) {
	for _, values := range []string{"image=x", "image=x,agent.enabled=false,kubernetes.jobs=false,secrets.create=false"} {
		deployRun(t, "env", chartHelm(t, "lint", "--strict", chartFolder, "--set", values)...)
	}
	for values, want := range map[string]string{
		"collector.replicas=1":                            "set image",
		"image=x,collector.replicas=2":                    "set database.url",
		"image=x,collector.replica=2":                     "replica",
		"image=x,database.url=postgres://me:secret@db/me": "database.passwordSecret",
	} {
		output, err := exec.Command("env", chartHelm(t, "template", chartFolder, "--set", values)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("with %s: %v, want an error with %q: %.600s", values, err, want, output)
		}
	}
}

const chartValues = `
image: railscope:test
database: {url: %q, passwordSecret: own}
collector:
  replicas: 2
  tlsSecret: own
  secrets: [own]
  files: {cabling.csv: "device,port,peer_device,peer_port\ngpu01,eth0,leaf01,swp1\n"}
  config:
    topology: {plan: cabling.csv}
    shards: {lease: 5s}
    web: {users: [{name: mine, password_file: /run/railscope/secrets/own/password, can: [read]}]}
agent: {address: 127.0.0.1, port: %s, args: [--nic.include=lo, --lldp.command=none]}
monitoring: {serviceMonitor: true, rules: true, dashboards: true}
`

func TestRealChartRunsUnderItsOwnAccount(t *testing.T) {
	c := chartCluster{testenv.StartKubernetes(t, "gpu01")}
	c.addOperatorKinds(t)
	c.Do(t, "POST", "/api/v1/namespaces", `{"metadata": {"name": "fabric"}}`)
	chartOwnSecret(t, c)
	_, agentPort, _ := net.SplitHostPort(testenv.FreeAddress(t))
	database := testenv.Postgres(t)
	values := fmt.Sprintf(chartValues, database, agentPort)
	c.install(t, values)
	credentials := c.secret(t, "railscope")
	read := string(credentials["read"])
	chartCheckMonitoring(t, c)
	chartCheckCollectorIsRestricted(t, c)

	agent, _ := c.pod(t, "daemonsets/railscope-agent")
	agentWeb := testenv.FreeAddress(t)
	deployStart(t, nil, testenv.Agent(t), c.mount(t, agent, "127.0.0.1:19805", agentWeb, "=:", "=127.0.0.1:")...)
	chartAwaitProbes(t, agent, agentWeb)

	first, stopFirst := chartStartCollector(t, c)
	second, stopSecond := chartStartCollector(t, c)
	c.RunPod(t, "worker", "gpu01", `{"batch.kubernetes.io/job-name": "train"}`)
	for _, url := range []string{first, second} {
		deployAwait(t, "GET", url+"/metrics", read, 200, "railscope_shard_collectors 2")
		deployAwait(t, "GET", url+"/metrics", "my password", 200, "railscope_shard_peers_unheard 0")
	}
	testenv.Eventually(t, func() error {
		if n := deployCount(t, database, "SELECT count(*) FROM jobs WHERE job_id = 'default/train'"); n != 1 {
			return fmt.Errorf("the pod's job is stored %d times", n)
		}
		return nil
	})
	deployAwait(t, "GET", first+"/metrics", "", 401, "")
	deployAwait(t, "GET", first+"/metrics", string(credentials["send"]), 403, "")
	deployAwait(t, "POST", first+"/-/reload", read, 403, "")
	deployAwait(t, "POST", first+"/-/reload", string(credentials["admin"]), 200, "reloaded")
	stopFirst()
	stopSecond()

	acting := []string{"patch nodes", "patch nodes/status", "create events"}
	c.awaitRights(t, false, acting...)
	c.install(t, values, "--set", "kubernetes.actions=enforce,collector.replicas=1,database.url=,agent.optics=true,agent.pods=true,agent.hiddenVFs=true,agent.lldpGroups={4,105}")
	c.awaitRights(t, true, acting...)
	c.awaitRights(t, false, "get secrets", "delete pods", "delete nodes", "create pods/exec")
	if !reflect.DeepEqual(c.secret(t, "railscope"), credentials) {
		t.Error("an upgrade changed the credentials")
	}
	alone, _ := chartStartCollector(t, c)
	deployAwait(t, "GET", alone+"/metrics", read, 200, `railscope_target_up{device="gpu01",source="agent"} 1`)
	testenv.Eventually(t, func() error {
		if node := string(c.Do(t, "GET", "/api/v1/nodes/gpu01", "")); !strings.Contains(node, `"type":"FabricUnhealthy"`) {
			return fmt.Errorf("the node has no condition of ours: %s", node)
		}
		return nil
	})
}

// chartOwnSecret makes what a site would bring: a password, and a certificate for the service.
func chartOwnSecret(t *testing.T, c chartCluster) {
	pair, _, err := access.SelfSigned("railscope.fabric.svc")
	deployMust(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	deployMust(t, err)
	c.Do(t, "POST", "/api/v1"+chartNamespace+"/secrets", fmt.Sprintf(
		`{"metadata": {"name": "own"}, "stringData": {"password": "my password", "tls.crt": %[1]q, "ca.crt": %[1]q, "tls.key": %[2]q}}`,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func chartStartCollector(t *testing.T, c chartCluster) (url string, kill func()) {
	pod, _ := c.pod(t, "statefulsets/railscope")
	address := testenv.FreeAddress(t)
	env := []string{"KUBECONFIG=" + c.kubeconfig(t, pod.ServiceAccountName), "RAILSCOPE_SHARD_URL=https://" + address}
	kill = deployStart(t, env, testenv.Railscope(t), c.mount(t, pod, "listen: :19804", "listen: "+address)...)
	chartAwaitProbes(t, pod, address)
	return "https://" + address, kill
}

func chartAwaitProbes(t *testing.T, pod chartPod, address string) {
	t.Helper()
	for _, probe := range []chartProbe{pod.Containers[0].LivenessProbe, pod.Containers[0].ReadinessProbe} {
		deployAwait(t, "GET", strings.ToLower(probe.HTTPGet.Scheme)+"://"+address+probe.HTTPGet.Path, "", 200, "")
	}
}

// chartCheckCollectorIsRestricted offers the collector's pod to a namespace with the strictest Pod Security level.
func chartCheckCollectorIsRestricted(t *testing.T, c chartCluster) {
	c.Do(t, "POST", "/api/v1/namespaces", `{"metadata": {"name": "strict", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	_, spec := c.pod(t, "statefulsets/railscope")
	spec = strings.Replace(spec, `"volumes":[`, `"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}},`, 1)
	c.Do(t, "POST", "/api/v1/namespaces/strict/pods?dryRun=All", `{"metadata": {"name": "collector"}, "spec": `+spec+"}")
}

func chartCheckMonitoring(t *testing.T, c chartCluster) {
	const operator = "/apis/monitoring.coreos.com/v1" + chartNamespace
	c.Do(t, "GET", operator+"/servicemonitors/railscope", "")
	rules := string(chartGet[struct{ Spec json.RawMessage }](t, c, "GET", operator+"/prometheusrules/railscope", "").Spec)
	testenv.Promtool(t, nil, "check", "rules", deployWrite(t, filepath.Join(t.TempDir(), "rules.json"), rules))
	ruleFiles, _ := filepath.Glob("../../../dashboards/prometheus/*.rules.yml") // the patterns are valid
	boards, _ := filepath.Glob("../../../dashboards/grafana/dashboards/*.json")
	alerts := 0
	for _, file := range ruleFiles {
		alerts += strings.Count(deployRead(t, file), " alert: ")
	}
	if got := strings.Count(rules, `"alert":`); got != alerts || alerts == 0 || len(boards) == 0 {
		t.Errorf("the chart has %d of %d alerts, and there are %d dashboards", got, alerts, len(boards))
	}
	for _, file := range boards {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		if c.configMap(t, "railscope-dashboard-"+name)["railscope-"+name+".json"] != deployRead(t, file) {
			t.Errorf("the chart's dashboard %s differs from its file", name)
		}
	}
}
