package sim

import (
	"math"
	"testing"
	"time"

	"railscope/fabric"
)

const (
	line       = 50e9
	sent       = ifPath + "state/counters/out-octets"
	paused     = rocePriority + "in-pause-duration"
	pausing    = rocePriority + "out-pause-duration"
	marked     = roceQueue + "ecn-marked-pkts"
	drops      = roceQueue + "no-buffer-uc-dropped-pkts"
	nicPaused  = ethtool + "rx_prio3_pause_duration" + value
	nicPausing = ethtool + "tx_prio3_pause_duration" + value
	naks       = rdma + "packet_seq_err" + value
)

// twoLeaves has servers 1 to 6 on leaf01 and 7 to 12 on leaf02; swp7 to swp10 go to the four spines.
func twoLeaves(faults ...Fault) Scenario {
	job := func(id string, compute time.Duration, servers ...int) Job {
		return Job{ID: id, Servers: servers, Compute: compute, AllReduce: 150 * time.Millisecond}
	}
	return Scenario{
		Seed: 1, Start: 1_772_000_000_000, Length: 20 * time.Second, Faults: faults,
		Shape: Shape{Servers: 12, Rails: 1, Planes: 1, ServersPerLeaf: 6, Spines: 4, LinksPerSpine: 1, Pods: 1, Gbps: 400, Adaptive: true},
		Jobs:  []Job{job("a", 90*time.Millisecond, 0, 6, 1, 7, 2, 8), job("b", 130*time.Millisecond, 3, 9, 4, 10, 5, 11)},
	}
}

func TestSymptoms(t *testing.T) {
	type symptom struct {
		port, path string
		low, high  float64 // a second
	}
	some := math.Inf(1)
	for _, c := range []struct {
		kind fabric.IncidentKind
		port string
		want []symptom
	}{
		{"", "", []symptom{
			{"leaf01:swp7", sent, 0.5 * line, line}, {"leaf01:swp7", marked, 0.8e6, 3e6},
			{"gpu01:eth0", nicPaused, 1e3, 0.05e6}, {"gpu01:eth0", nicPausing, 0, 0},
			{"leaf01:swp7", drops, 0, 0}, {"gpu01:eth0", naks, 0, 0},
			{"gpu01:eth0", rdma + "out_of_sequence" + value, 1, some}, {"gpu01:eth0", rdma + "rp_cnp_handled" + value, 1, some},
		}},
		{fabric.NICPauseStorm, "gpu01:eth0", []symptom{
			{"gpu01:eth0", nicPausing, 0.99e6, 1e6}, {"leaf01:swp1", sent, 0, 0.002 * line},
			{"leaf01:swp7", pausing, 0.9e6, 1e6}, {"leaf02:swp7", paused, 0.9e6, 1e6},
			{"gpu10:eth0", nicPaused, 0.8e6, 1e6}, {"leaf01:swp2", paused, 0, 0},
		}},
		{fabric.SlowReceiver, "gpu01:eth0", []symptom{{"gpu01:eth0", nicPausing, 0.3e6, 0.7e6}, {"leaf01:swp1", sent, 0.15 * line, 0.4 * line}}},
		{fabric.Incast, "leaf01:swp1", []symptom{
			{"leaf01:swp1", sent, 0.9 * line, line}, {"leaf01:swp1", marked, 6e6, some},
			{"leaf01:swp1", paused, 0, 0}, {"leaf01:swp7", pausing, 0.15e6, 0.7e6},
		}},
		{fabric.ECNInactive, "leaf01:swp1", []symptom{{"leaf01:swp1", sent, 0.85 * line, line}, {"leaf01:swp1", marked, 0, 0}, {"leaf01:swp7", pausing, 0.5e6, 1e6}}},
		{fabric.LosslessDrops, "leaf01:swp1", []symptom{{"leaf01:swp1", drops, 1e4, some}, {"leaf01:swp7", pausing, 0, 0}, {"gpu09:eth0", naks, 1, some}}},
		{fabric.PFCDeadlock, "leaf01:swp7", []symptom{
			{"leaf01:swp7", paused, 0.99e6, 1.01e6}, {"leaf01:swp8", pausing, 0.99e6, 1.01e6},
			{"leaf01:swp7", sent, 0, 0}, {"gpu01:eth0", nicPaused, 0.9e6, 1.01e6}, {"gpu01:eth0", nicPausing, 0, 0},
		}},
		{fabric.WrongQueue, "gpu01:eth0", []symptom{
			{"gpu01:eth0", ethtool + "tx_prio3_bytes" + value, 0, 0}, {"gpu01:eth0", nicPaused, 0, 0},
			{"leaf02:swp1", defaultQueue + "transmit-octets", 0.3 * line, line},
		}},
		{fabric.ECMPImbalance, "leaf01:swp7", []symptom{{"leaf01:swp7", sent, 0.85 * line, line}, {"leaf01:swp8", sent, 0, 0.1 * line}}},
		{fabric.LinkFlap, "leaf01:swp7", []symptom{
			{"spine01:swp1", ifPath + "state/counters/carrier-down-transitions", 0.15, 0.3},
			{"gpu01:eth0", rdma + "local_ack_timeout_err" + value, 0.1, some},
		}},
		{fabric.LinkDown, "leaf01:swp7", []symptom{{"leaf02:swp7", sent, 0, 0}, {"leaf01:swp8", sent, 0.8 * line, line}}},
		{fabric.RoutingDown, "leaf01:swp7", []symptom{{"leaf01:swp7", sent, 0, 0}, {"leaf01:swp7", ifPath + "phy/state/received-bits", 399e9, 401e9}}},
		{fabric.BadLink, "leaf01:swp7", []symptom{
			{"leaf01:swp7", ifPath + "ethernet/state/counters/in-fcs-errors", 1e3, some},
			{"spine01:swp1", ifPath + "ethernet/state/counters/in-fcs-errors", 0, 0},
			{"gpu07:eth0", naks, 1, some}, {"gpu01:eth0", naks, 0, 0},
		}},
		{fabric.SilentLoss, "leaf01:swp7", []symptom{{"spine01:swp1", ifPath + "state/counters/in-errors", 0, 0}, {"leaf01:swp7", drops, 0, 0}, {"gpu01:eth0", naks, 1, some}}},
		{SlowCompute, "gpu01:eth0", []symptom{{"leaf01:swp1", sent, 0.1 * line, 0.38 * line}, {"gpu01:eth0", nicPaused, 0, 0.05e6}}},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			sc := twoLeaves()
			if c.kind != "" {
				sc = twoLeaves(Fault{Kind: c.kind, Port: at(c.port)})
			}
			s := watch(t, sc)
			s.Step(2 * time.Second)
			rate := s.rates(20 * time.Second)
			for _, w := range c.want {
				if got := rate(w.port, w.path); got < w.low || got > w.high {
					t.Errorf("%s %s rose by %.4g a second, want %.4g to %.4g", w.port, w.path, got, w.low, w.high)
				}
			}
		})
	}
}

func TestEveryPacketIsAccountedFor(t *testing.T) {
	for seed := range uint64(60) {
		sc := Random(seed)
		s, err := New(sc)
		if err != nil {
			t.Fatal(err)
		}
		start := append([]meter(nil), s.meters...)
		s.Step(sc.Length)
		s.change()
		rise := func(p *port, i int) float64 { return s.meters[p.index].tally[i] - start[p.index].tally[i] }
		silent := false
		for _, f := range sc.Faults {
			silent = silent || f.Kind == fabric.SilentLoss
		}
		for _, d := range s.net.devices {
			var in, out float64
			for _, p := range d.ports {
				tx, rx := rise(p, txRoCE)+rise(p, txDefault), rise(p.peer, rxRoCE)+rise(p.peer, rxDefault)
				if lost := tx - rx - rise(p.peer, corruptFrames)*packetBytes; lost < -1e3 || (lost > 1e3 && !silent) {
					t.Errorf("seed %d: %.0f bytes vanished after %s", seed, lost, p.id)
				}
				if math.Abs(rise(p, txCNPs)-rise(p.peer, rxCNPs)) > 1 {
					t.Errorf("seed %d: the ends of the link at %s disagree on CNPs", seed, p.id)
				}
				if tx > s.net.lineRate()*sc.Length.Seconds() {
					t.Errorf("seed %d: %s sent above line rate", seed, p.id)
				}
				in += rise(p, rxRoCE) + rise(p, rxDefault)
				out += tx + (rise(p, droppedRoCE)+rise(p, droppedDefault))*packetBytes
			}
			if d.role != fabric.Host && math.Abs(in-out) > 1e4 {
				t.Errorf("seed %d: %s took in %.0f bytes and put out %.0f", seed, d.name, in, out)
			}
		}
	}
}

func TestMarksPrecedePauses(t *testing.T) {
	last := queue{}
	for _, offered := range []float64{1.1, 1.5, 2, 4, 8} {
		q := queue{offered: offered, load: usable}
		q.fill(condition{}, DCQCN)
		if q.backlog <= q.full || q.backlog <= last.backlog || q.full <= last.full || (offered <= 1.5 && q.full > 0.02) {
			t.Errorf("offered %g: marks %.3f of packets and pauses %.3f of the time", offered, q.backlog, q.full)
		}
		last = q
	}
}

func TestStormInsideOneLeafSparesOtherJobs(t *testing.T) {
	sc := twoLeaves(Fault{Kind: fabric.NICPauseStorm, Port: at("gpu01:eth0"), Start: 5 * time.Second})
	for _, c := range []struct {
		servers []int
		want    string
	}{{[]int{0, 1, 2}, "not_fabric"}, {[]int{0, 6, 1, 7}, "fabric"}} {
		sc.Jobs[0].Servers = c.servers
		truth, err := sc.Truth()
		if err != nil || truth.Verdicts["a"] != "host" || truth.Verdicts["b"] != c.want {
			t.Errorf("job a on %v: verdicts %v, error %v; want host and %s", c.servers, truth.Verdicts, err, c.want)
		}
	}
}

func TestOtherPlanesCarryOn(t *testing.T) {
	sc := twoLeaves(Fault{Kind: fabric.PlaneDown, Port: at("gpu01:eth1"), Start: time.Second})
	sc.Shape.Planes = 2
	s := watch(t, sc)
	s.Step(2 * time.Second)
	rate := s.rates(10 * time.Second)
	const nicSent = ethtool + "tx_bytes_phy" + value
	if lost, kept := rate("gpu05:eth1", nicSent), rate("gpu05:eth0", nicSent); lost != 0 || kept < 0.4*line {
		t.Errorf("the lost plane sends %g bytes a second and the other %g", lost, kept)
	}
}

func TestStepTimesMatchTheBytesSent(t *testing.T) {
	s := watch(t, twoLeaves())
	bytes := s.rates(60*time.Second)("gpu01:eth0", ethtool+"tx_prio3_bytes"+value) * 60
	steps := 0.0
	for _, step := range s.TakeStepTimes() {
		if step.RunID == "a" {
			steps++
		}
	}
	if want := bytes / (0.15 * line); steps > want+1e-6 || steps < want-1 {
		t.Errorf("%g steps were reported, and the bytes of %g sent", steps, want)
	}
}
