package diagnose_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/internal/diagnose"
	"railscope/internal/testenv"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/jobfile"
	"railscope/sources/plan"
	"railscope/sources/recording"
)

// answer is what a trace is known to hold.
type answer struct {
	Kind       fabric.IncidentKind
	Link       []string
	Start, End fabric.Time
	Verdicts   map[string]string
}

func TestPacketLevelTraces(t *testing.T) {
	files, err := filepath.Glob(testenv.Shared(t, "traces", "*", "answer.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no traces: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			t.Parallel()
			var want answer
			data, err := os.ReadFile(file)
			must(t, err)
			must(t, json.Unmarshal(data, &want))
			want.check(t, replay(t, filepath.Dir(file)))
		})
	}
}

func (want answer) check(t *testing.T, got []fabric.Incident) {
	for _, i := range got {
		t.Logf("%s %s %s to %s, confidence %v, jobs %v\n%s\n%s", i.Kind, i.PortID, i.Start, i.End, i.Confidence, i.Jobs, i.Summary, strings.Join(i.Evidence, "\n"))
	}
	if len(got) != min(1, len(want.Kind)) {
		t.Fatalf("%d incidents, want only %q", len(got), want.Kind)
	}
	near := func(a, b fabric.Time) bool { return max(a-b, b-a) <= 3*fabric.Second }
	for _, i := range got {
		if i.Kind != want.Kind || !slices.Contains(want.Link, i.PortID.String()) || !near(i.Start, want.Start) || !near(i.End, want.End) {
			t.Errorf("want %s at %v from %s to %s", want.Kind, want.Link, want.Start, want.End)
		}
		for job, verdict := range want.Verdicts {
			if verdict != "not_fabric" && !slices.Contains(i.Jobs, job) {
				t.Errorf("job %s was slowed by the incident, but is not listed", job)
			}
		}
	}
}

// replay returns the last state of each incident that the trace in dir gives.
func replay(t *testing.T, dir string) []fabric.Incident {
	cables, err := plan.Load(filepath.Join(dir, "cabling.csv"), plan.Options{})
	must(t, err)
	runs, _, err := jobfile.Load(filepath.Join(dir, "jobs.csv"))
	must(t, err)
	reader, err := recording.Open(filepath.Join(dir, "telemetry.jsonl.gz"))
	must(t, err)
	defer reader.Close()

	record := reader.Next()
	now, sweep := record.Time, record.Time+fabric.Second
	n := normalize.New(normalize.Config{Now: func() fabric.Time { return now }, Profiles: profile.Builtin()})
	n.SetPlan(cables)
	n.PutRuns(runs...)
	d, feeds := diagnose.New(diagnose.Config{}), map[string]*normalize.Feed{}
	var incidents []fabric.Incident
	store := func(changed []fabric.Incident) {
		for _, c := range changed {
			incidents = append(slices.DeleteFunc(incidents, func(i fabric.Incident) bool { return i.ID == c.ID }), c)
		}
	}
	for ; record != nil; record = reader.Next() {
		for ; sweep <= record.Time; sweep += fabric.Second {
			now = sweep
			out := n.Sweep(now)
			d.Observe(out.Samples, out.Site)
			store(d.Step(now))
		}
		now = max(now, record.Time)
		if feeds[record.Source] == nil {
			device, _, _ := strings.Cut(record.Source, ":")
			feeds[record.Source], err = n.Feed(normalize.FeedConfig{Device: device, Source: "gnmi"})
			must(t, err)
		}
		record.Send(feeds[record.Source])
	}
	out := n.Flush(now)
	d.Observe(out.Samples, out.Site)
	store(d.Finish(now))
	return incidents
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
