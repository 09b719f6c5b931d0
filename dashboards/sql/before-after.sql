-- The fabric before and after a change.
-- It reads samples, so the change must lie within their retention. Rates are for the mean port or NIC.
WITH param AS (SELECT
  CAST(NULL AS bigint) AS at_ms, -- When the change was made; by default the latest in config_changes.
  CAST(30 AS bigint) AS minutes, -- How long to look on each side.
  CAST('' AS text) AS device -- Only this device's cables, at both ends; empty for all.
), change AS (
  SELECT COALESCE(p.at_ms, (SELECT MAX(c.time_ms) FROM config_changes c WHERE p.device IN ('', c.device))) AS ms,
    p.minutes * 60000 AS span
  FROM param p
), scope AS (
  SELECT DISTINCT o.device, o.port FROM ports o, param p WHERE p.device IN ('', o.device, o.peer_device)
), link AS (
  SELECT time_ms > (SELECT ms FROM change) AS later, SUM(seconds) AS seconds, SUM(tx_bytes * 8e-9) AS gbit,
    SUM(fcs_errors) AS fcs_errors, SUM(link_downs) AS link_downs
  FROM port_samples JOIN scope USING (device, port)
  WHERE time_ms > (SELECT ms - span FROM change) AND time_ms <= (SELECT ms + span FROM change) GROUP BY 1
), queue AS (
  SELECT time_ms > (SELECT ms FROM change) AS later, SUM(pause_rx_seconds) AS paused,
    SUM(ecn_marked * 1.0) / NULLIF(SUM(CASE WHEN ecn_marked IS NOT NULL THEN tx_packets END), 0) AS marked,
    SUM(COALESCE(rx_drops + tx_drops, rx_drops, tx_drops)) AS drops
  FROM queue_samples JOIN scope USING (device, port)
  WHERE time_ms > (SELECT ms - span FROM change) AND time_ms <= (SELECT ms + span FROM change) GROUP BY 1
), nic AS (
  SELECT time_ms > (SELECT ms FROM change) AS later, SUM(cnp_handled) / SUM(seconds) AS cnps, SUM(retransmits) AS retransmits
  FROM rdma_samples JOIN scope USING (device, port)
  WHERE time_ms > (SELECT ms - span FROM change) AND time_ms <= (SELECT ms + span FROM change) GROUP BY 1
)
SELECT CASE WHEN l.later THEN 'after' ELSE 'before' END AS period, l.seconds AS port_seconds,
  ROUND(CAST(l.gbit / l.seconds AS numeric), 1) AS gbps_per_port,
  ROUND(CAST(100 * q.paused / l.seconds AS numeric), 2) AS paused_percent,
  ROUND(CAST(100 * q.marked AS numeric), 2) AS marked_percent,
  ROUND(CAST(n.cnps AS numeric), 0) AS cnps_per_nic_second, n.retransmits, q.drops, l.fcs_errors, l.link_downs
FROM link l LEFT JOIN queue q ON q.later = l.later LEFT JOIN nic n ON n.later = l.later
ORDER BY l.later;
