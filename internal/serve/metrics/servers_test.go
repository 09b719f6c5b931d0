//go:build servers

package metrics

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

const awkwardJob = "a \"job\"\\\n{é}"

func awkwardBed() *bed {
	b := fullBed()
	b.runs[0].JobID, b.runs[0].Name = awkwardJob, "not UTF-8: \xff"
	b.incidents[0].Jobs = []string{awkwardJob}
	return b
}

func TestRealPromtoolAcceptsEveryFamily(t *testing.T) {
	testenv.Promtool(t, get(mustNew(t, Config{}, awkwardBed().deps()), "").Body.Bytes(), "check", "metrics")
}

// startWebhook returns a receiver's URL, and the common labels of each notification that it gets.
func startWebhook(t *testing.T) (string, <-chan map[string]string) {
	notified := make(chan map[string]string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification struct{ CommonLabels map[string]string }
		err := json.NewDecoder(r.Body).Decode(&notification)
		if err != nil {
			t.Error(err)
		}
		notified <- notification.CommonLabels
	}))
	t.Cleanup(server.Close)
	return server.URL, notified
}

func documentedQueries(t *testing.T) (queries []string) {
	page, err := os.ReadFile(metricsPage)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllSubmatch(page, -1) {
		queries = append(queries, strings.Split(string(block[1]), "\n\n")...)
	}
	if len(queries) == 0 {
		t.Fatal("the page shows no query")
	}
	return queries
}

func TestRealPrometheusScrapesAndAlerts(t *testing.T) {
	e := mustNew(t, Config{}, awkwardBed().deps())
	exporter := httptest.NewServer(e)
	t.Cleanup(exporter.Close)
	webhook, notified := startWebhook(t)
	alertmanager := testenv.StartAlertmanager(t, fmt.Sprintf(`
route: {receiver: test, group_wait: 0s}
receivers: [{name: test, webhook_configs: [{url: %q}]}]`, webhook))

	rules := filepath.Join(t.TempDir(), "rules.yml")
	writeFile(t, rules, `
groups:
  - name: test
    rules:
      - alert: Incident
        expr: railscope_incident_active{impact!="redundancy",planned="false"} and on (id) railscope_incident_jobs > 0
`)
	prometheus := testenv.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: railscope, static_configs: [{targets: [%q]}]}]`, rules, alertmanager, exporter.Listener.Addr()),
		"--rules.alert.resend-delay=1s")

	storm := prometheus.Await(t, `railscope_pfc_storm{rail="2",plane="0",queue="3"} == 1`)
	if len(storm) != 1 || storm[0].Metric["job_id"] != awkwardJob || storm[0].Metric["direction"] != "tx" {
		t.Errorf("storms: %v", storm)
	}
	written := 0
	for _, f := range scrape(t, e).families {
		written += len(f.GetMetric())
	}
	if stored := prometheus.Await(t, `count({__name__=~"railscope_.+"})`); int(stored[0].Value) != written {
		t.Errorf("Prometheus stored %v series of %d", stored[0].Value, written)
	}

	for _, query := range documentedQueries(t) {
		prometheus.Await(t, query)
	}

	testenv.Eventually(t, func() error {
		if len(notified) == 0 {
			return fmt.Errorf("no notification; Prometheus has the alerts %v", prometheus.Query(t, "ALERTS"))
		}
		return nil
	})
	got := <-notified
	if got["device"] != "gpu1" || got["port"] != "eth0" || got["jobs"] != awkwardJob {
		t.Errorf("the notification has the labels %v", got)
	}
}
