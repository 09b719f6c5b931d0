package store

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"railscope/fabric"
)

// Each file in testdata is a data folder as an earlier format left it, with a batch still in its
// spool. With -update, the present format's is added if it is missing; none is ever replaced.
func TestEarlierDataFoldersOpen(t *testing.T) {
	present := fmt.Sprintf("testdata/data-folder-%d.zip", schemaVersion)
	_, err := os.Stat(present)
	if err != nil && *update {
		writeFixture(t, present)
	} else if err != nil {
		t.Fatal(err)
	}
	fixtures, _ := filepath.Glob("testdata/data-folder-*.zip")
	for _, fixture := range fixtures {
		h, dir := openHistory(t, Config{}), t.TempDir()
		archive, err := zip.OpenReader(fixture)
		h.must(err)
		h.must(errors.Join(os.CopyFS(dir, archive), archive.Close()))
		h.close()
		h.open(Config{}, dir)
		saved, err := h.Saved()
		h.must(err)
		equal(t, saved, []fabric.Saved{savedAt(host1, 77)})
		h.put()
		h.expect("SELECT tx_bytes, rail, job_id FROM port_samples ORDER BY time_ms", "1 0 a", "2 0 b")
		h.expect("SELECT job_id, tx_bytes FROM job_summary ORDER BY 1", "a 1", "b 600")
	}
}

func writeFixture(t *testing.T, path string) {
	h := openHistory(t, Config{})
	h.put(cable(0, host1, leaf1, 0), runs(runOn("a", span(0, minute), host1)), rows(sent(host1, minute, 1)))
	waiting := jobSeconds("b", span(minute, 2*minute))
	waiting.Rows, waiting.Saved = []fabric.Row{sent(host1, 2*minute, 2)}, []fabric.Saved{savedAt(host1, 77)}
	waiting.Runs = []fabric.Run{runOn("b", span(minute, 2*minute), host1)}
	h.must(h.Append(&waiting))
	h.close()
	file, err := os.Create(path)
	h.must(err)
	archive := zip.NewWriter(file)
	h.must(errors.Join(archive.AddFS(os.DirFS(h.dir)), archive.Close(), file.Close()))
	h.open(Config{}, t.TempDir())
}
