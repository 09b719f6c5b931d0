package explain

import (
	"encoding/json"
	"strings"
	"testing"

	"railscope/fabric"
)

func mustSay(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func TestTextStartsWithTheVerdictAndObeysNoUser(t *testing.T) {
	e := evidence(slowed(100, 130, 0), incident(fabric.LinkFlap, "leaf1:swp9", 100, 130))
	e.Run.Name, e.Hosts = "a\x1b[2J\nVerdict\u202eb", []Host{{Name: "gpu\r1\tx"}}
	var b strings.Builder
	err := Judge(e).WriteText(&b)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(b.String(), "The fabric slowed job 7: a flapping link at leaf1:swp9") || strings.ContainsAny(b.String(), "\x1b\r\t\u202e") {
		t.Errorf("%q", b.String())
	}
	mustSay(t, b.String(), "Fix leaf1:swp9. Look at leaf1:swp9.", `a\x1b[2J Verdict\u202eb`, "30 s, 10% of the run; 0.13 GPU-hours on 16 GPUs", "▁▁▁▁▁▁")
}

func TestCompare(t *testing.T) {
	a := Evidence{Record: record("before", at(-9000, -8700), steady), Topology: site()}
	b := evidence(slowed(0, 300, 0.7))
	b.Run.Allocations[1].Node = "gpu4"
	for place, second := range map[string]int{"leaf2": -5000, "leaf3": -5000, "leaf1": 900} {
		b.ConfigChanges = append(b.ConfigChanges, fabric.ConfigChange{Time: at(0, second).End, PortID: id(place), Name: fabric.QoSECN, Before: "3", After: "none"})
	}
	a.ConfigChanges = b.ConfigChanges
	for i, e := range []*Evidence{&a, &b} {
		e.Benchmarks = []fabric.Benchmark{{SizeBytes: 8, BusBandwidth: 1}, {SizeBytes: 1 << 30, BusBandwidth: 40e9 - 10e9*float64(i)}}
	}
	c := Compare(a, b)
	var text strings.Builder
	err := c.WriteText(&text)
	if err != nil {
		t.Fatal(err)
	}
	mustSay(t, text.String(), "By bus bandwidth, run run ran 25% slower than run before.", "40.0 GB/s 30.0 GB/s -25%",
		"Only A ran on gpu3.", "Only B ran on gpu4.", "leaf2 qos.ecn 3 none")
	if len(c.ConfigChanges) != 1 {
		t.Errorf("changes %v", c.ConfigChanges)
	}
	_, err = json.Marshal(Compare(a, Evidence{}))
	if err != nil {
		t.Error(err)
	}
}
