//go:build servers && pgdump

package store

import (
	"os/exec"
	"path/filepath"
	"testing"

	"railscope/internal/dev/testenv"
)

// It follows docs/storage.md, and needs a pg_dump that is at least as new as the server.
func TestRealBackupAndRestore(t *testing.T) {
	run := func(program string, args ...string) {
		output, err := exec.CommandContext(t.Context(), testenv.Program(t, program), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
	for _, plain := range []bool{true, false} {
		h := openHistory(t, Config{URL: testenv.Postgres(t), PlainTables: plain})
		h.put(cable(0, host1, leaf1, 0), runs(runOn("a", span(0, hour), host1)), rows(sent(leaf1, minute, 1)))
		dump, restored := filepath.Join(t.TempDir(), "railscope.dump"), Config{URL: testenv.Postgres(t), PlainTables: plain}
		run("pg_dump", "--format=custom", "--file", dump, h.cfg.URL)
		if !plain {
			run("psql", restored.URL, "-c", "CREATE EXTENSION timescaledb", "-c", "SELECT timescaledb_pre_restore()")
		}
		run("pg_restore", "--dbname", restored.URL, dump)
		if !plain {
			run("psql", restored.URL, "-c", "SELECT timescaledb_post_restore()")
		}
		h.close()
		h.open(restored, h.dir)
		t.Cleanup(h.disconnect)
		h.put(rows(sent(leaf1, 2*minute, 2), sent(host1, 2*minute, 4)))
		h.expect("SELECT role, job_id, tx_bytes FROM port_hourly ORDER BY role", "host a 4", "leaf a 3")
	}
}
