package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"railscope/fabric"
)

var shownPort = hostPort(0, 0)

// panel is the SQL of a dashboard's panel or annotation.
type panel struct {
	name, sql string
	// leastStep is the shortest interval that Grafana would group by.
	leastStep fabric.Time
}

// element is the part of a dashboard, row, panel or annotation that leads to SQL.
type element struct {
	Title, Name, Interval string
	Panels                []element
	Annotations           struct{ List []element }
	Target                struct{ RawSQL string }
	Targets               []struct{ RawSQL string }
}

func readPanels(dir string) (panels []panel, err error) {
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	seen := map[string]bool{"": true}
	var visit func(board string, e element)
	visit = func(board string, e element) {
		step, _ := time.ParseDuration(e.Interval) // most have none
		for _, target := range append(e.Targets, e.Target) {
			if !seen[target.RawSQL] {
				seen[target.RawSQL], panels = true, append(panels, panel{board + ": " + e.Title + e.Name, target.RawSQL, fabric.Span(step)})
			}
		}
		for _, inner := range append(e.Panels, e.Annotations.List...) {
			visit(board, inner)
		}
	}
	for _, file := range files {
		var board element
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &board)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		visit(strings.TrimSuffix(filepath.Base(file), ".json"), board)
	}
	if len(panels) == 0 {
		return nil, fmt.Errorf("%s has no dashboards with SQL; run this from the root of the repository", dir)
	}
	return panels, nil
}

// expand does as Grafana does for a graph of about 1,000 points, with the long run and every rail chosen.
func (p panel) expand(during fabric.Interval) string {
	quoted := func(t fabric.Time) string { return "'" + t.UTC().Format(time.RFC3339) + "'" }
	return strings.NewReplacer(
		"$__timeFilter(time)", "time BETWEEN "+quoted(during.Start)+" AND "+quoted(during.End),
		"${__from}", fmt.Sprint(int64(during.Start)), "${__to}", fmt.Sprint(int64(during.End)),
		"$__interval_ms", fmt.Sprint(int64(max(p.leastStep, (during.End-during.Start)/1000))),
		"${device:sqlstring}", "'"+shownPort.Device+"'", "${port:sqlstring}", "'"+shownPort.Port+"'",
		"${job:sqlstring}", "'"+longRun+"'", "${rail:sqlstring}", "'0','1','2','3','4','5','6','7'",
	).Replace(p.sql)
}
