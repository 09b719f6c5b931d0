package store

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"railscope/fabric"
)

// TestMain turns the test program into a collector for killRounds, when the environment says so.
func TestMain(m *testing.M) {
	if dir := os.Getenv("RAILSCOPE_TEST_VICTIM_DIR"); dir != "" {
		panic(countUntilKilled(Config{URL: os.Getenv("RAILSCOPE_TEST_VICTIM_URL"), SpoolSize: 64 << 20}, dir))
	}
	m.Run()
}

// countUntilKilled goes on from the saved value, with a row of one byte for each step of it.
func countUntilKilled(cfg Config, dir string) error {
	fmt.Println("starting")
	s, err := Open(cfg, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	saved, err := s.Saved()
	var raw uint64
	if len(saved) > 0 {
		raw = saved[0].Counters[0].Raw
	}
	go func() {
		for s.Drain(context.Background()) == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	for ; err == nil; time.Sleep(time.Millisecond) {
		raw++
		err = s.Append(&fabric.Batch{Rows: []fabric.Row{sent(leaf1, fabric.Time(raw)*minute, 1)}, Saved: []fabric.Saved{savedAt(leaf1, raw)}})
	}
	return err
}

// killRounds kills a collector while it starts and migrates, and then while it stores and rolls up.
func killRounds(h *history) {
	h.close()
	dir := h.t.TempDir()
	for round := range 8 {
		victim := exec.CommandContext(h.ctx, os.Args[0])
		victim.Env = append(os.Environ(), "RAILSCOPE_TEST_VICTIM_DIR="+dir, "RAILSCOPE_TEST_VICTIM_URL="+h.cfg.URL)
		victim.Stderr = os.Stderr
		out, err := victim.StdoutPipe()
		h.must(err)
		h.must(victim.Start())
		if !bufio.NewScanner(out).Scan() {
			h.t.Error("the collector did not start")
		}
		time.Sleep(time.Duration(5+round*round*5) * time.Millisecond)
		if round == 4 {
			eventually(h.t, "a batch is stored", func() bool {
				_, err := os.Stat(filepath.Join(dir, "spool", "position"))
				return err == nil
			})
		}
		h.must(victim.Process.Kill())
		err = victim.Wait()
		if victim.ProcessState.Exited() {
			h.t.Errorf("the collector ended by itself: %v", err)
		}
	}
	h.open(h.cfg, dir)
	h.put()
	saved, err := h.Saved()
	h.must(err)
	raw := saved[0].Counters[0].Raw
	h.expect("SELECT count(*), count(DISTINCT time_ms), (SELECT sum(tx_bytes) FROM port_hourly) FROM port_samples", fmt.Sprint(raw, raw, raw))
}
