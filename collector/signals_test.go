package collector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"railscope/fabric"
	"railscope/normalize"
)

func TestCheckSaysWhereEachSignalComesFrom(t *testing.T) {
	site := siteSurvey{}
	add := func(device, port string, facts []fabric.Fact, counters ...fabric.Counter) {
		p := Probe{Device: device, Inspection: normalize.Inspection{Facts: facts}}
		for _, c := range counters {
			series := fabric.Series{PortID: fabric.PortID{Port: port}, Scope: c.Scope(), Function: fabric.PhysicalFunction}
			p.Values = append(p.Values, normalize.InspectedValue{Series: series, Counter: c})
		}
		site.add(p, strings.HasPrefix(device, "gpu"))
	}
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, r := range site.signalResults() {
			got = append(got, fmt.Sprint(r.Subject, " ", r.Status, " ", r.Detail))
		}
		difference := cmp.Diff(want, got)
		if difference != "" {
			t.Error(difference)
		}
	}
	add("leaf1", "swp1", nil, fabric.QueuePauseRxFrames, fabric.QueueECNMarked)
	expect("PFC pauses ok from 1 of 1 switches", "ECN marks ok from 1 of 1 switches",
		"CNPs partial unknown: only hosts count them, and no host was read", "retransmits partial unknown: only hosts count them, and no host was read")

	all := []fabric.Counter{fabric.QueuePauseRxFrames, fabric.RDMAECNReceived, fabric.RDMACNPHandled, fabric.RDMARetransmits}
	add("gpu1", "eth0", nil, all...)
	add("gpu2", "mgmt0", nil, all...)
	add("gpu2", "eth0", nil, fabric.RDMARetransmits)
	add("gpu3", "eth0", []fabric.Fact{{PortID: fabric.PortID{Port: "eth0"}, Name: fabric.VFHidden, Item: "0000:13:00.4", Value: "on"}}, all...)
	expect("PFC pauses ok from 1 of 1 switches and 3 of 3 hosts",
		"ECN marks partial from 1 of 1 switches and 2 of 3 hosts; unknown on all or part of gpu2",
		"CNPs partial from 2 of 3 hosts; unknown on all or part of gpu2",
		"retransmits partial from 2 of 3 hosts; unknown on all or part of gpu3")
}
