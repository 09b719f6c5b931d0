//go:build servers

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/model"
)

// This file does what Grafana would do with the committed JSON, short of drawing it.

type grafanaTarget struct {
	Expr, RawSQL, Format string
	Instant              bool
}

type grafanaPanel struct {
	Title, Interval string
	Targets         []grafanaTarget
	Panels          []grafanaPanel
}

type grafanaBoard struct {
	Title      string
	Panels     []grafanaPanel
	Templating struct {
		List []struct {
			Name, Type, Query, Regex string
			IncludeAll               bool
		}
	}
	Annotations struct {
		List []struct {
			Name, Expr string
			Target     grafanaTarget
		}
	}
}

func grafanaBoards(t testing.TB) (boards []grafanaBoard) {
	paths, err := filepath.Glob(alertsShipped(t, "grafana/dashboards/*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no dashboards: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		alertsMust(t, err)
		var board grafanaBoard
		alertsMust(t, json.Unmarshal(text, &board))
		boards = append(boards, board)
	}
	return boards
}

// queried lists the panels, those inside rows too, and the annotations as if they were panels.
func (b grafanaBoard) queried() (all []grafanaPanel) {
	for _, panel := range b.Panels {
		all = append(append(all, panel), panel.Panels...)
	}
	for _, a := range b.Annotations.List {
		a.Target.Expr = a.Expr
		all = append(all, grafanaPanel{Title: a.Name, Targets: []grafanaTarget{a.Target}})
	}
	return all
}

// grafanaView is a dashboard as one user has it open.
type grafanaView struct {
	prometheus string
	database   *pgx.Conn
	from, to   time.Time
	variables  map[string][]string
	// scraped is the Unix time at which Prometheus is asked: that of a good scrape, as a later one may time out.
	scraped float64
}

var grafanaVariable = regexp.MustCompile(`\$\{(\w+)(?::(\w+))?\}|\$([a-z_]\w*)`) // Grafana leaves $1 alone

// step is the interval of a panel that is about a thousand points wide.
func (v grafanaView) step(panel grafanaPanel) time.Duration {
	least, _ := time.ParseDuration(panel.Interval) // none is zero
	return max(least, time.Second, (v.to.Sub(v.from) / 1000).Round(time.Second))
}

func (v grafanaView) expand(t testing.TB, query string, step time.Duration) string {
	query = strings.ReplaceAll(query, "$__timeFilter(time)", fmt.Sprintf("time BETWEEN '%s' AND '%s'", v.from.Format(time.RFC3339), v.to.Format(time.RFC3339)))
	builtIn := map[string]string{
		"__from": fmt.Sprint(v.from.UnixMilli()), "__to": fmt.Sprint(v.to.UnixMilli()), "__range": fmt.Sprintf("%.0fs", v.to.Sub(v.from).Seconds()),
		"__interval_ms": fmt.Sprint(step.Milliseconds()), "__interval": model.Duration(step).String(), "__rate_interval": "1m",
	}
	return grafanaVariable.ReplaceAllStringFunc(query, func(use string) string {
		m := grafanaVariable.FindStringSubmatch(use)
		name, format := m[1]+m[3], m[2]
		switch values := v.variables[name]; {
		case builtIn[name] != "":
			return builtIn[name]
		case len(values) > 0 && format == "sqlstring":
			return "'" + strings.Join(values, "','") + "'"
		case len(values) == 1 && format == "":
			return values[0]
		case len(values) > 1 && format == "":
			return "(" + strings.Join(values, "|") + ")"
		}
		t.Fatalf("%s cannot be expanded in %s", use, query)
		return ""
	})
}

// choose runs each variable's query, and takes the wanted value, or else all or the first.
func (v *grafanaView) choose(t testing.TB, board grafanaBoard, wanted map[string]string) {
	v.variables = map[string][]string{}
	for _, variable := range board.Templating.List {
		if variable.Type == "datasource" {
			continue
		}
		options := v.options(t, v.expand(t, variable.Query, 0), variable.Regex)
		switch want := wanted[variable.Name]; {
		case len(options) == 0, want != "" && !slices.Contains(options, want):
			t.Fatalf("%s: the variable %s offers %v", board.Title, variable.Name, options)
		case want != "":
			options = []string{want}
		case !variable.IncludeAll:
			options = options[:1]
		}
		v.variables[variable.Name] = options
	}
}

// options lists what a variable offers: a label's values, or what a regular expression finds in a query's series.
func (v grafanaView) options(t testing.TB, query, regex string) (options []string) {
	if m := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(query); m != nil {
		v.ask(t, "label/"+m[2]+"/values", url.Values{"match[]": {m[1]}}, &options)
		return options
	}
	m := regexp.MustCompile(`^query_result\((.+)\)$`).FindStringSubmatch(query)
	if m == nil {
		t.Fatalf("%s is neither label_values nor query_result", query)
	}
	var answer struct{ Result model.Vector }
	v.ask(t, "query", url.Values{"query": {m[1]}, "time": {fmt.Sprintf("%.3f", v.scraped)}}, &answer)
	for _, sample := range answer.Result {
		if found := regexp.MustCompile(strings.Trim(regex, "/")).FindStringSubmatch(sample.Metric.String()); found != nil {
			options = append(options, found[1])
		}
	}
	return options
}

func (v grafanaView) ask(t testing.TB, path string, params url.Values, data any) {
	response, err := http.Get("http://" + v.prometheus + "/api/v1/" + path + "?" + params.Encode())
	alertsMust(t, err)
	defer response.Body.Close()
	answer := struct {
		Error string
		Data  any
	}{Data: data}
	err = json.NewDecoder(response.Body).Decode(&answer)
	if err != nil || answer.Error != "" {
		t.Errorf("%v: %s %v", params, answer.Error, err)
	}
}

// hasData runs a query, and reports whether there is something to draw.
func (v grafanaView) hasData(t testing.TB, panel grafanaPanel, target grafanaTarget) bool {
	if target.RawSQL != "" {
		return v.hasRows(t, v.expand(t, target.RawSQL, v.step(panel)), target.Format == "time_series")
	}
	const step = 15 * time.Second
	before := func(seconds float64) []string { return []string{fmt.Sprintf("%.3f", v.scraped-seconds)} }
	path, params := "query", url.Values{"query": {v.expand(t, target.Expr, step)}, "time": before(0)}
	if !target.Instant {
		path, params["step"], params["start"], params["end"] = "query_range", []string{step.String()}, before(300), before(0)
	}
	var data struct {
		Result []struct {
			Value  *model.SamplePair
			Values []model.SamplePair
		}
	}
	v.ask(t, path, params, &data)
	for _, series := range data.Result {
		if series.Value != nil {
			series.Values = append(series.Values, *series.Value)
		}
		if slices.ContainsFunc(series.Values, func(p model.SamplePair) bool { return p.Value.String() != "NaN" }) {
			return true
		}
	}
	return false
}

// hasRows wants of a graph that its rows be in order of time, and that one has a value in every column.
func (v grafanaView) hasRows(t testing.TB, sql string, graph bool) bool {
	rows, _ := v.database.Query(t.Context(), sql, pgx.QueryExecModeSimpleProtocol) // the rows hold the error
	table, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err != nil {
		t.Errorf("%v in\n%s", err, sql)
	}
	if graph && !slices.IsSortedFunc(table, func(a, b []any) int { return a[0].(time.Time).Compare(b[0].(time.Time)) }) {
		t.Errorf("rows are out of order in\n%s", sql)
	}
	return slices.ContainsFunc(table, func(row []any) bool { return !graph || !slices.Contains(row, nil) })
}
