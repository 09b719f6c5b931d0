package shard

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"railscope/fabric"
	"railscope/internal/dev/testenv/property"
	"railscope/store"
)

func TestPlansSettleOnEvenSharesAndMoveLittle(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var members []store.Member
		for i := range rapid.IntRange(1, 7).Draw(t, "members") {
			members = append(members, store.Member{Epoch: store.Epoch(i + 1)})
		}
		wanted, owners := map[string]Kind{}, map[string]store.Epoch{"removed": 1}
		for i := range rapid.IntRange(0, 60).Draw(t, "devices") {
			name := fmt.Sprint("d", i)
			wanted[name] = Kind(rapid.Bool().Draw(t, "kind"))
			if owner := rapid.IntRange(0, len(members)).Draw(t, "owner"); owner > 0 {
				owners[name] = store.Epoch(owner)
			}
		}
		released := map[string]bool{}
		for round, settled := 0, false; !settled; round++ {
			settled = true
			if round > 5 {
				t.Fatalf("still moving: %v", owners)
			}
			for _, member := range members {
				m := plan(member.Epoch, members, owners, wanted, nil)
				settled = settled && len(m.claim)+len(m.release) == 0
				for _, name := range m.release {
					if owners[name] != member.Epoch || released[name] {
						t.Fatalf("%s is given up twice, or by another than its owner", name)
					}
					released[name] = true
					delete(owners, name)
				}
				for _, name := range m.claim {
					if owners[name] != 0 {
						t.Fatalf("%s is claimed from its owner", name)
					}
					owners[name] = member.Epoch
				}
			}
		}
		if !slices.Equal(slices.Sorted(maps.Keys(owners)), slices.Sorted(maps.Keys(wanted))) {
			t.Fatalf("owners %v, wanted %v", owners, wanted)
		}
		for _, kind := range []Kind{Switch, Host} {
			counts := make([]int, len(members))
			for name, owner := range owners {
				if wanted[name] == kind {
					counts[owner-1]++
				}
			}
			if slices.Max(counts)-slices.Min(counts) > 1 {
				t.Fatalf("shares are %v", counts)
			}
		}
	})
}

func TestADeviceThatItsMemberLeavesAloneIsTakenInTheEnd(t *testing.T) {
	members, wanted := []store.Member{{Epoch: 1}, {Epoch: 2}}, map[string]Kind{"a": Switch}
	if m := plan(2, members, nil, wanted, nil); m.claim != nil {
		t.Errorf("claims %v out of turn", m.claim)
	}
	if m := plan(2, members, nil, wanted, map[string]bool{"a": true}); !slices.Equal(m.claim, []string{"a"}) {
		t.Errorf("claims %v", m.claim)
	}
}

// busyFrame has a port, its RoCE queue and its CNP queue for each of some ports, as samples and as live states.
func busyFrame(ports int) (f *frame, rows []fabric.Row, live []fabric.Live) {
	f, numbers := &frame{Renumber: true, Live: new(table)}, numbering{}
	for i := range 3 * ports {
		series := &fabric.Series{PortID: fabric.PortID{Device: fmt.Sprint("leaf", i/3/128), Port: fmt.Sprint("swp", i/3%128)}, Index: fabric.None}
		if i%3 > 0 {
			series.Scope, series.Index = fabric.ScopeQueue, fabric.Index(i%3*3)
		}
		row := fabric.Row{Series: series, Interval: fabric.Interval{Start: 1767571200000, End: 1767571201000}}
		for n, c := range series.Scope.Counters()[:12] {
			row.Values.Set(c, float64((41_500_000_013+i)>>(n*4)*(1-i%3/2)))
		}
		state := fabric.Live{Series: series, Totals: row.Values, RecentSeconds: 30.5, PausePeak: [2]float64{0.25, 1}}
		f.Samples.addSample(numbers.of(series, f), &row)
		f.Live.addLive(numbers.of(series, f), &state)
		rows, live = append(rows, row), append(live, state)
	}
	return f, rows, live
}

func encoded(t testing.TB, f *frame) []byte {
	var wire bytes.Buffer
	err := writeFrame(&wire, f)
	if err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func receive(wire []byte, known *dictionary) (*frame, error) {
	f, err := readFrame(bytes.NewReader(wire))
	if err != nil {
		return nil, err
	}
	return f, known.take(f)
}

func TestFramesArriveWhole(t *testing.T) {
	sent, rows, live := busyFrame(130)
	var known dictionary
	f, err := receive(encoded(t, sent), &known)
	if err != nil {
		t.Fatal(err)
	}
	var got []fabric.Live
	var sizes []int
	f.Live.visitLive(known.series, func(device []fabric.Live) { got, sizes = append(got, device...), append(sizes, len(device)) })
	if diff := cmp.Diff(rows, f.Samples.samples(known.series, nil)) + cmp.Diff(live, got) + cmp.Diff([]int{384, 6}, sizes); diff != "" {
		t.Error(diff)
	}
	first := known.series[0]
	_, err = receive(encoded(t, sent), &known)
	if err != nil || len(known.series) != len(rows) || known.series[0] != first {
		t.Errorf("after a renumbering there are %d series, or one has moved: %v", len(known.series), err)
	}
	_, err = receive([]byte("HTTP/1.1 400"), &known)
	if err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
		t.Errorf("an oversized frame gives %v", err)
	}
}

func FuzzFrame(f *testing.F) {
	sent, _, _ := busyFrame(1)
	f.Add(encoded(f, sent))
	sent.Samples.Series[0] = 9
	f.Add(encoded(f, sent))
	f.Fuzz(func(t *testing.T, wire []byte) {
		var known dictionary
		got, err := receive(wire, &known)
		if err != nil {
			return
		}
		if rows := got.Samples.samples(known.series, nil); len(rows) != len(got.Samples.Series) {
			t.Errorf("%d rows of %d", len(rows), len(got.Samples.Series))
		}
		if got.Live != nil {
			got.Live.visitLive(known.series, func([]fabric.Live) {})
		}
	})
}

func TestAdvertisedURL(t *testing.T) {
	for _, c := range []struct{ variable, key, listening, want string }{
		{"", "", "http://10.0.0.1:19804", "http://10.0.0.1:19804"},
		{"", "https://a:1/", "http://[::]:19804", "https://a:1"},
		{"http://b:2\n", "https://a:1", "", "http://b:2"},
		{"", "", "http://[::]:19804", "set RAILSCOPE_SHARD_URL"},
		{"10.0.0.1:19804", "", "", "write it as http://HOST:PORT"},
		{"http://user:secret@b:2", "", "", "without a password"},
	} {
		t.Setenv(URLVariable, c.variable)
		got, err := Config{URL: c.key}.advertised(c.listening)
		if err == nil && got != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
	err := (Config{Lease: time.Millisecond}).Validate()
	if err == nil {
		t.Error("a lease of a millisecond is accepted")
	}
}

func TestAFolderThatLeavesTheShardsForgetsItsSavedValues(t *testing.T) {
	dir := t.TempDir()
	history, err := store.Open(store.Config{}, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer history.Close()
	counters := func() int {
		err := Dissolve(dir, history)
		saved, _ := history.Saved()
		if err != nil || len(saved) != 1 {
			t.Fatal(saved, err)
		}
		return len(saved[0].Counters)
	}
	err = history.Append(&fabric.Batch{Saved: []fabric.Saved{{Series: &fabric.Series{}, Counters: []fabric.SavedCounter{{Raw: 1}}}}})
	if err != nil {
		t.Fatal(err)
	}
	if counters() != 1 {
		t.Error("a folder that was never a shard's lost its saved values")
	}
	err = (state{}).save(dir)
	if err != nil || counters() != 0 {
		t.Errorf("the saved values stay: %v", err)
	}
}
