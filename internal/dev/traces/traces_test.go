package traces

import (
	"encoding/json"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"railscope/collector"
	"railscope/internal/analysis/explain"
	"railscope/internal/dev/testenv"
	"railscope/sources/recording"
	"railscope/store"
)

var other = flag.String("traces", "", "grade the folders that this pattern matches, in place of the shared ones")

// disputed are the traces whose own README calls their answer open to dispute. A miss there is shown, and is no failure.
var disputed = []string{"traces-ns3/incast-mild", "traces-ns3/healthy-spray"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOutsideTraces(t *testing.T) {
	pattern := *other
	if pattern == "" {
		pattern = filepath.Join(filepath.Dir(testenv.Shared(t, "traces")), "traces*", "*")
	}
	answers, err := filepath.Glob(filepath.Join(pattern, "answer.json"))
	if err != nil || len(answers) == 0 {
		t.Fatalf("no traces in %s: %v", pattern, err)
	}
	for _, file := range answers {
		dir := filepath.Dir(file)
		name := filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			misses := gradeFolder(t, dir)
			if slices.Contains(disputed, name) {
				t.Logf("open to dispute: %q", misses)
			} else if len(misses) > 0 {
				t.Error(strings.Join(misses, "\n"))
			}
		})
	}
}

func gradeFolder(t *testing.T, dir string) (misses []string) {
	data, err := os.ReadFile(filepath.Join(dir, "answer.json"))
	must(t, err)
	var want answer
	must(t, json.Unmarshal(data, &want))

	history := replay(t, dir)
	incidents, err := history.Incidents(t.Context(), store.IncidentFilter{})
	must(t, err)
	for _, i := range incidents {
		t.Logf("%s at %s (%s), %s to %s, confidence %v, suspects %v: %s", i.Kind, i.PortID, i.Peer, i.Start, i.End, i.Confidence, i.Suspects, strings.Join(i.Evidence, " "))
	}
	misses = want.gradeIncidents(incidents)
	for _, job := range want.jobs() {
		report, err := explain.Explain(t.Context(), history, explain.Query{Job: job})
		must(t, err)
		t.Logf("%s: %s %s", report.Verdict, report.Summary, strings.Join(report.Evidence, " "))
		misses = append(misses, want.gradeReport(job, report)...)
	}
	return misses
}

func replay(t *testing.T, dir string) *store.Reader {
	config, err := collector.LoadConfig(filepath.Join(dir, "railscope.yaml"))
	must(t, err)
	config.DataDir = t.TempDir()
	records, err := recording.Open(filepath.Join(dir, "telemetry.jsonl.gz"))
	must(t, err)
	defer records.Close()
	_, err = collector.Replay(t.Context(), config, records, slog.New(slog.DiscardHandler))
	must(t, err)
	history, err := config.OpenHistory()
	must(t, err)
	t.Cleanup(func() { must(t, history.Close()) })
	return history
}
