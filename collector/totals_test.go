package collector

import (
	"fmt"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
	"railscope/internal/dev/testenv"
)

func startLoad(t *testing.T, config loadgen.Config) *loadgen.Load {
	t.Helper()
	load, err := loadgen.Listen(config)
	if err != nil {
		t.Fatal(err)
	}
	background(t, load)
	return load
}

func loadTargets(load *loadgen.Load) string {
	text := "targets:\n"
	for i, s := range load.Switches {
		text += fmt.Sprintf("- {name: leaf%d, address: %q, plaintext: true}\n", i, s.Address)
	}
	return text
}

// expectExactTotals collects a load whose counters are known, and compares SQL with what was sent.
func expectExactTotals(t *testing.T, form loadgen.Form, store string) {
	const switches, ports, ticks = 2, 4, 8
	s := newSite(t, "")
	// The counters stand still for long enough that even a loaded machine connects first.
	load := startLoad(t, loadgen.Config{Switches: switches, Ports: ports, Form: form, Interval: 200 * time.Millisecond, Delay: 40, Ticks: ticks})
	s.configure("interval: 200ms\n" + store + loadTargets(load))
	c, stop := s.start()
	time.Sleep(time.Until(load.Settled()))
	testenv.Eventually(t, func() error {
		var seen float64
		c.normalizer.VisitLive(fabric.Now(), func(device []fabric.Live) {
			for _, live := range device {
				if live.Series.Scope == fabric.ScopeQueue {
					seen += live.Totals.OrZero(fabric.QueueECNMarked)
				}
			}
		})
		if want := switches * ports * ticks * loadgen.PerTick(fabric.QueueECNMarked); uint64(seen) != want {
			return fmt.Errorf("%v marks seen of %d", seen, want)
		}
		return nil
	})
	stop()
	for _, c := range []fabric.Counter{fabric.PortRxBytes, fabric.PortTxBytes, fabric.PortRxPackets, fabric.QueueTxBytes, fabric.QueueECNMarked} {
		want := fmt.Sprint(switches * ports * ticks * loadgen.PerTick(c))
		for _, view := range []string{"samples", "hourly"} {
			if got := s.query(fmt.Sprintf("SELECT CAST(SUM(%s) AS BIGINT) FROM %s_%s", c.Spec().Column, c.Scope(), view)); got != want {
				t.Errorf("%v adds up to %s in %s, and %s were sent", c, got, view, want)
			}
		}
	}
	if got := s.query("SELECT DISTINCT queue, pause_rx_frames FROM queue_samples"); got != "3 <nil>" {
		t.Errorf("only the busy queue has rows, with NULL for what is not reported; got %q", got)
	}
}

func TestTotalsAreExactInSQLite(t *testing.T) {
	t.Parallel()
	for _, form := range []loadgen.Form{loadgen.Grouped, loadgen.JSON} {
		t.Run(string(form), func(t *testing.T) {
			t.Parallel()
			expectExactTotals(t, form, "")
		})
	}
}
