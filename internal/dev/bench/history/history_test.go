package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/explain"
	"railscope/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallHistory is an hour of eight servers.
func smallHistory(t *testing.T, server string) *history {
	t.Setenv("TMPDIR", t.TempDir())
	h := &history{server: server, site: site{
		name: strings.ToLower(rand.Text()), nodes: 8, perLeaf: 8, spines: 1, spinePorts: 64, shortNodes: 2, incidents: 2, span: fabric.Hour,
	}}
	t.Cleanup(func() { must(t, h.close(context.Background(), false)) })
	must(t, h.open(t.Context(), 0))
	return h
}

// checkHistory holds the SQL that builds a history to what the views and explain make of it.
func checkHistory(t *testing.T, h *history, panels []panel) {
	var rows, owned, seconds int
	must(t, h.db.QueryRow(`SELECT count(*), count(job_id), (SELECT CAST(sum(seconds) AS integer) FROM job_hourly WHERE job_id = 'long')
		FROM port_samples WHERE time_ms > `+fmt.Sprint(int64(h.loadedSince))).Scan(&rows, &owned, &seconds))
	if rows != 256*20 || owned != rows/2 || seconds != rails*3600 {
		t.Errorf("%d rows, %d of them a job's, and %d seconds of the long run", rows, owned, seconds)
	}
	reader, err := store.OpenReader(h.cfg, h.dir())
	must(t, err)
	defer reader.Close()
	report, err := explain.Explain(t.Context(), reader, explain.Query{Job: lastRun})
	must(t, err)
	if report.Verdict != explain.NotFabric || len(report.Hosts) != 2 {
		t.Errorf("%s (%d hosts)", report.Summary, len(report.Hosts))
	}
	for where, want := range map[string]bool{"time_ms > 5": true, "tx_bytes > 5": false} {
		got, err := h.bounded(t.Context(), "SELECT sum(rx_bytes) FROM port_samples WHERE "+where)
		if err != nil || got != want {
			t.Errorf("%s is bounded: %v, %v", where, got, err)
		}
	}
	must(t, h.report(t.Context(), panels, options{limit: time.Minute}))
}

func TestSQLiteHistory(t *testing.T) { checkHistory(t, smallHistory(t, ""), nil) }
