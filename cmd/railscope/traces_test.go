package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

// The traces come from a packet-level model that shares nothing with our simulator. Diagnosis and
// verdicts are checked on all of them in their own packages; this takes two through the commands.
func TestTracesThroughTheCommands(t *testing.T) {
	for _, name := range []string{"storm-spreading", "ecmp-imbalance"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), name)
			must(t, os.CopyFS(dir, os.DirFS(testenv.Shared(t, "traces", name))))
			var want struct {
				Kind       fabric.IncidentKind
				Link       []string
				Start, End fabric.Time
				Verdicts   map[string]string
			}
			must(t, json.Unmarshal(readFile(t, filepath.Join(dir, "answer.json")), &want))
			config := "--config=" + filepath.Join(dir, "railscope.yaml")
			succeed(t, "replay", config, filepath.Join(dir, "telemetry.jsonl.gz"))

			var got []fabric.Incident
			must(t, json.Unmarshal(succeed(t, "incidents", config, "--format=json"), &got))
			near := func(a, b fabric.Time) bool { return max(a-b, b-a) <= 3*fabric.Second }
			if len(got) != 1 || got[0].Kind != want.Kind || !slices.Contains(want.Link, got[0].String()) || !near(got[0].Start, want.Start) || !near(got[0].End, want.End) {
				t.Errorf("got %+v, want %+v", got, want)
			}
			for job, verdict := range want.Verdicts {
				var report struct{ Verdict string }
				must(t, json.Unmarshal(succeed(t, "explain", config, "--format=json", job), &report))
				if report.Verdict != verdict {
					t.Errorf("job %s: %s, want %s", job, report.Verdict, verdict)
				}
			}
		})
	}
}
