package jobfile

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
)

type testSink struct {
	puts    chan []fabric.Run
	down    error
	skipped int
}

func (s *testSink) Put(runs ...fabric.Run) { s.puts <- runs }
func (s *testSink) Down(err error)         { s.down = err }
func (s *testSink) Skip(error)             { s.skipped++ }

func newSource(t *testing.T, content string) (*Source, *testSink) {
	sink := &testSink{puts: make(chan []fabric.Run, 10)}
	source, err := New(Config{File: save(t, content)}, sink, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return source, sink
}

// rewrite saves the file as if at an hour of the day that the jobs run on.
func rewrite(t *testing.T, path, content string, hour int) {
	when := time.Date(2026, 3, 4, hour, 0, 0, 0, time.UTC)
	err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "@", "2026-03-04 ")), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	err = os.Chtimes(path, when, when)
	if err != nil {
		t.Fatal(err)
	}
}

func TestChanges(t *testing.T) {
	const finished, running = "1,,a,@08:00,@09:00\n", "2,,b,@10:00,\n"
	for name, c := range map[string]struct {
		content, want string
		down          bool
		skipped       int
	}{
		"saved again":              {content: header + running + finished},
		"job ends":                 {content: header + finished + "2,,b,@10:00,@11:30\n", want: "2 b 10:00-11:30"},
		"start corrected":          {content: header + finished + "2,,b,@10:05,\n", want: "2  10:00- withdrawn; 2 b 10:05-"},
		"old start corrected":      {content: header + running + "1,,a,@07:00,@09:00\n", want: "1  08:00-09:00 withdrawn; 1 a 07:00-09:00"},
		"old job renamed":          {content: header + running + "1,llm,a,@08:00,@09:00\n", want: "1 a 08:00-09:00"},
		"old job's node corrected": {content: header + running + "1,,c,@08:00,@09:00\n", want: "1 c 08:00-09:00"},
		"old end corrected":        {content: header + running + "1,,a,@08:00,@09:10\n", want: "1 a 08:00-09:10"},
		"user and GPUs added":      {content: "job_id,nodes,start,end,user,gpus\n1,a,@08:00,@09:00,ada,\n2,b,@10:00,,,8\n", want: "1 a 08:00-09:00; 2 b 10:00-"},
		"requeued in place":        {content: header + finished + "2,,c,@11:30,\n", want: "2 b 10:00-11:30; 2 c 11:30-"},
		"old job rotated out":      {content: header + running},
		"running job not listed":   {content: header + finished, want: "2 b 10:00-12:00"},
		"row turns bad":            {content: header + finished + "2,,b,soon,\n", skipped: 1},
		"emptied":                  {content: "", down: true},
		"stalled before an end":    {content: header + "1,,a,@08:00,", down: true},
		"stalled in a new version": {content: header + "3,,c,@11:00,\n4,,", want: "3 c 11:00-", skipped: 1},
	} {
		t.Run(name, func(t *testing.T) {
			source, sink := newSource(t, "")
			rewrite(t, source.path, header+finished+running, 11)
			source.look()
			got := describe(<-sink.puts...)
			if got != "1 a 08:00-09:00; 2 b 10:00-" {
				t.Fatalf("at first: %s", got)
			}
			rewrite(t, source.path, c.content, 12)
			source.look()
			if len(sink.puts) > 0 || sink.down != nil {
				t.Fatal("read a file that was still changing")
			}
			source.look()
			source.look()
			var changes []string
			for len(sink.puts) > 0 {
				for _, run := range <-sink.puts {
					changes = append(changes, describe(run))
				}
			}
			slices.Sort(changes)
			if got := strings.Join(changes, "; "); got != c.want || (sink.down != nil) != c.down || sink.skipped != c.skipped {
				t.Errorf("got %q, down %v, %d skipped; want %+v", got, sink.down, sink.skipped, c)
			}
		})
	}
}

func TestMissingFileIsReportedUntilItComes(t *testing.T) {
	source, sink := newSource(t, "")
	source.path += ".later"
	source.look()
	if sink.down == nil {
		t.Error("not reported")
	}
	rewrite(t, source.path, header+"1,,a,@08:00,\n", 9)
	source.look()
	if sink.down != nil || len(sink.puts) != 1 {
		t.Errorf("down %v, %d puts", sink.down, len(sink.puts))
	}
}

func TestRunFollowsTheFile(t *testing.T) {
	source, sink := newSource(t, header+"1,,a,2026-03-04 08:00,\n")
	done := make(chan error)
	go func() { done <- source.Run(t.Context()) }()
	t.Cleanup(func() { <-done })
	for _, want := range []string{"1 a 08:00-", "1 a 08:00-09:00"} {
		select {
		case runs := <-sink.puts:
			if describe(runs...) != want {
				t.Fatalf("got %s, want %s", describe(runs...), want)
			}
		case <-time.After(time.Minute):
			t.Fatal("no change came")
		}
		rewrite(t, source.path, header+"1,,a,@08:00,@09:00\n", 9)
	}
}
