package recording

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/sim"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// rowLog is a normalizer, and the rows that it has given.
type rowLog struct {
	*normalize.Normalizer
	rows []string
}

func (l *rowLog) take(out normalize.Output) {
	for _, row := range out.Batch.Rows {
		l.rows = append(l.rows, fmt.Sprint(*row.Series, row.Interval, row.Estimated, row.Values))
	}
}

func TestReplayGivesTheRowsOfTheLiveRun(t *testing.T) {

	scenario := sim.Random(1)
	site, err := sim.New(scenario)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	recorder := NewRecorder(&file)
	recorder.now = func() time.Time { return site.Now().UTC() }
	live := rowLog{Normalizer: normalize.New(normalize.Config{Now: site.Now, Profiles: profile.Builtin()})}
	err = site.Connect(func(d sim.Device) (fabric.Sink, error) {
		feed, err := live.Feed(normalize.FeedConfig{Device: d.Name, Source: d.Source()})
		return recorder.Sink(d.Name, d.Source(), feed), err
	})
	site.Step(4 * time.Second)
	live.take(live.Flush(site.Now()))
	err = errors.Join(err, finish(recorder))
	if err != nil {
		t.Fatal(err)
	}

	reader, err := Open(saved(t, file.String())...)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	now, feeds := scenario.Start, map[string]*normalize.Feed{}
	replayed := rowLog{Normalizer: normalize.New(normalize.Config{Now: func() fabric.Time { return now }, Profiles: profile.Builtin()})}
	for record := reader.Next(); record != nil; record = reader.Next() {
		now = record.Time
		if feeds[record.Source] == nil {
			feeds[record.Source], err = replayed.Feed(normalize.FeedConfig{Device: record.Source, Source: record.Kind})
			if err != nil {
				t.Fatal(err)
			}
		}
		record.Send(feeds[record.Source])
	}
	now = site.Now()
	replayed.take(replayed.Flush(now))
	slices.Sort(live.rows)
	slices.Sort(replayed.rows)
	if len(live.rows) == 0 || !slices.Equal(live.rows, replayed.rows) {
		t.Errorf("%d rows live and %d replayed, which are not the same", len(live.rows), len(replayed.rows))
	}
}
