-- +goose Up
-- The collectors that share this database. An epoch is one collector's unbroken membership: when
-- it ends, its leases end with it, and rows that were spooled under it are no longer stored.
CREATE TABLE shard_members (
  epoch integer PRIMARY KEY, seniority bigint GENERATED ALWAYS AS IDENTITY, url text NOT NULL,
  renewed_at timestamptz NOT NULL DEFAULT now(),
  -- Since when it has renewed without a break.
  steady_since timestamptz NOT NULL DEFAULT now()
);

-- The lease of the empty name is the leader's.
CREATE TABLE shard_leases (device text PRIMARY KEY, epoch integer NOT NULL REFERENCES shard_members ON DELETE CASCADE);
CREATE INDEX shard_leases_by_epoch ON shard_leases (epoch);

-- The raw counter values at which each series' stored rows end, spelled as in the spool.
-- Pages keep room, so that the update of each minute touches no index.
CREATE TABLE shard_saved (device text NOT NULL, series bytea NOT NULL, value bytea NOT NULL, PRIMARY KEY (device, series))
  WITH (fillfactor = 45);

CREATE VIEW shards AS SELECT
  m.url, m.epoch, m.renewed_at, coalesce(bool_or(l.device = ''), false) AS leader, count(nullif(l.device, '')) AS devices
FROM shard_members m LEFT JOIN shard_leases l ON l.epoch = m.epoch
GROUP BY m.epoch;
