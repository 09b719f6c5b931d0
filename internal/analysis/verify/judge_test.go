package verify

import (
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
)

func TestTheFECTail(t *testing.T) {
	id := fabric.PortID{Device: "leaf01", Port: "swp1"}
	for name, c := range map[string]struct {
		model                      string
		tail                       float64
		failure, doubt, notChecked string
	}{
		"a clean link":           {model: "SN5600"},
		"a tail":                 {model: "SN5600", tail: 3, failure: "7 or more bad symbols at leaf01:swp1: 3"},
		"a tail on an SN5610":    {model: "SN5610", tail: 3, doubt: "4475074"},
		"a cumulative histogram": {model: "SN5600", tail: 9000, notChecked: "the FEC histogram"},
	} {
		facts := fabric.NewFacts([]fabric.Fact{{PortID: fabric.PortID{Device: id.Device}, Name: fabric.SystemModel, Value: c.model}})
		j := judge{Snapshot: audit.NewSnapshot(0, fabric.Site{Facts: facts}, audit.Past{})}
		var row fabric.Row
		row.Values.Set(fabric.PortFECCorrectedBits, 1200)
		row.Values.Set(fabric.PortFECTailBlocks, c.tail)
		var got trial
		j.judgeTail(&got, id, &row, audit.BitErrorsOf(&row))
		for _, list := range []struct {
			lines []string
			want  string
		}{{got.failures, c.failure}, {got.doubts, c.doubt}, {got.Unchecked, c.notChecked}} {
			text := strings.Join(list.lines, "\n")
			if !strings.Contains(text, list.want) || list.want == "" && text != "" {
				t.Errorf("%s: got %q, want %q", name, text, list.want)
			}
		}
	}
}
