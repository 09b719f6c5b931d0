package main

import (
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const railLegend = "rail {{rail}} plane {{plane}}"

func overview() board {
	s := wholeFabric
	// Zero only while a collector answers: silence must not read as calm.
	orZero := " or 0 * group(" + s.of("build_info") + ")"
	return board{
		name: "overview", title: "Fabric overview", description: "Is anything wrong, and where?",
		live: slices.Concat([]panel{
			{form: count, title: "Open incidents", series: one("", "count("+s.max("id", "incident_active")+")"+orZero)},
			{form: count, title: "Ports in a storm", series: one("", s.sum("", "rail_pfc_storm_ports"))},
			{form: count, title: "Ports down", series: one("", s.sum("", "rail_down_ports"))},
			{form: count, title: "Targets down", series: one("", "sum(1 - "+s.max("device, source", "target_up")+")")},
			{form: figure, title: "Running jobs", series: one("", "count("+s.max("run_id", "job_info")+")"+orZero)},
			{form: figure, title: "Load of host links", unit: units.PercentUnit,
				series: one("", s.sum("", "rail_throughput_bytes_per_second", sent)+" / "+s.sum("", "rail_capacity_bytes_per_second"))},
			{form: list, wide: true, title: "Open incidents, by root cause", links: []link{toIncident, toPort(ofRow)},
				series: one("", s.max("id, kind, device, port, peer_device, peer_port, rail, plane, jobs, owner, impact, planned", "incident_active"))},
		}, s.rollupGraphs("rail", "rail, plane", railLegend, toRail), []panel{
			{title: "Traffic of the busiest jobs", unit: units.BitsPerSecondSI, links: []link{toJob(ofSeries)},
				series: one("{{job_id}}", "topk(10, 8 * "+s.sum("job_id", "job_throughput_bytes_per_second", sent)+")")},
			s.pausingPorts(),
		}),
		history: []panel{
			incidentList(overlaps),
			{form: list, wide: true, title: "Runs, those with incidents first", links: []link{toJob(ofRow)},
				sql: `SELECT job_id, name, user_name, start_time, end_time, nodes,
  (SELECT count(*) FROM incident_jobs i WHERE i.run_id = j.run_id) AS incidents
FROM jobs j WHERE ` + overlaps + " ORDER BY incidents DESC, start_ms DESC LIMIT 200"},
		},
	}
}

func (s scope) pausingPorts() panel {
	return panel{form: list, title: "Ports that pause their peers most", unit: units.PercentUnit, links: []link{toPort(ofRow)},
		help:   "Most of these only pass pauses on. An incident names the root.",
		series: one("", "sort_desc(topk(20, "+s.max("device, port, role, rail, job_id", "pfc_pause_ratio", sent)+"))")}
}

func rails() board {
	const s scope = `rail=~"$rail"`
	const chosen = "rail::text = ANY (ARRAY[${rail:sqlstring}]::text[])" // unlike IN, valid with no rails
	all := dashboard.StringOrArrayOfString{String: new("$__all")}
	ofJobs := func(title, unit, value string) panel {
		return panel{title: title, unit: unit, step: "1h", help: "By the hour, over the host links that jobs held.",
			sql: overTime(railName, value+" AS value", "job_hourly WHERE "+hoursInRange+" AND measured_seconds > 0 AND "+chosen)}
	}
	return board{
		name: "rails", title: "Rails and planes", description: "Rails carry equal shares of a job, so one that differs is suspect.",
		variables: []variable{choice("rail", "Rail", wholeFabric.of("rail_ports"), "rail").Multi(true).IncludeAll(true).
			Current(dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: all})},
		live: append(s.rollupGraphs("rail", "rail, plane", railLegend),
			panel{title: "Traffic by plane", unit: units.BitsPerSecondSI,
				series: one("plane {{plane}}", "8 * "+s.sum("plane", "rail_throughput_bytes_per_second", sent))},
			panel{title: "Capacity of the host links that are up", unit: units.BitsPerSecondSI,
				series: one(railLegend, "8 * "+s.sum("rail, plane", "rail_capacity_bytes_per_second"))},
			panel{title: "Lossless drops and bad frames", unit: perSecond, series: []series{
				{"drops, " + railLegend, s.sum("rail, plane", "rail_lossless_drops_per_second")},
				{"FCS errors, " + railLegend, s.sum("rail, plane", "rail_fcs_errors_per_second")},
			}},
			s.pausingPorts()),
		history: []panel{
			ofJobs("Traffic of the mean NIC", units.BitsPerSecondSI, "8 * sum(tx_bytes) / sum(measured_seconds)"),
			ofJobs("Time that hosts were paused", units.PercentUnit, "sum(pause_rx_seconds) / sum(measured_seconds)"),
			ofJobs("CNPs handled by the mean NIC", perSecond, "sum(cnp_handled) / sum(measured_seconds)"),
			ofJobs("Retransmits", units.Short, "sum(retransmits)"),
			incidentList(overlaps + " AND " + chosen),
		},
	}
}
