-- +goose Up
ALTER TABLE benchmark_records ADD COLUMN wrong boolean NOT NULL DEFAULT false;

CREATE OR REPLACE VIEW benchmarks AS SELECT
  to_timestamp(b.time_ms / 1000.0) AS time, b.time_ms, nullif(j.job_id, '') AS job_id,
  nullif(b.run_id, '') AS run_id, b.benchmark_id, b.collective, b.ranks, b.hosts, b.size_bytes, b.seconds,
  b.alg_bytes_per_second, b.bus_bytes_per_second, b.wrong
FROM benchmark_records b LEFT JOIN runs j ON j.run_id = b.run_id;
