//go:build servers

package collector

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
	"railscope/internal/dev/testenv"
	"railscope/internal/sim"
)

func TestRealTotalsAreExactInPostgreSQL(t *testing.T) {
	t.Parallel()
	expectExactTotals(t, loadgen.Single, fmt.Sprintf("store: {url: %q, plain_tables: true}\n", testenv.Postgres(t)))
}

func TestRealTotalsAreExactInTimescaleDB(t *testing.T) {
	t.Parallel()
	expectExactTotals(t, loadgen.Grouped, fmt.Sprintf("store: {url: %q}\n", testenv.Postgres(t)))
}

func TestRealATwoSecondStormShowsAtASlowScrape(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	began := time.Now()
	servers := s.smallPod()
	s.configure(fmt.Sprintf("store: {url: %q}\n", testenv.Postgres(t)) + podFiles + podTargets(servers))
	c, stop := s.start()
	prometheus := testenv.StartPrometheus(t, fmt.Sprintf(
		"scrape_configs: [{job_name: railscope, scrape_interval: 15s, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(c.URL(), "http://")))
	const labels = `{device="gpu02",port="eth1",direction="tx",rail="1",plane="0",queue="3",job_id="77"}`
	prometheus.Await(t, "railscope_pfc_storm"+labels+" == 0")

	// It starts just after a scrape, so it is long over by the next.
	from := time.Since(began) + time.Second
	s.must(servers.StartFault(sim.Fault{Kind: fabric.NICPauseStorm, Port: fabric.PortID{Device: "gpu02", Port: "eth1"}, Start: from, End: from + 2*time.Second, Severity: 1}))
	prometheus.Await(t, "railscope_pfc_storm"+labels+" == 1")
	_, metrics := ask(t, "GET", c.URL()+"/metrics", "")
	testenv.Promtool(t, []byte(metrics), "check", "metrics")
	stop()

	got := s.query(`SELECT rail, plane, queue, job_id, ROUND(SUM(pause_tx_seconds)), MAX(seconds) < 1.5 FROM queue_samples
		WHERE device = 'gpu02' AND port = 'eth1' AND pause_tx_seconds > 0.05 * seconds GROUP BY 1, 2, 3, 4`)
	if want := "1 0 3 77 2 true"; got != want {
		t.Errorf("the storm's rows give %q, want %q", got, want)
	}
}
