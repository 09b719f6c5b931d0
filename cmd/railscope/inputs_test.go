package main

import (
	"context"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

func TestInspectGivesTheRightResultOfEachHardCase(t *testing.T) {
	for file, want := range map[string]struct {
		// rows has a part of each row, in order. A refusal has none.
		rows []string
		says string
	}{
		"14-nccl-wrong-values/wrong.log":     {rows: []string{",true", ",true", ",true"}, says: "wrong values"},
		"16-unknown-layout/notif.json":       {says: "layout that railscope does not read"},
		"17-sacct-names/pipe.txt":            {rows: []string{"501,prep,", "502,lr|sweep,", "503,eval,"}},
		"17-sacct-names/quote.txt":           {rows: []string{`501,"""big run",`, "502,sweep,", "503,eval,"}},
		"18-inspect-refusals/bad-length.csv": {says: `line 2: length "about 2.5"`},
		"18-inspect-refusals/pod.yaml":       {rows: []string{"gpu01,ml/trainer-0,0000:19:00.2", "gpu01,ml/trainer-0,0000:29:00.2"}},
		"18-inspect-refusals/rdma.txt":       {rows: []string{"cnp_sent,9000", "cnp_handled,8800", "ecn_received,9100", "retransmits,41", "ack_timeouts,5", "out_of_sequence,340", "sequence_errors,77", "out_of_buffer,12", "nic.rdma_device", "rx_write_requests"}},
		"18-inspect-refusals/wildcard.json":  {rows: []string{"Ethernet16,3,queue.pause_rx_frames,61,", "Ethernet24,3,queue.pause_rx_frames,2,"}},
		"19-repeated-headers/plan.csv":       {rows: []string{"leaf1,53,spine1,1,", "gpu01,ocp/1,leaf1,1,", "gpu01,pcie-slot1/1,leaf1,2,"}},
		"20-short-port-names/plan.csv":       {rows: []string{"edge1,HundredGigE0/1/0/32,edge3,Hu0/1/0/0,"}},
	} {
		var stdout, stderr strings.Builder
		code := run(context.Background(), []string{"inspect", "--format=csv", testenv.Shared(t, "inputs", file)}, &stdout, &stderr)
		rows := strings.Split(strings.TrimSpace(stdout.String()), "\n")[1:]
		refused := code != 0
		if refused != (want.rows == nil) || len(rows) != len(want.rows) || !strings.Contains(stderr.String(), want.says) {
			t.Errorf("%s: exit %d\n%s%s", file, code, &stdout, &stderr)
			continue
		}
		for i, row := range rows {
			if !strings.Contains(row, want.rows[i]) {
				t.Errorf("%s: row %q lacks %q", file, row, want.rows[i])
			}
		}
	}
}
