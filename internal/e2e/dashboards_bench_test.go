//go:build servers

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	savedsql "railscope/dashboards/sql"
)

// dashboardsStretch copies the demo's first hourly rollups to every hour of the 30 days before them.
func dashboardsStretch(b *testing.B, owner *pgx.Conn) {
	for _, table := range []string{"port_rollups", "queue_rollups", "rdma_rollups", "optic_rollups", "job_rows"} {
		hourly := "true"
		if table == "job_rows" {
			hourly = "step_ms = 3600000"
		}
		var columns string
		alertsMust(b, owner.QueryRow(b.Context(), `SELECT string_agg(CASE
  WHEN attname = 'time' THEN 'time - hours * interval ''1 hour'''
  WHEN attname IN ('time_ms', 'start_ms', 'end_ms') THEN attname || ' - hours * 3600000::bigint'
  ELSE attname END, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0`, table).Scan(&columns))
		dashboardsExec(b, owner, fmt.Sprintf(`INSERT INTO %[1]s SELECT %[2]s FROM generate_series(720, 1, -1) hours, %[1]s
WHERE %[3]s AND time_ms = (SELECT min(time_ms) FROM %[1]s WHERE %[3]s) ORDER BY hours DESC; ANALYZE`, table, columns, hourly))
	}
}

// BenchmarkDashboardSQL times each query over 30 days of the reference pod. Making them takes some minutes.
func BenchmarkDashboardSQL(b *testing.B) {
	view, owner := dashboardsDemo(b)
	dashboardsStretch(b, owner)
	view.from = view.to.Add(-30 * 24 * time.Hour)
	measure := func(name string, panel grafanaPanel, target grafanaTarget) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				view.hasData(b, panel, target)
			}
		})
	}
	for _, board := range grafanaBoards(b) {
		view.choose(b, board, map[string]string{"device": "gpu07", "port": "eth3"})
		view.variables["job"] = []string{"4101"} // the run that the copies belong to
		for _, panel := range board.queried() {
			if len(panel.Targets) > 0 && panel.Targets[0].RawSQL != "" {
				measure(board.Title+"/"+panel.Title, panel, panel.Targets[0])
			}
		}
	}
	for _, saved := range savedsql.All() {
		measure(saved.Name, grafanaPanel{}, grafanaTarget{RawSQL: saved.SQL})
	}
}
