package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

func collector() board {
	const s, each = wholeFabric, "{{instance}}"
	return board{
		name: "collector", title: "Collector", description: "Is railscope itself keeping up?",
		live: []panel{
			{form: figure, title: "Collectors", series: one("", "count("+s.of("build_info")+")")},
			{form: figure, title: "Targets up", series: one("", "sum("+s.max("device, source", "target_up")+")")},
			{form: count, title: "Targets down", series: one("", "sum(1 - "+s.max("device, source", "target_up")+")")},
			{form: count, title: "Cannot write", series: one("", "sum(1 - "+s.of("database_up")+")")},
			{form: count, title: "Failed reloads", series: one("", "sum(1 - "+s.of("config_last_reload_successful")+")")},
			{form: count, title: "Rows lost in this range", series: one("", "sum(increase("+s.of("rows_dropped_total")+"[$__range]))")},
			{title: "Targets up, by collector", unit: units.Short, series: one(each, s.sum("instance", "target_up"))},
			{title: "Values received", unit: perSecond, series: []series{
				{"{{source}}", s.rate("source", "updates_total")}, {"skipped, {{source}}", s.rate("source", "values_skipped_total")},
			}},
			{title: "Rows", unit: perSecond, series: []series{
				{"received", s.rate("", "rows_received_total")}, {"stored", s.rate("", "rows_stored_total")},
				{"lost: {{reason}}", s.rate("reason", "rows_dropped_total")},
			}},
			{title: "Spool used", unit: units.PercentUnit, series: one(each, s.of("spool_bytes")+" / "+s.of("spool_limit_bytes"))},
			{title: "CPU cores", unit: units.Short, series: one(each, `rate(process_cpu_seconds_total{job="$fabric"}[$__rate_interval])`)},
			{title: "Memory", unit: units.BytesIEC, series: one(each, `process_resident_memory_bytes{job="$fabric"}`)},
			{form: list, title: "Targets with the oldest data", unit: units.Seconds,
				series: one("", "sort_desc(topk(20, "+s.max("device, source, instance", "target_data_age_seconds")+"))")},
			{form: list, title: "Clocks that are furthest off", unit: units.Seconds,
				series: one("", "sort_desc(topk(20, max by (device) (abs("+s.of("target_clock_skew_seconds")+"))))")},
		},
	}
}
