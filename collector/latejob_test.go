package collector

import (
	"fmt"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/normalize"
)

// A lateJobCase gives what each counter of gpu1's eth0 grows by in a second, or with a slash in front the value of a fact.
type lateJobCase struct {
	leaves map[string]string
	// nics are what the job holds, and others what a second job does.
	nics, others []string
	want         string
}

const (
	portBytes = "ethtool/counter[name=tx_bytes_phy]/value"
	pfWords   = "rdma/counter[name=port_xmit_data]/value"
	pfCNPs    = "rdma/counter[name=rp_cnp_handled]/value"
	paused    = "ethtool/counter[name=rx_prio3_pause_duration]/value"
	vf1, vf2  = "0000:13:00.4", "0000:13:00.5"
)

func ofVF(vf, leaf string) string { return "vfs/vf[pci-address=" + vf + "]/" + leaf }

func TestAJobThatIsKnownLateGetsTheSameFigures(t *testing.T) {
	withVFs := map[string]string{
		portBytes: "3000", pfWords: "0", pfCNPs: "7", paused: "1000", ofVF(vf1, "state/hidden"): "/on", ofVF(vf2, "state/hidden"): "/on",
		ofVF(vf1, pfWords): "100", ofVF(vf1, "rdma/counter[name=vport_roce_adp_retrans]/value"): "2", ofVF(vf2, pfWords): "200",
	}
	for name, c := range map[string]lateJobCase{
		"RDMA bytes":           {leaves: map[string]string{portBytes: "3000", pfWords: "500", pfCNPs: "7", paused: "1000"}, want: "240000 840 <nil> 120 120"},
		"port bytes alone":     {leaves: map[string]string{portBytes: "3000"}, want: "360000 <nil> <nil> <nil> 120"},
		"a shared RDMA device": {leaves: map[string]string{portBytes: "3000", pfWords: "500", "state/shared-rdma": "/on"}, want: "360000 <nil> <nil> <nil> 120"},
		"a port with VFs":      {leaves: withVFs, want: "144000 840 240 120 120"},
		"one VF":               {leaves: withVFs, nics: []string{vf1}, want: "48000 840 240 120 120"},
		"beside another job":   {leaves: withVFs, nics: []string{vf1}, others: []string{vf2}, want: "48000 <nil> 240 120 120"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, late := range []bool{false, true} {
				got := c.play(t, late)
				if got != fmt.Sprint(c.want, " ", late) {
					t.Errorf("known late: %t; bytes, CNPs, retransmits, paused ms, measured seconds and estimated are %s, want %s", late, got, c.want)
				}
			}
		})
	}
}

// play runs a job for the middle two of four minutes.
func (c lateJobCase) play(t *testing.T, late bool) string {
	s := newSite(t, "")
	start := fabric.Now()/fabric.Hour*fabric.Hour - 2*fabric.Hour
	now := start
	backfill, err := NewBackfill(t.Context(), s.config(), start, func() fabric.Time { return now }, s.logger())
	s.must(err)
	during := fabric.Interval{Start: start + fabric.Minute, End: start + 3*fabric.Minute}
	runs := []fabric.Run{{ID: "a", JobID: "a", Interval: during, Allocations: []fabric.Allocation{{Node: "gpu1", NICs: c.nics, Interval: during}}}}
	if c.others != nil {
		runs = append(runs, fabric.Run{ID: "b", JobID: "b", Interval: during, Allocations: []fabric.Allocation{{Node: "gpu1", NICs: c.others, Interval: during}}})
	}
	if !late {
		backfill.PutRuns(runs...)
	}
	sink, err := backfill.Sink(normalize.FeedConfig{Device: "gpu1", Source: "agent"})
	s.must(err)
	for second := range uint64(240) {
		now = start + fabric.Time(second)*fabric.Second
		var readings []fabric.Reading
		for leaf, text := range c.leaves {
			path, err := fabric.ParsePath("/nics/nic[name=eth0]/" + leaf)
			s.must(err)
			var rate uint64
			_, _ = fmt.Sscan(text, &rate) // a fact has none
			reading := fabric.UintReading(sink.Resolve(path), rate*second)
			fact, isFact := strings.CutPrefix(text, "/")
			if isFact {
				reading = fabric.TextReading(reading.Slot, fact)
			}
			readings = append(readings, reading)
		}
		sink.Write(now.UTC().UnixNano(), readings)
		s.must(backfill.Sweep(t.Context(), now))
	}
	backfill.PutRuns(runs...)
	s.must(backfill.Close(t.Context(), now))
	return s.query(`SELECT CAST(ROUND(SUM(tx_bytes)) AS integer), CAST(ROUND(SUM(cnp_handled)) AS integer), CAST(ROUND(SUM(retransmits)) AS integer),
		CAST(ROUND(1000 * SUM(pause_rx_seconds)) AS integer), CAST(ROUND(SUM(measured_seconds)) AS integer),
		CASE WHEN MAX(estimated) THEN 'true' ELSE 'false' END FROM job_samples WHERE job_id = 'a'`)
}
