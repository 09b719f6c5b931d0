//go:build servers

package main

import (
	"testing"

	"railscope/internal/dev/testenv"
)

func TestRealPostgresHistory(t *testing.T) {
	panels, err := readPanels("../../../../dashboards/grafana/dashboards")
	must(t, err)
	checkHistory(t, smallHistory(t, testenv.Postgres(t)), panels)
}
