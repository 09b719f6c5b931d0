package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

func job() board {
	const s scope = `job_id="$job"`
	const chosen = "job_id = ${job:sqlstring}"
	page := link{"Job in railscope", "${web:raw}/#/job/${job:percentencode}"}
	byRail := func(title, unit, column, value string) panel {
		from := fineOrHourly("job_minutes", "job_hourly", "rail, plane, measured_seconds, "+column, chosen+" AND measured_seconds > 0", inRangeMS, hoursInRange)
		return panel{title: title, unit: unit, step: "1m", links: []link{page}, sql: overTime(railName, value+" AS value", from)}
	}
	return board{
		name: "job", title: "Job", description: "A step moves a fixed number of bytes, so a job's traffic is its speed.",
		variables: []variable{choice("job", "Job", wholeFabric.of("job_info"), "job_id")},
		live: append(s.rollupGraphs("job", "job_id", "{{job_id}}", page),
			panel{title: "Ports in trouble", unit: units.Short, series: []series{
				{"unhealthy", s.sum("", "job_unhealthy_ports")}, {"in a storm", s.sum("", "job_pfc_storm_ports")}, {"down", s.sum("", "job_down_ports")},
			}},
			s.pausingPorts()),
		history: []panel{
			byRail("Traffic of the mean NIC", units.BitsPerSecondSI, "tx_bytes", "8 * sum(tx_bytes) / sum(measured_seconds)"),
			{title: "Step time", unit: units.Seconds, step: "10s", help: "Only where the job sends its step times.",
				// Each point reads its own steps from the index, which takes a run_id. Grouping millions of steps takes seconds.
				sql: `SELECT to_timestamp(least(ends, ${__to}) / 1000.0) AS time, sum(total) / sum(steps) AS mean, max(longest) AS longest
FROM jobs j, generate_series(${__from} / $__interval_ms * $__interval_ms, ${__to} + $__interval_ms - 1, $__interval_ms) ends,
LATERAL (SELECT count(*) AS steps, sum(seconds) AS total, max(seconds) AS longest FROM step_times
  WHERE run_id = j.run_id AND time_ms > greatest(ends - $__interval_ms, ${__from} - 1) AND time_ms <= least(ends, ${__to})) s
WHERE ` + chosen + ` AND steps > 0
GROUP BY 1 ORDER BY 1`},
			byRail("Time that hosts were paused", units.PercentUnit, "pause_rx_seconds", "sum(pause_rx_seconds) / sum(measured_seconds)"),
			byRail("Retransmits", units.Short, "retransmits", "sum(retransmits)"),
			incidentList("id IN (SELECT incident_id FROM incident_jobs WHERE " + chosen + ")"),
			{form: list, wide: true, title: "Runs of the same name", links: []link{toJob(ofRow)},
				columns: []column{{"traffic_per_nic", units.BitsPerSecondSI}, {"paused", units.PercentUnit}},
				sql: `SELECT j.job_id, j.start_time, j.end_time, j.nodes, h.*
FROM (SELECT * FROM jobs WHERE name IN (SELECT name FROM jobs WHERE ` + chosen + `) ORDER BY start_ms DESC LIMIT 50) j,
LATERAL (SELECT 8 * sum(tx_bytes) / sum(measured_seconds) AS traffic_per_nic,
    sum(pause_rx_seconds) / sum(measured_seconds) AS paused, sum(retransmits) AS retransmits
  FROM job_hourly WHERE run_id = j.run_id AND measured_seconds > 0) h
ORDER BY j.start_ms DESC`},
		},
	}
}
