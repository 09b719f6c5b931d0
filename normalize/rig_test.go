package normalize

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// start is a whole hour.
const start = fabric.Time(1793696400000)

var benchProfiles = sync.OnceValue(func() *profile.Set {
	set, err := profile.Load("testdata/bench.yaml")
	if err != nil {
		panic(err)
	}
	return set
})

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// A rig drives a Normalizer on a clock of its own, and keeps all that it yields.
type rig struct {
	t failer
	*Normalizer
	now, skew fabric.Time
	feeds     map[string]*Feed
	got       fabric.Batch
	saved     map[fabric.Series]fabric.Saved
	samples   []fabric.Row
}

func newRig(t failer, resolution Resolution) *rig {
	r := &rig{t: t, now: start, saved: map[fabric.Series]fabric.Saved{}}
	r.boot(resolution)
	return r
}

// boot is also a restart after kill -9: only what was yielded survives.
func (r *rig) boot(resolution Resolution) {
	r.Normalizer = New(Config{Resolution: resolution, Profiles: benchProfiles(), Now: func() fabric.Time { return r.now }})
	r.feeds = map[string]*Feed{}
	for _, saved := range r.saved {
		r.Restore([]fabric.Saved{saved})
	}
}

// feed takes "device" or "device/source". A device whose name starts with gpu is a host.
func (r *rig) feed(name string) *Feed {
	if r.feeds[name] == nil {
		config := FeedConfig{Device: name, Source: "gnmi", Profile: "bench"}
		if device, source, ok := strings.Cut(name, "/"); ok {
			config.Device, config.Source = device, source
		}
		if strings.HasPrefix(name, "gpu") {
			config.Role = fabric.Host
		}
		feed, err := r.Feed(config)
		if err != nil {
			r.t.Fatalf("%v", err)
		}
		r.feeds[name] = feed
	}
	return r.feeds[name]
}

func (r *rig) path(text string) fabric.Path {
	path, err := fabric.ParsePath(text)
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	return path
}

// send writes "path=value" pairs, separated by spaces.
func (r *rig) send(device, pairs string) { r.sendAt(device, r.now+r.skew, pairs) }

func (r *rig) sendAt(device string, stamp fabric.Time, pairs string) {
	feed := r.feed(device)
	var readings []fabric.Reading
	for pair := range strings.FieldsSeq(pairs) {
		path, value, _ := strings.Cut(pair, "=")
		reading := fabric.TextReading(feed.Resolve(r.path(path)), value)
		n, err := strconv.ParseUint(value, 10, 64)
		if err == nil {
			reading = fabric.UintReading(reading.Slot, n)
		}
		readings = append(readings, reading)
	}
	feed.Write(int64(stamp)*1e6, readings)
}

// wait sweeps once a second.
func (r *rig) wait(seconds int) {
	for range seconds {
		r.keep(r.Sweep(r.now + 500))
		r.now += fabric.Second
	}
}

// play sends one line a second to the device sw; an empty line sends nothing.
func (r *rig) play(lines ...string) {
	for _, line := range lines {
		r.send("sw", line)
		r.wait(1)
	}
}

func (r *rig) flush() {
	for more := true; more; {
		out := r.Flush(r.now)
		r.keep(out)
		more = out.More
	}
}

func (r *rig) keep(out Output) {
	r.got.Rows = append(r.got.Rows, out.Batch.Rows...)
	r.got.JobSamples = append(r.got.JobSamples, out.Batch.JobSamples...)
	r.got.Facts = append(r.got.Facts, out.Batch.Facts...)
	r.got.Ports = append(r.got.Ports, out.Batch.Ports...)
	r.got.Runs = append(r.got.Runs, out.Batch.Runs...)
	r.samples = append(r.samples, out.Samples...)
	for _, saved := range out.Batch.Saved {
		saved.Counters = slices.Clone(saved.Counters)
		r.saved[*saved.Series] = saved
	}
}

// rows lists the rows that have a counter.
func (r *rig) rows(c fabric.Counter) (rows []fabric.Row) {
	for _, row := range r.got.Rows {
		if row.Series.Scope == c.Scope() && row.Values.Has(c) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *rig) column(c fabric.Counter) (values []float64) {
	for _, row := range r.rows(c) {
		values = append(values, row.Values.OrZero(c))
	}
	return values
}

func (r *rig) sum(c fabric.Counter) (sum float64) {
	for _, value := range r.column(c) {
		sum += value
	}
	return sum
}

// expect flushes, and compares a counter's value in each row.
func (r *rig) expect(c fabric.Counter, want ...float64) {
	r.t.Helper()
	r.flush()
	if got := r.column(c); !slices.Equal(got, want) {
		r.t.Errorf("%v = %v, want %v", c, got, want)
	}
}

func (r *rig) expectSum(c fabric.Counter, want float64) {
	r.t.Helper()
	r.flush()
	if got := r.sum(c); got != want {
		r.t.Errorf("sum of %v = %.0f, want %.0f; rows %.0f", c, got, want, r.column(c))
	}
}

// spans spells each row as "start-end" in seconds, with a ~ if it is estimated.
func (r *rig) spans(c fabric.Counter) string {
	var spans []string
	for _, row := range r.rows(c) {
		span := strconv.FormatFloat((row.Start-start).Seconds(), 'f', -1, 64) + "-" + strconv.FormatFloat((row.End-start).Seconds(), 'f', -1, 64)
		if row.Estimated {
			span += "~"
		}
		spans = append(spans, span)
	}
	return strings.Join(spans, " ")
}

func (r *rig) expectSpans(c fabric.Counter, want string) {
	r.t.Helper()
	r.flush()
	if got := r.spans(c); got != want {
		r.t.Errorf("rows of %v cover %q, want %q", c, got, want)
	}
}

func (r *rig) live(scope fabric.Scope) (found []fabric.Live) {
	r.VisitLive(r.now, func(device []fabric.Live) {
		for _, state := range device {
			if state.Series.Scope == scope {
				found = append(found, state)
			}
		}
	})
	return found
}
