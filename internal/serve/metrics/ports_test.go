package metrics

import (
	"testing"

	"railscope/fabric"
)

func TestCatalogSeries(t *testing.T) {
	s := scrape(t, mustNew(t, Config{}, fullBed().deps()))
	s.want("port_rx_bytes_total device=gpu1 port=eth0 role=host rail=2 plane=0 job_id=", 800)
	s.want("queue_pause_tx_seconds_total queue=3 job_id=", 50)
	s.want("rdma_cnp_sent_total function=pf", 200)
	s.want("port_fec_corrected_bit_errors_total", 800)
	s.want("port_phy_rx_bytes_total", 100)
	s.want("port_speed_bytes_per_second", 1)
	s.want("optic_bias_amperes lane=1", 0.007)
	s.want("optic_rx_power_dbm lane=1", 7)
}

func TestShortStormIsSeenWithItsJob(t *testing.T) {
	b := newBed()
	b.hostLink("gpu1:eth0", "leaf1:swp1", 5)
	b.run("42", "gpu1:eth0")
	b.queue("leaf1:swp1", 3, values{
		fabric.QueuePauseRxSeconds: 0.1, fabric.QueuePauseTxSeconds: 0, fabric.QueueECNMarked: 25, fabric.QueueTxPackets: 100,
	}).PausePeak = [2]float64{1.02, 0}

	s := scrape(t, mustNew(t, Config{}, b.deps()))
	s.want("pfc_storm device=leaf1 port=swp1 role=leaf rail=5 plane=0 queue=3 job_id=42 direction=rx", 1)
	s.want("pfc_storm direction=tx", 0)
	s.want("pfc_pause_ratio direction=rx", 0.1)
	s.want("pfc_pause_peak_ratio direction=rx", 1)
	s.want("ecn_marks_per_second job_id=42", 25)
	s.want("ecn_mark_ratio", 0.25)
	s.want("rail_pfc_storm_ports rail=5", 1)
	s.want("job_pfc_pause_ratio job_id=42 direction=tx", 0.1)
	s.want("port_job_info device=leaf1 job_id=42 run_id=run-42", 1)
}

func TestPauseFramesUseThePortsSpeed(t *testing.T) {
	b := newBed()
	b.port("leaf1:swp1", fabric.Leaf, 0, "")
	b.queue("leaf1:swp1", 3, values{fabric.QueuePauseRxFrames: 1000})
	b.link("leaf1:swp1", values{fabric.PortSpeed: 65535 * 512 * 4000, fabric.PortRxBytes: 65535 * 128000})
	s := scrape(t, mustNew(t, Config{}, b.deps()))
	s.want("pfc_pause_ratio", 0.25)
	s.want("port_load_ratio", 0.5)
}

func TestWhatIsNotMeasuredIsAbsent(t *testing.T) {
	b := newBed()
	b.port("leaf1:swp1", fabric.Leaf, fabric.None, "")
	b.link("leaf1:swp1", values{fabric.PortRxBytes: 1})
	for queue := range fabric.Index(8) {
		b.queue("leaf1:swp1", queue, values{fabric.QueueTxBytes: oneIf(queue == 0), fabric.QueueBufferPeak: 192})
	}
	b.queue("leaf1:swp1", 3, values{fabric.QueueTxBytes: 0, fabric.QueueECNMarked: 0}).RecentSeconds = 0
	e := mustNew(t, Config{}, b.deps())

	s := scrape(t, e)
	s.want("queue_tx_bytes_total rail=", 100, 0, 0)
	s.want("queue_tx_bytes_total queue=6", 0)
	for _, name := range []string{"port_tx_bytes_total", "port_load_ratio", "pfc_storm", "ecn_marks_per_second", "rail_down_ports"} {
		s.want(name)
	}

	b.order = nil
	scrape(t, e).want("port_rx_bytes_total")
}

func TestLabelsFollowRecablingAndJobs(t *testing.T) {
	b := newBed()
	b.rdma("gpu1:eth0", "pf", values{fabric.RDMACNPSent: 1})
	e := mustNew(t, Config{}, b.deps())
	scrape(t, e).want("cnp_per_second role=unknown rail= job_id=", 1)

	b.hostLink("gpu1:eth0", "leaf1:swp1", 4)
	scrape(t, e).want("cnp_per_second role=host rail=4 job_id=", 1)

	b.run("7", "gpu1:eth0")
	scrape(t, e).want("cnp_per_second job_id=7", 1)

	b.runs[0].End, b.runs[0].Allocations[0].End, b.site.Jobs = b.now, b.now, nil
	b.now += fabric.Second
	s := scrape(t, e)
	s.want("cnp_per_second job_id=", 1)
	s.want("port_job_info")
	s.want("job_info")
}

func TestJobsThatShareAPort(t *testing.T) {
	b := newBed()
	b.hostLink("gpu1:eth0", "leaf1:swp1", 0)
	b.run("a", "gpu1:eth0@vf1", "gpu1:eth0@vf2")
	b.run("b", "gpu1:eth0@vf3")
	b.link("gpu1:eth0", values{fabric.PortSpeed: 8000, fabric.PortTxBytes: 700})
	b.rdma("gpu1:eth0", "vf1", values{fabric.RDMATxBytes: 100, fabric.RDMAAckTimeouts: 1})
	b.rdma("gpu1:eth0", "vf2", values{fabric.RDMATxBytes: 200, fabric.RDMAAckTimeouts: 2})
	b.rdma("gpu1:eth0", "vf3", values{fabric.RDMATxBytes: 400, fabric.RDMAAckTimeouts: 0})

	s := scrape(t, mustNew(t, Config{}, b.deps()))
	s.want("port_load_ratio job_id=", 0.7)
	s.want("port_job_info", 1, 1)
	s.want("retransmits_per_second job_id=a cause=ack_timeout", 1, 2)
	s.want("job_retransmits_per_second", 3, 0)
	s.want("job_throughput_bytes_per_second", 300, 400)
	s.want("rail_throughput_bytes_per_second", 700)
}

func TestALargeFabricExportsOnlyUnhealthyPorts(t *testing.T) {
	b := newBed()
	healthy := values{fabric.PortUp: 1, fabric.PortFCSErrors: 0}
	for _, name := range []string{"quiet", "busy", "errors", "paused", "drops", "down", "blamed"} {
		b.port("leaf1:"+name, fabric.Leaf, 0, "spine1:"+name)
		b.link("leaf1:"+name, healthy)
	}
	b.port("leaf1:spare", fabric.Leaf, 0, "")
	b.link("leaf1:spare", values{fabric.PortUp: 0})
	b.link("leaf1:down", values{fabric.PortUp: 0})
	b.link("leaf1:errors", values{fabric.PortUp: 1, fabric.PortFCSErrors: 1})
	b.queue("leaf1:busy", 3, values{fabric.QueuePauseRxSeconds: 0.02, fabric.QueueECNMarked: 1e5}).PausePeak[fabric.Rx] = 0.02
	b.queue("leaf1:busy", 0, values{fabric.QueueTxDrops: 9})
	b.queue("leaf1:paused", 3, values{fabric.QueuePauseRxSeconds: 0.01}).PausePeak[fabric.Rx] = 0.2
	b.queue("leaf1:drops", 3, values{fabric.QueueTxDrops: 9})
	b.incidents = []fabric.Incident{{ID: "i", PortID: id("spine1:blamed"), Peer: id("leaf1:blamed")}}

	e := mustNew(t, Config{AutoMaxPorts: 7}, b.deps())
	s := scrape(t, e)
	for name, exported := range map[string]bool{
		"quiet": false, "busy": false, "spare": false, "errors": true, "paused": true, "drops": true, "down": true, "blamed": true,
	} {
		if got := len(s.find("port_up port="+name)) == 1; got != exported {
			t.Errorf("port %s exported: %v, want %v", name, got, exported)
		}
	}
	s.want("all_ports_exported", 0)
	s.want("rail_ports", 8)
	s.want("rail_unhealthy_ports", 5)
	s.want("rail_down_ports", 1)
	s.want("rail_lossless_drops_per_second", 9)

	b.link("leaf1:errors", healthy)
	b.now += unhealthyHold
	scrape(t, e).want("port_up port=errors", 1)
	b.now += fabric.Second
	scrape(t, e).want("port_up port=errors")

	for _, cfg := range []Config{{AutoMaxPorts: 8}, {Ports: AllPorts, AutoMaxPorts: 1}} {
		err := e.SetConfig(cfg)
		if err != nil {
			t.Fatal(err)
		}
		scrape(t, e).want("port_up port=quiet", 1)
	}
}
