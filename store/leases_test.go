//go:build servers

package store

import (
	"errors"
	"testing"
	"time"

	"railscope/fabric"
)

// shardOf joins a store of its own to a database.
func shardOf(t *testing.T, cfg Config) (*history, *Leases, Member) {
	h := openHistory(t, cfg)
	t.Cleanup(h.disconnect)
	h.put()
	leases := h.Leases(time.Hour)
	epoch, err := leases.Join(h.ctx, "http://collector")
	h.must(err)
	h.SetEpoch(epoch)
	return h, leases, Member{epoch, "http://collector"}
}

func TestRealLeasesFenceRowsAndCarrySavedValues(t *testing.T) {
	cfg := plainPostgres(t)
	a, leases, first := shardOf(t, cfg)
	b, _, second := shardOf(t, cfg)
	renew := func(m Member) Roster {
		roster, err := leases.Renew(t.Context(), m)
		a.must(err)
		return roster
	}
	claim := func(m Member, want ...string) {
		t.Helper()
		got, err := leases.Claim(t.Context(), m.Epoch, []string{host1.Device})
		a.must(err)
		equal(t, got, want)
	}
	spool := func(h *history, end fabric.Time, raw uint64) {
		batch := jobSeconds("a", span(0, fabric.Second))
		batch.Rows, batch.Saved = []fabric.Row{sent(host1, end, float64(raw))}, []fabric.Saved{savedAt(host1, raw)}
		h.must(h.AppendLeased(&batch))
	}
	expectSaved := func(want ...fabric.Saved) {
		t.Helper()
		saved, err := leases.Saved(t.Context(), []string{host1.Device})
		a.must(err)
		equal(t, saved, want)
	}
	equal(t, renew(first).Leader, first.Epoch)
	claim(first, host1.Device)
	claim(second)
	spool(a, minute, 1)
	a.must(a.Settle(a.ctx))
	spool(a, 2*minute, 20)
	a.must(a.Append(&fabric.Batch{Notes: []fabric.Note{{Kind: "write", ID: "1"}}}))

	// After an outage of the database, the first back ends nobody's epoch.
	a.admin("UPDATE shard_members SET renewed_at = now() - interval '2 h', steady_since = now() - interval '3 h'")
	a.must(leases.expire(t.Context(), second.Epoch)) // sent just before it
	equal(t, len(renew(second).Members), 2)
	equal(t, len(renew(second).Members), 2)
	a.admin("UPDATE shard_members SET steady_since = steady_since - interval '1 h'")
	roster := renew(second)
	equal(t, roster, Roster{Time: roster.Time, Members: []Member{second}, Leader: second.Epoch, Owners: map[string]Epoch{}})
	_, err := leases.Renew(t.Context(), first)
	if !errors.Is(err, ErrSuperseded) {
		t.Errorf("renewing an epoch that has ended gives %v", err)
	}

	claim(second, host1.Device)
	expectSaved(savedAt(host1, 1))
	spool(b, 2*minute, 300)
	b.put()
	a.put()
	expectSaved(savedAt(host1, 300))
	a.expect("SELECT tx_bytes FROM port_samples ORDER BY time_ms", "1", "300")
	a.expect("SELECT ports, tx_bytes FROM job_samples", "1 20")
	a.expect("SELECT count(*) FROM note_records", "1")
	if s := a.Stats(); s.RowsSuperseded != 1 || s.RowsStored != 1 || s.RowsReceived != 2 || s.EventsDropped != 0 {
		t.Errorf("stats = %+v", s)
	}

	// A collector on its own counts on from its own folder, so the shards' values would be stale.
	alone := openHistory(t, cfg)
	t.Cleanup(alone.disconnect)
	alone.put(fabric.Batch{Saved: []fabric.Saved{savedAt(host1, 4000)}})
	expectSaved()
}
