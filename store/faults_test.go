package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

// copyFolder stands for a crash, or for a copy of the data folder: nothing was closed.
func (h *history) copyFolder(sub string) string {
	dir := h.t.TempDir()
	h.must(os.CopyFS(filepath.Join(dir, sub), os.DirFS(filepath.Join(h.dir, sub))))
	return dir
}

func batchComesTwice(h *history) {
	first, second := jobSeconds("a", span(0, fabric.Second)), rows(sent(leaf1, 2*minute, 2))
	first.Rows = []fabric.Row{sent(leaf1, minute, 1)}
	h.put(first)
	h.must(h.Append(&second))
	// The process dies after a commit, before it has noted that.
	crashed := h.copyFolder("spool")
	h.must(os.Remove(filepath.Join(crashed, "spool", "position")))
	h.close()
	h.must(os.RemoveAll(filepath.Join(h.dir, "spool")))
	h.must(os.Rename(filepath.Join(crashed, "spool"), filepath.Join(h.dir, "spool")))
	h.open(h.cfg, h.dir)
	h.put()
	h.expect("SELECT sum(tx_bytes), (SELECT sum(tx_bytes) FROM job_samples) FROM port_samples", "3 10")
	h.counts(2, 0, nil)
}

func heavyReader(h *history) {
	h.put(rows(sent(leaf1, minute, 1), sent(leaf1, 2*minute, 1)))
	// All this is written, rolled up and seen by others while a query stands still half read.
	write := func([]any) error {
		h.put(rows(sent(leaf2, minute, 5)), runs(runOn("a", span(0, minute), leaf2)))
		h.expect("SELECT tx_bytes, job_id FROM port_hourly WHERE device = 'leaf2'", "5 a")
		return errors.ErrUnsupported
	}
	err := h.reader.Stream(h.ctx, "SELECT * FROM port_samples", nil, func([]string) error { return nil }, write)
	if !errors.Is(err, errors.ErrUnsupported) {
		h.t.Errorf("the caller's error came back as %v", err)
	}
}

func newerSchema(h *history) {
	h.put(rows(sent(leaf1, minute, 1)))
	h.admin("INSERT INTO " + versionTable + " (version_id, is_applied) VALUES (999, true)")
	h.must(h.Close())
	s, err := Open(h.cfg, h.dir, h.log)
	if err == nil {
		h.Store, err = s, s.Run(h.ctx)
	}
	for _, err := range []error{err, h.reader.Check(h.ctx)} {
		if !errors.Is(err, ErrNewerSchema) {
			h.t.Errorf("got %v", err)
		}
		mentions(h.t, err, "schema 999", "upgrade railscope")
	}
}

func TestSecondCollectorIsRefused(t *testing.T) {
	h := openHistory(t, Config{})
	_, err := Open(Config{}, h.dir, nil)
	if !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestReaderWithoutHistory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	r, err := OpenReader(Config{}, dir)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	_, err = r.Query(t.Context(), "SELECT 1")
	if !errors.Is(err, ErrNoHistory) {
		t.Errorf("got %v", err)
	}
	s, err := Open(Config{}, dir, nil)
	if err == nil {
		err = errors.Join(s.Close(), r.Check(t.Context()))
	}
	if err != nil {
		t.Error(err)
	}
}

func savedAt(port fabric.PortID, raw uint64) fabric.Saved {
	return fabric.Saved{
		Series: sent(port, 0, 0).Series, Time: t0 + fabric.Time(raw%1000),
		Counters: []fabric.SavedCounter{{Origin: 0xfedcba98, Raw: raw, Pending: 3}},
	}
}

func TestDatabaseDown(t *testing.T) {
	h := openHistory(t, Config{URL: "postgres://railscope:hunter2@" + testenv.FreeAddress(t) + "/history"})
	h.must(h.Append(&fabric.Batch{Rows: []fabric.Row{sent(leaf1, minute, 1)}, Saved: []fabric.Saved{savedAt(leaf1, 1)}}))
	h.must(h.Append(&fabric.Batch{Saved: []fabric.Saved{savedAt(leaf1, 1<<64-1)}}))
	for _, err := range []error{h.Drain(h.ctx), errors.New(h.Stats().LastError), h.reader.Check(h.ctx)} {
		mentions(t, err, "database history at 127.0.0.1:", "it is down; start it")
		if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("unfit for a log: %v", err)
		}
	}
	h.close()
	h.open(h.cfg, h.dir)
	saved, err := h.Saved()
	h.must(err)
	equal(t, saved, []fabric.Saved{savedAt(leaf1, 1<<64-1)})
	h.counts(0, 1, nil)

	// What waited is not tied to one database.
	h.close()
	h.open(Config{}, h.dir)
	h.put()
	h.expect("SELECT tx_bytes FROM port_samples", "1")
}

func TestDatabaseDiskFull(t *testing.T) {
	h := openHistory(t, Config{})
	h.must(h.writer.exec(h.ctx, "PRAGMA max_page_count = 1"))
	h.must(h.Append(busyMinute(rand.New(rand.NewPCG(1, 1)), switchPorts(200), minute)))
	_, err := h.storeChunk(h.ctx)
	mentions(t, err, "the disk is full; free some space")
	h.counts(0, 400, nil)
	h.put() // the limit went with the connection
	h.expect("SELECT count(*) FROM port_samples", "200")
}

func heapInUse() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// Each of 200 switches sends a large first snapshot while the database answers nothing.
func TestSnapshotsWhileDatabaseBlocks(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	h := openHistory(t, Config{URL: "postgres://railscope@" + silent.Addr().String() + "/history", SpoolSize: 1 << 20})
	stop := h.start()
	random, before := rand.New(rand.NewPCG(1, 1)), heapInUse()
	snapshot := busyMinute(random, switchPorts(64), minute)
	for i := range 200 {
		port := fabric.PortID{Device: fmt.Sprint("leaf", i), Port: "swp1"}
		snapshot.Saved = []fabric.Saved{savedAt(port, uint64(i))}
		snapshot.Ports = []fabric.PortChange{portAt(0, port, fabric.Leaf, 0, fabric.PortID{})}
		snapshot.Facts = []fabric.FactChange{{Fact: fabric.Fact{PortID: port, Name: fabric.LinkMTU, Value: "9216"}, Time: t0}}
		h.must(h.Append(snapshot))
	}
	if grown := heapInUse() - before; grown > 1<<20 {
		t.Errorf("%d bytes stay in memory", grown)
	}
	stop()
	stats := h.Stats()
	if stats.SpoolBytes > 1<<20 || stats.RowsSpooled == 0 || stats.RowsDropped["spool_full"] == 0 || stats.DatabaseUp {
		t.Errorf("stats = %+v", stats)
	}
	h.counts(0, stats.RowsSpooled, map[string]int64{"spool_full": 200*128 - stats.RowsSpooled})

	h.close()
	h.open(Config{}, h.dir)
	saved, err := h.Saved()
	h.must(err)
	equal(t, len(saved), 200)
	h.put()
	h.expect("SELECT (SELECT count(*) FROM port_samples) + (SELECT count(*) FROM queue_samples), (SELECT count(*) FROM facts), count(*) FROM ports",
		fmt.Sprint(stats.RowsSpooled, " 200 200"))
}

func TestSQLiteBackupAndRestore(t *testing.T) {
	h := openHistory(t, Config{})
	h.put(cable(0, host1, leaf1, 0), rows(sent(leaf1, minute, 1)))
	backup := filepath.Join(t.TempDir(), sqliteFile)
	h.admin("VACUUM INTO '" + backup + "'")
	h.put(rows(sent(leaf1, 2*minute, 2)))
	h.close()
	h.open(Config{}, filepath.Dir(backup))
	h.put(rows(sent(leaf1, 3*minute, 4)))
	h.expect("SELECT role, sum(tx_bytes) FROM port_hourly GROUP BY role", "leaf 5")
}
