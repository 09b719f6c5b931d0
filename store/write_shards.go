package store

import (
	"context"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/usertext"
	"railscope/store/internal/codec"
	"railscope/store/internal/spool"
)

// shardSession, followed by an epoch, is the application name of a shard's transactions.
const shardSession = "railscope shard "

// SetEpoch names the epoch under which AppendLeased spools from now on.
func (s *Store) SetEpoch(epoch Epoch) { s.epoch.Store(int32(epoch)) }

// AppendLeased is Append for what follows from the collector's leases: it is stored only while their
// epoch stands, and its saved values go to the database too. Without an epoch it is just Append.
func (s *Store) AppendLeased(b *fabric.Batch) error { return s.append(b, Epoch(s.epoch.Load())) }

// Settle stores all that was appended before the call. It does not wait for the spool to be empty,
// which it never is while a write takes longer than a sweep.
func (s *Store) Settle(ctx context.Context) error {
	err := s.spool.Sync()
	if err != nil {
		return s.explainDisk(err)
	}
	waits := s.spool.Backlog()
	return untilIdle(func() (bool, error) {
		if !waits() {
			return false, nil
		}
		return s.storeChunk(ctx)
	})
}

// fence returns the records from a number on whose epoch still stands, and keeps those epochs from
// ending before the transaction does. The others' time has been covered by their successors.
func (d *chunkWrite) fence(ctx context.Context, records []spool.Record, from int64) ([]spool.Record, error) {
	stands := map[uint32]bool{0: true}
	var kept []spool.Record
	for _, r := range records {
		if r.Number < from {
			continue
		}
		if _, known := stands[r.Epoch]; !known {
			found := !d.postgres // a folder that has left the shards keeps what it had
			d.sharded = d.postgres
			if d.sharded {
				err := d.get(ctx, "SELECT true FROM shard_members WHERE epoch = ? FOR KEY SHARE", args{int64(r.Epoch)}, &found)
				if err != nil {
					return nil, err
				}
			}
			stands[r.Epoch] = found
		}
		if stands[r.Epoch] {
			kept = append(kept, r)
		} else {
			d.refused.Superseded += int64(r.Rows)
		}
	}
	return kept, nil
}

// writeSaved keeps a shard's saved values where its successor finds them. A collector on its own
// removes those that it has counted on from, in case shards come back.
func (d *chunkWrite) writeSaved(ctx context.Context, records []spool.Record) error {
	latest := map[string][]byte{}
	for _, r := range records {
		if !d.postgres || r.Epoch == 0 && !d.hadShards {
			continue
		}
		for key, value := range r.SavedValues() {
			latest[key] = value
			if r.Epoch == 0 {
				latest[key] = nil
			}
		}
	}
	return bisectRefused(ctx, d, slices.Sorted(maps.Keys(latest)), &d.refused.Events, func(ctx context.Context, keys []string) error {
		var devices []string
		var series, values [][]byte
		for _, key := range keys {
			s, err := codec.Series([]byte(key))
			if err != nil {
				return errUnfit
			}
			devices, series, values = append(devices, usertext.Storable(s.Device)), append(series, []byte(key)), append(values, latest[key])
		}
		return d.exec(ctx, `WITH given (device, series, value) AS (SELECT * FROM unnest(?::text[], ?::bytea[], ?::bytea[])),
			removed AS (DELETE FROM shard_saved WHERE (device, series) IN (SELECT device, series FROM given WHERE value IS NULL))
			INSERT INTO shard_saved (device, series, value) SELECT * FROM given WHERE value IS NOT NULL
			ON CONFLICT (device, series) DO UPDATE SET value = excluded.value`, devices, series, values)
	})
}

// countPortsOnce clears Ports in the samples of a run's steps that are already counted. Each shard
// adds its own traffic to a step, but states all the ports that the run held.
func (d *chunkWrite) countPortsOnce(ctx context.Context, run runKey, samples []*fabric.JobSample) ([]fabric.JobSample, error) {
	type step struct {
		end fabric.Time
		lane
	}
	var own []fabric.JobSample
	since, until := forever, fabric.Time(0)
	for _, s := range samples {
		own, since, until = append(own, *s), min(since, s.End), max(until, s.End)
	}
	if !d.sharded {
		return own, nil
	}
	counted := map[step]bool{}
	var s step
	err := d.each(ctx, "SELECT time_ms, rail, plane FROM job_rows WHERE run = ? AND step_ms = 0 AND time_ms BETWEEN ? AND ? AND NOT estimated AND port_seconds > 0",
		args{run, since, until}, args{&s.end, &s.rail, &s.plane}, func() error {
			counted[s] = true
			return nil
		})
	for i := range own {
		if counted[step{own[i].End, lane{own[i].Rail, own[i].Plane}}] {
			own[i].Ports = 0
		}
	}
	return own, err
}
