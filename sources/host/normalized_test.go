package host

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/recording"
)

// collect runs the machine under a normalizer, calling set before each second, and returns the sums of its rows.
// It needs a synctest bubble.
func (m *machine) collect(cfg Config, profiles *profile.Set, seconds int, set func(second int)) map[fabric.Counter]float64 {
	set(0)
	normalizer := normalize.New(normalize.Config{Interval: time.Second, Now: fabric.Now, Profiles: profiles})
	feed, err := normalizer.Feed(normalize.FeedConfig{Device: "gpu01", Source: "local"})
	m.must(err)
	m.start(cfg, feed, quiet)
	totals := map[fabric.Counter]float64{}
	add := func(out normalize.Output) {
		for _, row := range out.Batch.Rows {
			for _, c := range row.Series.Scope.Counters() {
				n, _ := row.Values.Get(c)
				totals[c] += n
			}
		}
	}
	synctest.Wait()
	for second := 1; second <= seconds; second++ {
		set(second)
		pass(time.Second)
		add(normalizer.Sweep(fabric.Now()))
	}
	add(normalizer.Flush(fabric.Now()))
	return totals
}

// mlx5 reports RDMA bytes twice over, and its retransmit counters wrap.
func TestTotalsAreExactThroughTheNormalizer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		port := m.nic(0) + "/infiniband/mlx5_0/ports/1"
		totals := m.collect(Config{}, nil, 40, func(second int) {
			m.write(port, fmt.Sprint("counters/port_rcv_data=", 1000+250*second), fmt.Sprint("hw_counters/roce_adp_retrans=", uint32(second-5)))
			m.setStatistics("eth0", fmt.Sprint("rx_bytes_phy=", 9000+1100*second), fmt.Sprint("rx_vport_rdma_unicast_bytes=", 4000+1000*second))
		})
		for c, want := range map[fabric.Counter]float64{fabric.PortRxBytes: 44000, fabric.RDMARxBytes: 40000, fabric.RDMARetransmits: 40} {
			if totals[c] != want {
				t.Errorf("%v totals %v, want %v", c, totals[c], want)
			}
		}
	})
}

func TestProfileKnowsEveryPathOfATrace(t *testing.T) {
	m := newMachine(t)
	file, err := os.Open(testenv.Shared(t, "traces", "storm-spreading", "telemetry.jsonl.gz"))
	m.must(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	m.must(err)
	start, err := io.ReadAll(io.LimitReader(unzipped, 1<<20))
	m.must(err)
	inspector := newInspector()
	for line := range strings.Lines(string(start)) {
		if strings.Contains(line, `"source":"gpu01:9339"`) {
			m.must(recording.Read("trace", []byte(line), inspector))
			break
		}
	}
	expect(t, inspector, "eth0 port.speed_bps=400000000000", "eth0 rdma.rx_bytes=36864000000000", "eth0 queue.pause_tx_seconds 3=0.07")
	if r := inspector.Result(); len(r.Unknown) > 0 || r.Profile != "host" {
		t.Errorf("profile %s does not know %v", r.Profile, r.Unknown)
	}
}
