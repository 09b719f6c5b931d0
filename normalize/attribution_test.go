package normalize

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestAJobCountsEachThingOnce(t *testing.T) {
	const planes = "eth_r0_p0/shared=on eth_r0_p1/shared=on eth_r0_p0/rdma=roce_r0 eth_r0_p1/rdma=roce_r0"
	// Each counter is what it grows by in a second. One without a port is eth_r0_p0's.
	for name, c := range map[string]struct {
		facts, counters string
		pods            string
		want            string
	}{
		"switchdev":          {"", "tx=999 words=0 cnps=7 retrans=5 vf/1/words=25 vf/1/retrans=3", "a", "plane 0: 1000 bytes, 70 CNPs, 30 retransmits"},
		"a VF without bytes": {"", "tx=90 words=0 cnps=7 vf/1/retrans=3", "a", "plane 0: 900 bytes, 70 CNPs, 30 retransmits"},
		"a VF with CNPs":     {"", "words=0 cnps=7 vf/1/words=25 vf/1/cnps=7", "a", "plane 0: 1000 bytes, 70 CNPs, 0 retransmits"},
		"two VFs of one pod": {"eth_r0_p0/vf/2/pod=a", "cnps=7 vf/1/words=25 vf/2/words=25", "a", "plane 0: 2000 bytes, 70 CNPs, 0 retransmits"},
		"beside another pod": {"eth_r0_p0/vf/2/pod=b", "cnps=7 vf/1/words=25 vf/2/words=25", "a b", "plane 0: 1000 bytes, 0 CNPs, 0 retransmits"},
		"the whole port":     {"", "words=5 cnps=7 retrans=1 vf/1/words=25 vf/1/cnps=7 vf/1/retrans=3", "other", "plane 0: 1200 bytes, 70 CNPs, 40 retransmits"},
		"planes in hardware": {
			planes, "tx=60 eth_r0_p1/tx=40 cnps=7 vf/1/words=25 vf/1/retrans=3", "a",
			"plane 0: 600 bytes, 70 CNPs, 30 retransmits; plane 1: 400 bytes, 0 CNPs, 0 retransmits",
		},
	} {
		r := newRig(t, Adaptive)
		pods := strings.Fields(c.pods)
		for _, pod := range pods {
			r.PutRuns(fabric.Run{ID: pod, Interval: fabric.Interval{Start: start}, Allocations: []fabric.Allocation{{Node: "gpu1", Pod: pod}}})
		}
		for second := range 11 {
			line := "eth_r0_p0/vf/1/pod=a " + c.facts
			for counter := range strings.FieldsSeq(c.counters) {
				path, text, _ := strings.Cut(counter, "=")
				var rate int
				_, _ = fmt.Sscan(text, &rate)
				if !strings.HasPrefix(path, "eth") {
					path = "eth_r0_p0/" + path
				}
				line += fmt.Sprintf(" %s=%d", path, rate*second)
			}
			r.send("gpu1", line)
			r.wait(1)
		}
		r.flush()
		var totals [2][3]float64
		for _, s := range r.got.JobSamples {
			for i, x := range [...]float64{s.TxBytes, s.CNPHandled, s.Retransmits} {
				if s.RunID == pods[0] && !math.IsNaN(x) {
					totals[s.Plane][i] += x
				}
			}
		}
		var got []string
		for plane, total := range totals {
			if total != [3]float64{} {
				got = append(got, fmt.Sprintf("plane %d: %v bytes, %v CNPs, %v retransmits", plane, total[0], total[1], total[2]))
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDiagnosisSeesOnlyTheOpticsThatLostTheirSignal(t *testing.T) {
	r := newRig(t, Adaptive)
	r.play("swp1/dark=0 swp2/dark=0", "swp1/dark=0 swp2/dark=1")
	r.flush()
	for _, s := range r.samples {
		if s.Series.Port != "swp2" || s.Values.OrZero(fabric.OpticRxSignalLost) != 1 {
			t.Errorf("got a sample of %v", s.Series)
		}
	}
	if len(r.samples) == 0 {
		t.Error("there is no sample")
	}
}
