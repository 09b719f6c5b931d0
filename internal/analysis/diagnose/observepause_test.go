package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestLinkLevelPause(t *testing.T) {
	const storm, slow = "nic_pause_storm gpu0-0:eth0 20-40", "slow_receiver gpu0-0:eth0 20-40"
	for name, c := range map[string]struct {
		end           string
		counter       fabric.Counter
		aSecond, load float64
		noPFC         bool
		want          []string
	}{
		"by the NIC's duration":      {end: "gpu0-0:eth0", counter: fabric.PortLinkPauseTxSeconds, aSecond: 0.98, want: []string{storm}},
		"without PFC counters":       {end: "gpu0-0:eth0", counter: fabric.PortLinkPauseTxSeconds, aSecond: 0.98, noPFC: true, want: []string{storm}},
		"by the NIC's frames":        {end: "gpu0-0:eth0", counter: fabric.PortLinkPauseTxFrames, aSecond: 24000, want: []string{storm}},
		"by the switch's frames":     {end: "leaf0:swp0", counter: fabric.PortLinkPauseRxFrames, aSecond: 24000, want: []string{storm}},
		"part of the time":           {end: "gpu0-0:eth0", counter: fabric.PortLinkPauseTxSeconds, aSecond: 0.3, load: 0.5, want: []string{slow}},
		"frames on a link that runs": {end: "gpu0-0:eth0", counter: fabric.PortLinkPauseTxFrames, aSecond: 24000, load: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			l.play(func() {
				l.ports[c.end].port.Set(c.counter, 0)
				if c.noPFC {
					l.each("", func(p *labPort) { *p.queue = fabric.Values{} })
				}
			}, func() {
				l.ports["leaf0:swp0"].port.Set(fabric.PortTxBytes, c.load*fabric.AssumedSpeed/8)
				l.ports["gpu0-0:eth0"].port.Set(fabric.PortRxBytes, c.load*fabric.AssumedSpeed/8)
				l.ports[c.end].port.Set(c.counter, c.aSecond)
			})
			l.expect(t, c.want...)
			if c.want != nil {
				l.expectEvidence(t, "link-level (802.3x)", "ethtool -A")
			}
		})
	}
}

func TestPFCThatIsAlsoCountedAsLinkLevelIsPFC(t *testing.T) {
	l := newLab(Config{}, smallShape)
	l.play(nil, func() { l.storm(); l.ports["leaf0:swp0"].port.Set(fabric.PortLinkPauseRxFrames, 24000) })
	l.expect(t, "nic_pause_storm gpu0-0:eth0 20-40")
	if text := fmt.Sprint(l.stored[0].Evidence); strings.Contains(text, "link-level") {
		t.Errorf("evidence: %s", text)
	}
}

func TestAWatchdogThatHoldsAQueue(t *testing.T) {
	for port, want := range map[string]string{"leaf0:swp0": "nic_pause_storm gpu0-0:eth0 20-40", "leaf0:up0": "pfc_deadlock leaf0:up0 20-40"} {
		l := newLab(Config{}, smallShape)
		l.play(nil, func() {
			l.ports[port].queue.Set(fabric.QueueWatchdogActive, 1)
			l.ports[port].queue.Set(fabric.QueueTxDrops, 500)
		})
		l.expect(t, want)
		l.expectEvidence(t, "The PFC watchdog")
	}
}
