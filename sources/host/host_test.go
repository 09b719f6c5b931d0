package host

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"railscope/fabric"
	"railscope/normalize"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func TestFailingCountersAreAbsentLoggedOnceAndLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		// Reading a folder fails, as a counter does that the firmware forbids.
		port := m.nic(0, "counters/port_rcv_data/", "hw_counters/np_cnp_sent=7") + "/infiniband/mlx5_0/ports/1"
		m.nic(1, "counters/port_rcv_data=10", "counters/port_xmit_data=N/A (no PMA)", "hw_counters/np_cnp_sent=31", "hw_counters/rp_cnp_handled=18446744073709551615")
		inspector, log := newInspector(), new(logBuffer)
		m.start(Config{}, inspector, slog.New(slog.NewTextHandler(log, nil)))
		pass(2 * time.Minute)
		expect(t, inspector, "eth0 rdma.rx_bytes=", "eth0 rdma.cnp_sent=7",
			"eth1 rdma.rx_bytes=40", "eth1 rdma.cnp_sent=31", "eth1 rdma.tx_bytes=", "eth1 rdma.cnp_handled=")
		if n := log.count("cannot read"); n != 1 {
			t.Errorf("the failure was logged %d times", n)
		}
		m.must(os.Remove(port + "/counters/port_rcv_data"))
		m.write(port, "counters/port_rcv_data=5")
		pass(time.Minute)
		expect(t, inspector, "eth0 rdma.rx_bytes=")
		pass(3 * time.Minute)
		expect(t, inspector, "eth0 rdma.rx_bytes=20")
		if problems := inspector.Result().Problems; len(problems) > 0 {
			t.Errorf("problems remain: %v", problems)
		}
	})
}

func rings(n int) (pairs []string) {
	for i := range n {
		pairs = append(pairs, fmt.Sprintf("rx%d_bytes=%d", i, i))
	}
	return pairs
}

func TestListOfStatisticsShifts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.nic(0)
		m.setStatistics("eth0", append(rings(5999), "rx_prio3_pause_duration=900")...)
		inspector := m.inspect(Config{})
		expect(t, inspector, "eth0 queue.pause_rx_seconds 3=0.0009")

		m.setStatistics("eth0", append(rings(5998), "rx_prio3_pause_duration=900", "rx_prio4_pause_duration=5000000")...)
		pass(time.Second)
		expect(t, inspector, "eth0 queue.pause_rx_seconds 3=0.0009", "eth0 queue.pause_rx_seconds 4=5")

		m.setStatistics("eth0", "rx_prio4_pause_duration=6000000")
		pass(time.Second)
		expect(t, inspector, "eth0 queue.pause_rx_seconds 3=", "eth0 queue.pause_rx_seconds 4=6")
		if unknown := inspector.Result().Unknown; len(unknown) > 0 {
			t.Errorf("rings became paths: %v", unknown[0])
		}
	})
}

func TestStuckDriverDelaysNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		vf := m.vf(m.nic(0), 0)
		m.netdev(vf, "eth0v0", "mlx5_core")
		m.rdma(vf, "mlx5_9", "hw_counters/np_cnp_sent=4")
		m.nic(1, "hw_counters/np_cnp_sent=9")
		stuck := make(chan struct{})
		for _, netdev := range []string{"eth0", "eth0v0", "eth1"} {
			m.setStatistics(netdev, "rx_prio3_pause=50")
		}
		m.netdevs["eth0v0"].stuck, m.netdevs["eth1"].stuck = stuck, stuck
		inspector := newInspector()
		m.start(Config{Include: []string{"eth*"}}, inspector, quiet)
		pass(time.Minute)
		expectPorts(t, inspector, "eth0 eth1")
		expect(t, inspector, "eth0 queue.pause_rx_frames 3=50", "eth0 rdma.cnp_sent 0000:10:00.2=4", "eth0 rdma.cnp_sent=",
			"eth0 vf.netdev 0000:10:00.2=eth0v0", "eth0 vf.hidden 0000:10:00.2=off", "eth1 rdma.cnp_sent=9", "eth1 queue.pause_rx_frames 3=")
		m.mu.Lock()
		if got := m.requests; got["eth0 statistics"] < 60 || got["eth1 statistics"] != 1 || got["eth0v0 statistics"] != 0 {
			t.Errorf("calls in a minute: %v", got)
		}
		m.mu.Unlock()
		if problems := inspector.Result().Problems; len(problems) != 1 || !strings.Contains(problems[0], "eth1 link: a read has not returned") {
			t.Errorf("problems: %v", problems)
		}
		close(stuck)
		pass(time.Second)
		expect(t, inspector, "eth1 queue.pause_rx_frames 3=50")
	})
}

func TestNICsComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.netdev(m.function("0000:00:1f.0"), "mgmt0", "igb")
		m.setStatistics("mgmt0", "rx_bytes=1")
		function := m.nic(0, "hw_counters/np_cnp_sent=1")
		inspector := m.inspect(Config{})
		expectPorts(t, inspector, "eth0")

		m.write(function, "net/eth0/operstate=down")
		pass(time.Second)
		expect(t, inspector, "eth0 port.up=0", "eth0 port.speed_bps=")

		m.must(os.RemoveAll(function + "/net/eth0")) // into a pod
		pass(discoveryInterval)
		expect(t, inspector, "eth0 rdma.cnp_sent=1", "eth0 link.mtu=", "eth0 nic.hidden=on", "system.nics=1")
		expectProblem(t, inspector, "hidden netdevs", "read those on the leaf")

		device := m.sys + "/class/infiniband/mlx5_0"
		m.must(os.Rename(device, m.sys+"/unloaded"))
		pass(discoveryInterval)
		expectPorts(t, inspector, "")
		expect(t, inspector, "system.nics=0", "eth0 nic.driver=", "eth0 nic.pci=", "eth0 nic.rdma_device=")
		m.must(os.Rename(m.sys+"/unloaded", device))
		pass(discoveryInterval)
		expect(t, inspector, "eth0 rdma.cnp_sent=1")
	})
}

// forgetfulSink starts afresh when told, as a collector does when its profiles are reloaded.
type forgetfulSink struct {
	fabric.Sink
	mu    sync.Mutex
	epoch uint64
}

func (s *forgetfulSink) Epoch() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.epoch
}

func TestNewEpochHasSlowFactsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.nic(0)
		m.write(m.proc, "sys/kernel/hostname=gpu01")
		inspector := newInspector()
		sink := &forgetfulSink{Sink: inspector}
		m.start(Config{}, sink, quiet)
		pass(time.Second)
		inspector.Delete(fabric.Path{{Name: "host"}})
		sink.mu.Lock()
		sink.epoch++
		sink.mu.Unlock()
		pass(discoveryInterval)
		expect(t, inspector, "system.hostname=gpu01")
	})
}

func TestOtherVendorsRDMANames(t *testing.T) {
	m := newMachine(t)
	m.nic(0, "hw_counters/tx_cnp_pkts=1", "hw_counters/to_retransmits=2", "hw_counters/rx_bytes=400", "counters/port_rcv_data=100")
	m.nic(1, "hw_counters/np_cnp_pkts=3", "hw_counters/local_ack_timeout_err=4")
	m.write(m.nic(2)+"/infiniband/mlx5_2/hw_counters", "Nak Sequence Error=5", "ip4InOctets=6", "ip6InOctets=7", "cnpSent=8")
	expect(t, m.inspect(Config{}), "eth0 rdma.cnp_sent=1", "eth0 rdma.ack_timeouts=2", "eth0 rdma.rx_bytes=400",
		"eth1 rdma.cnp_sent=3", "eth1 rdma.ack_timeouts=4", "eth2 rdma.sequence_errors=5", "eth2 rdma.rx_bytes=13", "eth2 rdma.cnp_sent=8")
}

func TestBadConfigNamesTheRemedy(t *testing.T) {
	sys := t.TempDir()
	for want, cfg := range map[string]Config{
		"between 100ms and 1m":    {Sysfs: sys, Interval: time.Millisecond},
		"where the host's /sys":   {Sysfs: sys + "/missing"},
		"dcqcn or programmable":   {Sysfs: sys, CongestionControl: "ztr"},
		"shell pattern":           {Sysfs: sys, Exclude: []string{"mlx5_["}},
		"give its index, from 0 ": {Sysfs: sys, GPUs: map[string]int{"eth0": -1}},
	} {
		_, err := New(cfg, new(normalize.Inspector), quiet)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
