package recording

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"math"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"railscope/fabric"
	"railscope/internal/dev/testenv/property"
)

func finish(recorder *Recorder) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return recorder.Run(ctx)
}

func drawPath(t *rapid.T) (path fabric.Path) {
	for range rapid.IntRange(1, 3).Draw(t, "depth") {
		elem := fabric.Elem{Name: rapid.StringMatching(`[a-c:/\[\\"]{1,4}`).Draw(t, "name")}
		if rapid.Bool().Draw(t, "keyed") {
			elem.Keys = []fabric.Key{{Name: "k", Value: rapid.String().Draw(t, "key")}}
		}
		path = append(path, elem)
	}
	return path
}

func TestReplayRepeatsWhatTheSourceDid(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		var live, replayed journal
		recorder := NewRecorder(&file)
		sink := recorder.Sink("leaf01", "nvue", &live)
		if plan := sink.Plan([]string{"openconfig-qos"}); plan.Profile != "journal" {
			t.Fatalf("plan %v is not the next sink's", plan)
		}
		for range rapid.IntRange(1, 4).Draw(t, "writes") {
			slot := func() fabric.Slot { return sink.Resolve(drawPath(t)) }
			sink.Write(rapid.Int64Min(0).Draw(t, "stamp"), []fabric.Reading{
				fabric.UintReading(slot(), rapid.Uint64().Draw(t, "uint")),
				fabric.FloatReading(slot(), rapid.Float64().Draw(t, "float")),
				fabric.FloatReading(slot(), rapid.SampledFrom([]float64{3, math.NaN(), math.Inf(-1)}).Draw(t, "odd")),
				fabric.TextReading(slot(), rapid.String().Draw(t, "text")),
				{Slot: slot(), Kind: fabric.Binary, Data: rapid.SliceOf(rapid.Byte()).Draw(t, "binary")},
			})
			sink.Prune(drawPath(t))
			sink.Delete(drawPath(t))
			sink.Down(errors.New("lost"))
		}
		err := errors.Join(finish(recorder), Read("file", file.Bytes(), &replayed))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(live.lines, replayed.lines); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestKilledRecordingHasKindAndTimeOfReceipt(t *testing.T) {
	var file bytes.Buffer
	recorder := NewRecorder(gzip.NewWriter(&file)) // never closed
	recorder.now = func() time.Time { return time.UnixMilli(1700000000123) }
	sink := recorder.Sink("gpu01", "agent", &journal{})
	sink.Write(5, []fabric.Reading{fabric.UintReading(sink.Resolve(fabric.Path{{Name: "a"}}), 1)})
	err := finish(recorder)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Open(saved(t, file.String())...)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got := r.Next(); got.Source != "gpu01" || got.Kind != "agent" || got.Time != 1700000000123 {
		t.Errorf("got %+v", got)
	}
	if records, dropped := recorder.Counts(); records != 1 || dropped != 0 {
		t.Errorf("%d records, %d dropped", records, dropped)
	}
}

func TestFailedOutputEndsTheRecorder(t *testing.T) {
	readOnly, err := os.Open(saved(t, "")[0])
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	recorder := NewRecorder(readOnly)
	recorder.Sink("leaf01", "gnmi", &journal{}).Down(errors.New("lost"))
	err = recorder.Run(t.Context())
	if err == nil {
		t.Error("no error")
	}
}
