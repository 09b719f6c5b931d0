package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// scope is the label matchers that a dashboard adds to those of the fabric.
type scope string

const wholeFabric scope = ""

// of selects a metric, named without its prefix.
func (s scope) of(metric string, matchers ...string) string {
	all := []string{`job="$fabric"`}
	if s != "" {
		all = append(all, string(s))
	}
	return "railscope_" + metric + "{" + strings.Join(append(all, matchers...), ", ") + "}"
}

func (s scope) sum(by, metric string, matchers ...string) string {
	return "sum by (" + by + ") (" + s.of(metric, matchers...) + ")"
}

func (s scope) max(by, metric string, matchers ...string) string {
	return "max by (" + by + ") (" + s.of(metric, matchers...) + ")"
}

// peak looks at every scrape of a step, so that a short storm shows however far out the graph is zoomed.
func (s scope) peak(by, metric string, matchers ...string) string {
	return "max by (" + by + ") (max_over_time(" + s.of(metric, matchers...) + "[$__rate_interval]))"
}

func (s scope) rate(by, metric string) string {
	return "sum by (" + by + ") (rate(" + s.of(metric) + "[$__rate_interval]))"
}

const (
	sent     = `direction="tx"`
	received = `direction="rx"`
)

// rollupGraphs draws the figures that rails and jobs have alike. kind is rail or job.
func (s scope) rollupGraphs(kind, by, legend string, links ...link) []panel {
	sum := func(metric string, matchers ...string) string { return s.sum(by, kind+"_"+metric, matchers...) }
	graphs := []panel{
		{title: "Traffic sent by hosts", unit: units.BitsPerSecondSI, series: one(legend, "8 * "+sum("throughput_bytes_per_second", sent))},
		{title: "Worst pause", unit: units.PercentUnit, help: "The highest paused share of any one sample, on any port. A storm is 80% or more.",
			series: one(legend, s.peak(by, kind+"_pfc_pause_peak_ratio"))},
		{title: "Time that hosts were paused", unit: units.PercentUnit, help: "The mean over host links. A busy, healthy fabric has up to about 2%.",
			series: one(legend, sum("pfc_paused_links", received)+" / "+sum("links"))},
		{title: "Packets marked by ECN", unit: units.PercentUnit, help: "Marks without pauses are a healthy fabric at work.",
			series: one(legend, sum("ecn_marks_per_second")+" / ("+sum("ecn_packets_per_second")+" > 0)")},
		{title: "CNPs handled by senders", unit: perSecond, series: one(legend, sum("cnp_per_second", received))},
		{title: "Signs of loss", unit: perSecond, help: "The highest of retransmits, ack timeouts and sequence errors, since one loss can raise all three.",
			series: one(legend, "max by ("+by+") ("+s.sum(by+", cause", kind+"_retransmits_per_second")+")")},
	}
	for i := range graphs {
		graphs[i].links = links
	}
	return graphs
}

// Conditions on time. The job views and config_changes are indexed by time_ms alone.
const (
	inRange   = "$__timeFilter(time)"
	inRangeMS = "time_ms BETWEEN ${__from} AND ${__to}"
	// hoursInRange includes the hour in progress, whose end is yet to come.
	hoursInRange = "time_ms > ${__from} AND time_ms < ${__to} + 3600000"
	overlaps     = "start_ms <= ${__to} AND (end_ms IS NULL OR end_ms >= ${__from})"

	// bucket is the end of the step that a row ends in, or of the range.
	bucket = "to_timestamp(least(((time_ms - 1) / $__interval_ms + 1) * $__interval_ms, ${__to}) / 1000.0) AS time"
)

// fineOrHourly reads the fine view for a range of up to a day, and the hourly one beyond.
func fineOrHourly(fine, hourly, columns, where, fineRange, hourlyRange string) string {
	const branch = "  SELECT time_ms, %s FROM %s\n  WHERE ${__to} - ${__from} %s 86400000 AND %s AND %s\n"
	return "(\n" + fmt.Sprintf(branch, columns, fine, "<=", where, fineRange) + "  UNION ALL\n" + fmt.Sprintf(branch, columns, hourly, ">", where, hourlyRange) + ") r"
}

// overTime is the query of a graph. With a metric, which is text, there is a series for each of its values.
func overTime(metric, values, from string) string {
	if metric == "" {
		return "SELECT " + bucket + ",\n  " + values + "\nFROM " + from + "\nGROUP BY 1 ORDER BY 1"
	}
	return "SELECT " + bucket + ", " + metric + " AS metric,\n  " + values + "\nFROM " + from + "\nGROUP BY 1, 2 ORDER BY 1, 2"
}

const railName = "concat_ws(' ', coalesce('rail ' || rail, 'no rail'), 'plane ' || plane)"

func incidentList(where string) panel {
	return panel{form: list, wide: true, title: "Incidents", links: []link{toIncident, toPort(ofRow)}, columns: []column{{"lasted", units.Seconds}},
		sql: `SELECT start_time, (end_ms - start_ms) / 1000 AS lasted, kind, device, port, peer_device, peer_port, rail, victim_count, jobs, summary, id
FROM incidents WHERE ` + where + " ORDER BY start_ms DESC LIMIT 200"}
}
