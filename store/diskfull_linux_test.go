//go:build servers

package store

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"railscope/fabric"
)

// It needs root, to mount a small file system of its own.
func TestRealFullDisk(t *testing.T) {
	dir := t.TempDir()
	err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=16m")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	h := openHistory(t, Config{})
	h.close()
	h.open(Config{}, dir)
	stop := h.start()
	defer stop()

	filler := filepath.Join(dir, "filler")
	mentions(t, os.WriteFile(filler, make([]byte, 16<<20), 0o600), "no space")
	random, series := rand.New(rand.NewPCG(1, 1)), switchPorts(100)
	for m := fabric.Time(1); m <= 5; m++ {
		mentions(t, h.Append(busyMinute(random, series, m*minute)), "no space", "check that its disk has room")
	}
	h.counts(0, 1000, nil)

	h.must(os.Remove(filler))
	eventually(t, "all is stored", func() bool { s := h.Stats(); return s.RowsStored == 1000 && s.LastError == "" })
	h.expect("SELECT count(*) FROM port_samples", "500")
}
