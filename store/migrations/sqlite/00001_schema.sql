-- +goose Up
-- Times are Unix milliseconds. An interval is (start_ms, end_ms]; it starts at 0 when it has
-- no beginning, and ends at 9000000000000000 while it lasts. An unknown number in a key is -1.

-- How far each spool segment has been stored, so that a batch is recognised a second time.
CREATE TABLE receipts (segment text PRIMARY KEY, next_record integer NOT NULL, written_ms integer NOT NULL);

-- Every hour that has rows. Its generation rises when its samples expire, so that a row that
-- comes after that adds to the rollup instead of replacing it.
CREATE TABLE hours (
  end_ms integer PRIMARY KEY, written_ms integer NOT NULL, generation integer NOT NULL DEFAULT 0,
  has_samples boolean NOT NULL, stale boolean NOT NULL
);

CREATE TABLE port_names (id integer PRIMARY KEY, device text NOT NULL, port text NOT NULL, UNIQUE (device, port));

CREATE TABLE series (
  id integer PRIMARY KEY, port_id integer NOT NULL, scope integer NOT NULL,
  number integer NOT NULL, function text NOT NULL, UNIQUE (port_id, scope, number, function)
);

-- seen_ms is when the state was first reported: the first interval of a port starts at 0.
CREATE TABLE port_history (
  port_id integer NOT NULL, start_ms integer NOT NULL, end_ms integer NOT NULL, seen_ms integer NOT NULL,
  role text NOT NULL, rail integer NOT NULL, plane integer NOT NULL, peer_id integer NOT NULL,
  observed boolean NOT NULL, planned_id integer NOT NULL, gpu integer NOT NULL, roce_queue integer NOT NULL,
  cnp_queue integer NOT NULL, measured boolean NOT NULL, is_virtual boolean NOT NULL,
  PRIMARY KEY (port_id, end_ms)
) WITHOUT ROWID;

-- replaces is the value before, where a setting changed.
CREATE TABLE fact_history (
  port_id integer NOT NULL, name text NOT NULL, item text NOT NULL, start_ms integer NOT NULL,
  end_ms integer NOT NULL, value text NOT NULL, replaces text, PRIMARY KEY (port_id, name, item, start_ms)
) WITHOUT ROWID;
CREATE INDEX fact_changes ON fact_history (start_ms) WHERE replaces IS NOT NULL;

-- A run that is not listed is known only from samples that came before it.
CREATE TABLE runs (
  id integer PRIMARY KEY, run_id text NOT NULL UNIQUE, listed boolean NOT NULL DEFAULT false,
  job_id text NOT NULL DEFAULT '', name text NOT NULL DEFAULT '', user_name text NOT NULL DEFAULT '',
  scheduler text NOT NULL DEFAULT '', cluster text NOT NULL DEFAULT '', state text NOT NULL DEFAULT '',
  start_ms integer NOT NULL DEFAULT 0, end_ms integer NOT NULL DEFAULT 9000000000000000,
  gpus integer NOT NULL DEFAULT 0, nodes integer NOT NULL DEFAULT 0, written_ms integer NOT NULL
);
CREATE INDEX runs_by_job ON runs (job_id);
CREATE INDEX runs_by_name ON runs (name);
CREATE INDEX runs_by_end ON runs (end_ms);

CREATE TABLE run_allocations (run integer PRIMARY KEY, document text NOT NULL);

-- The allocations that name a host port, cut to the run's interval.
CREATE TABLE claims (
  run integer NOT NULL, port_id integer NOT NULL, function text NOT NULL, start_ms integer NOT NULL,
  end_ms integer NOT NULL, rank integer NOT NULL, pod text NOT NULL
);
CREATE INDEX claims_by_run ON claims (run);
CREATE INDEX claims_by_port ON claims (port_id, end_ms);
CREATE INDEX port_history_by_peer ON port_history (peer_id);

-- The times at which exactly one run held a port or RDMA function. They follow from claims and
-- port_history, and never overlap, so joining them to rows repeats none.
CREATE TABLE owners (
  port_id integer NOT NULL, function text NOT NULL, start_ms integer NOT NULL, end_ms integer NOT NULL,
  run integer NOT NULL, host_port_id integer NOT NULL, PRIMARY KEY (port_id, function, end_ms)
) WITHOUT ROWID;
CREATE INDEX owners_by_run ON owners (run);

-- Job samples at step 0, and their totals by minute and by hour. time_ms ends the step, and
-- (start_ms, end_ms] is the part of it that has samples.
CREATE TABLE job_rows (
  run integer NOT NULL, step_ms integer NOT NULL, time_ms integer NOT NULL, rail integer NOT NULL,
  plane integer NOT NULL, estimated boolean NOT NULL, start_ms integer NOT NULL, end_ms integer NOT NULL,
  port_seconds real, measured_seconds real, rx_bytes real, tx_bytes real, pause_rx_seconds real,
  pause_tx_seconds real, ecn_received real, cnp_sent real, cnp_handled real, retransmits real,
  ack_timeouts real, sequence_errors real, drops real,
  PRIMARY KEY (run, step_ms, time_ms, rail, plane, estimated)
) WITHOUT ROWID;
CREATE INDEX job_rows_by_time ON job_rows (step_ms, time_ms);

-- Hours of runs whose job samples are to be completed from stored rows.
CREATE TABLE backfills (
  due_ms integer NOT NULL, run integer NOT NULL, hour_ms integer NOT NULL, PRIMARY KEY (due_ms, run, hour_ms)
) WITHOUT ROWID;

CREATE TABLE incident_records (
  id text PRIMARY KEY, kind text NOT NULL, device text NOT NULL, port text NOT NULL, peer_device text NOT NULL,
  peer_port text NOT NULL, rail integer NOT NULL, plane integer NOT NULL, queue integer NOT NULL,
  start_ms integer NOT NULL, end_ms integer NOT NULL, in_host boolean NOT NULL, planned boolean NOT NULL,
  confidence real NOT NULL, summary text NOT NULL, next_check text NOT NULL, victim_count integer NOT NULL,
  victims text NOT NULL, jobs text NOT NULL, aggressor_run_id text NOT NULL, recovery_seconds real NOT NULL,
  document text NOT NULL, written_ms integer NOT NULL
);
CREATE INDEX incident_records_by_end ON incident_records (end_ms);

CREATE TABLE incident_runs (
  incident_id text NOT NULL, run_id text NOT NULL, job_id text NOT NULL, PRIMARY KEY (incident_id, run_id)
) WITHOUT ROWID;
CREATE INDEX incident_runs_by_run ON incident_runs (run_id);

-- traces is JSON, compressed with S2.
CREATE TABLE incident_windows (incident_id text PRIMARY KEY, traces blob NOT NULL);

CREATE TABLE note_records (
  kind text NOT NULL, id text NOT NULL, start_ms integer NOT NULL, end_ms integer NOT NULL, author text NOT NULL,
  subject text NOT NULL, text text NOT NULL, detail text NOT NULL, written_ms integer NOT NULL, PRIMARY KEY (kind, id)
);

CREATE TABLE step_records (
  run_id text NOT NULL, step integer NOT NULL, time_ms integer NOT NULL, seconds real NOT NULL,
  written_ms integer NOT NULL, PRIMARY KEY (run_id, step)
) WITHOUT ROWID;
CREATE INDEX step_records_by_time ON step_records (run_id, time_ms);

CREATE TABLE benchmark_records (
  benchmark_id text NOT NULL, collective text NOT NULL, size_bytes integer NOT NULL, run_id text NOT NULL,
  time_ms integer NOT NULL, ranks integer NOT NULL, hosts integer NOT NULL, seconds real NOT NULL,
  alg_bytes_per_second real NOT NULL, bus_bytes_per_second real NOT NULL, written_ms integer NOT NULL,
  PRIMARY KEY (benchmark_id, collective, size_bytes)
);

-- Sample tables are ordered by time, so that writing appends. serial tells apart rows that end together.
CREATE TABLE port_rows (
  time_ms integer NOT NULL, series_id integer NOT NULL, serial integer NOT NULL, span_ms integer NOT NULL,
  rx_bytes integer, tx_bytes integer, rx_packets integer, tx_packets integer, rx_discards integer,
  tx_discards integer, rx_errors integer, tx_errors integer, fcs_errors integer, link_downs integer,
  fec_corrected_bits integer, fec_uncorrectable_blocks integer, up integer, speed_bps integer,
  rx_peak_bps integer, tx_peak_bps integer, phy_rx_bits integer, fec_corrected_blocks integer,
  fec_tail_blocks integer, pre_fec_ber real, link_pause_rx_frames integer, link_pause_tx_frames integer,
  pause_storm_events integer, pcie_stalls integer, oversize_packets integer, reroutes integer,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, serial)
) WITHOUT ROWID;
CREATE TABLE port_rollups (
  time_ms integer NOT NULL, series_id integer NOT NULL, generation integer NOT NULL,
  start_ms integer NOT NULL, end_ms integer NOT NULL, span_ms integer NOT NULL, measured_ms integer NOT NULL,
  rx_bytes real, tx_bytes real, rx_packets real, tx_packets real, rx_discards real, tx_discards real,
  rx_errors real, tx_errors real, fcs_errors real, link_downs real, fec_corrected_bits real,
  fec_uncorrectable_blocks real, up integer, speed_bps integer, rx_peak_bps integer, tx_peak_bps integer,
  phy_rx_bits real, fec_corrected_blocks real, fec_tail_blocks real, pre_fec_ber real,
  link_pause_rx_frames real, link_pause_tx_frames real, pause_storm_events real, pcie_stalls real,
  oversize_packets real, reroutes real,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, generation)
) WITHOUT ROWID;

CREATE TABLE queue_rows (
  time_ms integer NOT NULL, series_id integer NOT NULL, serial integer NOT NULL, span_ms integer NOT NULL,
  rx_bytes integer, tx_bytes integer, tx_packets integer, rx_drops integer, tx_drops integer,
  ecn_marked integer, pause_rx_frames integer, pause_tx_frames integer, pause_rx_seconds real,
  pause_tx_seconds real, watchdog_events integer, buffer_peak_bytes integer, rx_packets integer,
  headroom_peak_bytes integer,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, serial)
) WITHOUT ROWID;
CREATE TABLE queue_rollups (
  time_ms integer NOT NULL, series_id integer NOT NULL, generation integer NOT NULL,
  start_ms integer NOT NULL, end_ms integer NOT NULL, span_ms integer NOT NULL, measured_ms integer NOT NULL,
  rx_bytes real, tx_bytes real, tx_packets real, rx_drops real, tx_drops real, ecn_marked real,
  pause_rx_frames real, pause_tx_frames real, pause_rx_seconds real, pause_tx_seconds real,
  watchdog_events real, buffer_peak_bytes integer, rx_packets real, headroom_peak_bytes integer,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, generation)
) WITHOUT ROWID;

CREATE TABLE rdma_rows (
  time_ms integer NOT NULL, series_id integer NOT NULL, serial integer NOT NULL, span_ms integer NOT NULL,
  rx_bytes integer, tx_bytes integer, cnp_sent integer, cnp_handled integer, ecn_received integer,
  retransmits integer, ack_timeouts integer, out_of_sequence integer, sequence_errors integer,
  out_of_buffer integer, rx_packets integer, tx_packets integer, cnp_ignored integer,
  duplicate_requests integer, retries_exceeded integer, rnr_naks integer,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, serial)
) WITHOUT ROWID;
CREATE TABLE rdma_rollups (
  time_ms integer NOT NULL, series_id integer NOT NULL, generation integer NOT NULL,
  start_ms integer NOT NULL, end_ms integer NOT NULL, span_ms integer NOT NULL, measured_ms integer NOT NULL,
  rx_bytes real, tx_bytes real, cnp_sent real, cnp_handled real, ecn_received real, retransmits real,
  ack_timeouts real, out_of_sequence real, sequence_errors real, out_of_buffer real, rx_packets real,
  tx_packets real, cnp_ignored real, duplicate_requests real, retries_exceeded real, rnr_naks real,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, generation)
) WITHOUT ROWID;

CREATE TABLE optic_rows (
  time_ms integer NOT NULL, series_id integer NOT NULL, serial integer NOT NULL, span_ms integer NOT NULL,
  rx_power_dbm real, tx_power_dbm real, bias_ma real, temperature_celsius real, voltage_volts real,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, serial)
) WITHOUT ROWID;
CREATE TABLE optic_rollups (
  time_ms integer NOT NULL, series_id integer NOT NULL, generation integer NOT NULL,
  start_ms integer NOT NULL, end_ms integer NOT NULL, span_ms integer NOT NULL, measured_ms integer NOT NULL,
  rx_power_dbm real, tx_power_dbm real, bias_ma real, temperature_celsius real, voltage_volts real,
  estimated boolean NOT NULL, PRIMARY KEY (time_ms, series_id, generation)
) WITHOUT ROWID;

-- Each interval is found by its whole key, so a row costs the same however many runs its port has had.
CREATE VIEW port_samples AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  r.rx_bytes, r.tx_bytes, r.rx_packets, r.tx_packets, r.rx_discards, r.tx_discards, r.rx_errors, r.tx_errors,
  r.fcs_errors, r.link_downs, r.fec_corrected_bits, r.fec_uncorrectable_blocks, r.up, r.speed_bps,
  r.rx_peak_bps, r.tx_peak_bps, r.phy_rx_bits, r.fec_corrected_blocks, r.fec_tail_blocks, r.pre_fec_ber,
  r.link_pause_rx_frames, r.link_pause_tx_frames, r.pause_storm_events, r.pcie_stalls, r.oversize_packets,
  r.reroutes
FROM port_rows r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.time_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.time_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms < r.time_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.time_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW port_hourly AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  r.rx_bytes, r.tx_bytes, r.rx_packets, r.tx_packets, r.rx_discards, r.tx_discards, r.rx_errors, r.tx_errors,
  r.fcs_errors, r.link_downs, r.fec_corrected_bits, r.fec_uncorrectable_blocks, r.up, r.speed_bps,
  r.rx_peak_bps, r.tx_peak_bps, r.phy_rx_bits, r.fec_corrected_blocks, r.fec_tail_blocks, r.pre_fec_ber,
  r.link_pause_rx_frames, r.link_pause_tx_frames, r.pause_storm_events, r.pcie_stalls, r.oversize_packets,
  r.reroutes, CAST(r.measured_ms AS real) / 1000 AS measured_seconds
FROM port_rollups r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.end_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.end_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms <= r.start_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.end_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW queue_samples AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  nullif(s.number, -1) AS queue, r.rx_bytes, r.tx_bytes, r.tx_packets, r.rx_drops, r.tx_drops, r.ecn_marked,
  r.pause_rx_frames, r.pause_tx_frames, r.pause_rx_seconds, r.pause_tx_seconds, r.watchdog_events,
  r.buffer_peak_bytes, r.rx_packets, r.headroom_peak_bytes
FROM queue_rows r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.time_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.time_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms < r.time_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.time_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW queue_hourly AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  nullif(s.number, -1) AS queue, r.rx_bytes, r.tx_bytes, r.tx_packets, r.rx_drops, r.tx_drops, r.ecn_marked,
  r.pause_rx_frames, r.pause_tx_frames, r.pause_rx_seconds, r.pause_tx_seconds, r.watchdog_events,
  r.buffer_peak_bytes, r.rx_packets, r.headroom_peak_bytes,
  CAST(r.measured_ms AS real) / 1000 AS measured_seconds
FROM queue_rollups r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.end_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.end_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms <= r.start_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.end_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW rdma_samples AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  s.function, r.rx_bytes, r.tx_bytes, r.cnp_sent, r.cnp_handled, r.ecn_received, r.retransmits,
  r.ack_timeouts, r.out_of_sequence, r.sequence_errors, r.out_of_buffer, r.rx_packets, r.tx_packets,
  r.cnp_ignored, r.duplicate_requests, r.retries_exceeded, r.rnr_naks
FROM rdma_rows r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.time_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.time_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms < r.time_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.time_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW rdma_hourly AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  s.function, r.rx_bytes, r.tx_bytes, r.cnp_sent, r.cnp_handled, r.ecn_received, r.retransmits,
  r.ack_timeouts, r.out_of_sequence, r.sequence_errors, r.out_of_buffer, r.rx_packets, r.tx_packets,
  r.cnp_ignored, r.duplicate_requests, r.retries_exceeded, r.rnr_naks,
  CAST(r.measured_ms AS real) / 1000 AS measured_seconds
FROM rdma_rollups r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.end_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.end_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms <= r.start_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.end_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW optic_samples AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  nullif(s.number, -1) AS lane, r.rx_power_dbm, r.tx_power_dbm, r.bias_ma, r.temperature_celsius,
  r.voltage_volts
FROM optic_rows r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.time_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.time_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms < r.time_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.time_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW optic_hourly AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms, CAST(r.span_ms AS real) / 1000 AS seconds,
  r.estimated, n.device, n.port, coalesce(p.role, 'unknown') AS role, nullif(p.rail, -1) AS rail,
  nullif(p.plane, -1) AS plane, j.job_id, j.run_id,
  nullif(s.number, -1) AS lane, r.rx_power_dbm, r.tx_power_dbm, r.bias_ma, r.temperature_celsius,
  r.voltage_volts, CAST(r.measured_ms AS real) / 1000 AS measured_seconds
FROM optic_rollups r
CROSS JOIN series s ON s.id = r.series_id
JOIN port_names n ON n.id = s.port_id
LEFT JOIN port_history p ON p.port_id = s.port_id AND p.start_ms < r.end_ms
  AND p.end_ms = (SELECT min(x.end_ms) FROM port_history x WHERE x.port_id = s.port_id AND x.end_ms >= r.end_ms)
LEFT JOIN owners o ON o.port_id = s.port_id AND o.function = s.function AND o.start_ms <= r.start_ms
  AND o.end_ms = (SELECT min(x.end_ms) FROM owners x WHERE x.port_id = s.port_id AND x.function = s.function AND x.end_ms >= r.end_ms)
LEFT JOIN runs j ON j.id = o.run;

CREATE VIEW ports AS SELECT
  n.device, n.port, p.role, nullif(p.rail, -1) AS rail, nullif(p.plane, -1) AS plane,
  peer.device AS peer_device, peer.port AS peer_port, p.observed,
  planned.device AS planned_device, planned.port AS planned_port, nullif(p.gpu, -1) AS gpu,
  nullif(p.roce_queue, -1) AS roce_queue, nullif(p.cnp_queue, -1) AS cnp_queue, p.measured,
  strftime('%Y-%m-%d %H:%M:%f', nullif(p.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(p.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(p.start_ms, 0) AS start_ms, nullif(p.end_ms, 9000000000000000) AS end_ms
FROM port_history p
JOIN port_names n ON n.id = p.port_id
LEFT JOIN port_names peer ON peer.id = p.peer_id
LEFT JOIN port_names planned ON planned.id = p.planned_id
WHERE NOT p.is_virtual;

CREATE VIEW facts AS SELECT
  n.device, nullif(n.port, '') AS port, f.name, nullif(f.item, '') AS item, f.value,
  strftime('%Y-%m-%d %H:%M:%f', nullif(f.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(f.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(f.start_ms, 0) AS start_ms, nullif(f.end_ms, 9000000000000000) AS end_ms
FROM fact_history f JOIN port_names n ON n.id = f.port_id;

CREATE VIEW config_changes AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', f.start_ms / 1000.0, 'unixepoch') AS time, f.start_ms AS time_ms,
  n.device, nullif(n.port, '') AS port, f.name AS setting, nullif(f.item, '') AS item,
  f.replaces AS "before", f.value AS "after"
FROM fact_history f JOIN port_names n ON n.id = f.port_id
WHERE f.replaces IS NOT NULL;

CREATE VIEW jobs AS SELECT
  j.run_id, j.job_id, j.name, j.user_name, j.scheduler, j.cluster, j.state,
  strftime('%Y-%m-%d %H:%M:%f', nullif(j.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(j.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(j.start_ms, 0) AS start_ms, nullif(j.end_ms, 9000000000000000) AS end_ms,
  j.nodes, nullif(j.gpus, 0) AS gpus
FROM runs j WHERE j.listed;

CREATE VIEW job_ports AS SELECT
  j.run_id, j.job_id, n.device, n.port, coalesce(h.role, 'unknown') AS role, nullif(h.rail, -1) AS rail,
  nullif(h.plane, -1) AS plane, nullif(h.function, '') AS function, host.device AS node,
  nullif(h.rank, -1) AS rank, nullif(h.pod, '') AS pod,
  strftime('%Y-%m-%d %H:%M:%f', nullif(h.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(h.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(h.start_ms, 0) AS start_ms, nullif(h.end_ms, 9000000000000000) AS end_ms
FROM (
  SELECT c.run, c.port_id, c.port_id AS host_port_id, c.function, c.rank, c.pod, 'host' AS role, p.rail, p.plane,
    max(c.start_ms, coalesce(p.start_ms, 0)) AS start_ms, min(c.end_ms, coalesce(p.end_ms, c.end_ms)) AS end_ms
  FROM claims c
  LEFT JOIN port_history p ON p.port_id = c.port_id AND p.start_ms < c.end_ms AND p.end_ms > c.start_ms
  UNION ALL
  SELECT c.run, p.peer_id, c.port_id, c.function, c.rank, c.pod,
    (SELECT f.role FROM port_history f WHERE f.port_id = p.peer_id AND f.start_ms < min(c.end_ms, p.end_ms)
      ORDER BY f.end_ms DESC LIMIT 1),
    p.rail, p.plane, max(c.start_ms, p.start_ms), min(c.end_ms, p.end_ms)
  FROM claims c
  JOIN port_history p ON p.port_id = c.port_id AND p.start_ms < c.end_ms AND p.end_ms > c.start_ms
) h
JOIN runs j ON j.id = h.run
JOIN port_names n ON n.id = h.port_id
JOIN port_names host ON host.id = h.host_port_id;

CREATE VIEW job_samples AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms,
  CAST(r.end_ms - r.start_ms AS real) / 1000 AS seconds, r.estimated, nullif(j.job_id, '') AS job_id, j.run_id,
  nullif(r.rail, -1) AS rail, nullif(r.plane, -1) AS plane, r.port_seconds * 1000 / (r.end_ms - r.start_ms) AS ports,
  r.measured_seconds, r.rx_bytes, r.tx_bytes, r.pause_rx_seconds, r.pause_tx_seconds, r.ecn_received,
  r.cnp_sent, r.cnp_handled, r.retransmits, r.ack_timeouts, r.sequence_errors, r.drops
FROM job_rows r JOIN runs j ON j.id = r.run WHERE r.step_ms = 0;

CREATE VIEW job_minutes AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms,
  CAST(r.end_ms - r.start_ms AS real) / 1000 AS seconds, r.estimated, nullif(j.job_id, '') AS job_id, j.run_id,
  nullif(r.rail, -1) AS rail, nullif(r.plane, -1) AS plane, r.port_seconds * 1000 / (r.end_ms - r.start_ms) AS ports,
  r.measured_seconds, r.rx_bytes, r.tx_bytes, r.pause_rx_seconds, r.pause_tx_seconds, r.ecn_received,
  r.cnp_sent, r.cnp_handled, r.retransmits, r.ack_timeouts, r.sequence_errors, r.drops
FROM job_rows r JOIN runs j ON j.id = r.run WHERE r.step_ms = 60000;

CREATE VIEW job_hourly AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time, r.time_ms,
  CAST(r.end_ms - r.start_ms AS real) / 1000 AS seconds, r.estimated, nullif(j.job_id, '') AS job_id, j.run_id,
  nullif(r.rail, -1) AS rail, nullif(r.plane, -1) AS plane, r.port_seconds * 1000 / (r.end_ms - r.start_ms) AS ports,
  r.measured_seconds, r.rx_bytes, r.tx_bytes, r.pause_rx_seconds, r.pause_tx_seconds, r.ecn_received,
  r.cnp_sent, r.cnp_handled, r.retransmits, r.ack_timeouts, r.sequence_errors, r.drops
FROM job_rows r JOIN runs j ON j.id = r.run WHERE r.step_ms = 3600000;

CREATE VIEW job_summary AS SELECT
  j.run_id, j.job_id, j.name, j.user_name, j.state,
  strftime('%Y-%m-%d %H:%M:%f', nullif(j.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(j.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(j.start_ms, 0) AS start_ms, nullif(j.end_ms, 9000000000000000) AS end_ms,
  j.nodes, nullif(j.gpus, 0) AS gpus,
  CAST(coalesce(nullif(j.end_ms, 9000000000000000), max(r.end_ms)) - nullif(j.start_ms, 0) AS real) / 1000 AS seconds,
  sum(r.port_seconds) AS port_seconds, sum(r.measured_seconds) AS measured_seconds,
  sum(r.rx_bytes) AS rx_bytes, sum(r.tx_bytes) AS tx_bytes, sum(r.pause_rx_seconds) AS pause_rx_seconds,
  sum(r.pause_tx_seconds) AS pause_tx_seconds, sum(r.ecn_received) AS ecn_received,
  sum(r.cnp_sent) AS cnp_sent, sum(r.cnp_handled) AS cnp_handled, sum(r.retransmits) AS retransmits,
  sum(r.ack_timeouts) AS ack_timeouts, sum(r.sequence_errors) AS sequence_errors, sum(r.drops) AS drops,
  (SELECT count(*) FROM incident_runs i WHERE i.run_id = j.run_id) AS incidents
FROM runs j LEFT JOIN job_rows r ON r.run = j.id AND r.step_ms = 3600000
WHERE j.listed
GROUP BY j.id, j.run_id, j.job_id, j.name, j.user_name;

CREATE VIEW incidents AS SELECT
  i.id, i.kind, i.device, i.port, nullif(i.peer_device, '') AS peer_device, nullif(i.peer_port, '') AS peer_port,
  nullif(i.rail, -1) AS rail, nullif(i.plane, -1) AS plane, nullif(i.queue, -1) AS queue,
  strftime('%Y-%m-%d %H:%M:%f', nullif(i.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(i.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(i.start_ms, 0) AS start_ms, nullif(i.end_ms, 9000000000000000) AS end_ms,
  i.in_host, i.planned, i.confidence, i.summary, i.next_check, i.victim_count, i.victims, i.jobs,
  nullif(i.aggressor_run_id, '') AS aggressor_run_id, nullif(i.recovery_seconds, 0) AS recovery_seconds
FROM incident_records i;

CREATE VIEW incident_jobs AS SELECT incident_id, run_id, job_id FROM incident_runs;

CREATE VIEW notes AS SELECT
  n.kind, n.id,
  strftime('%Y-%m-%d %H:%M:%f', nullif(n.start_ms, 0) / 1000.0, 'unixepoch') AS start_time,
  strftime('%Y-%m-%d %H:%M:%f', nullif(n.end_ms, 9000000000000000) / 1000.0, 'unixepoch') AS end_time,
  nullif(n.start_ms, 0) AS start_ms, nullif(n.end_ms, 9000000000000000) AS end_ms,
  n.author, n.subject, n.text, nullif(n.detail, '') AS detail
FROM note_records n;

CREATE VIEW step_times AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', s.time_ms / 1000.0, 'unixepoch') AS time, s.time_ms, nullif(j.job_id, '') AS job_id, s.run_id, s.step, s.seconds
FROM step_records s LEFT JOIN runs j ON j.run_id = s.run_id;

CREATE VIEW benchmarks AS SELECT
  strftime('%Y-%m-%d %H:%M:%f', b.time_ms / 1000.0, 'unixepoch') AS time, b.time_ms, nullif(j.job_id, '') AS job_id,
  nullif(b.run_id, '') AS run_id, b.benchmark_id, b.collective, b.ranks, b.hosts, b.size_bytes, b.seconds,
  b.alg_bytes_per_second, b.bus_bytes_per_second
FROM benchmark_records b LEFT JOIN runs j ON j.run_id = b.run_id;
