package metrics

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"

	"railscope/fabric"
)

func TestEveryFamilyIsWrittenOnceAsDeclared(t *testing.T) {
	e := mustNew(t, Config{}, fullBed().deps())
	text := get(e, "").Body.String()
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	if len(declared) != len(families) {
		t.Error("two families share a name")
	}

	current, seen := "", map[string]bool{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if words[0] == "#" {
			current = words[2]
			continue
		}
		if name, _, _ := strings.Cut(words[0], "{"); name != current || seen[words[0]] {
			t.Errorf("repeated, or outside its family: %s", line)
		}
		seen[words[0]] = true
	}

	parsed := scrape(t, e).families
	for _, f := range families {
		if parsed[f.name] == nil {
			t.Errorf("%s is declared and never written", f.name)
		}
		for _, m := range parsed[f.name].GetMetric() {
			for name := range labelsOf(m) {
				if !slices.Contains(strings.Fields(f.labels), name) {
					t.Errorf("%s has the undeclared label %s", f.name, name)
				}
			}
		}
	}
}

func TestTargets(t *testing.T) {
	b := fullBed()
	b.targets = append(b.targets, fabric.TargetState{Device: "leaf1", Source: "gnmi"})
	s := scrape(t, mustNew(t, Config{}, b.deps()))
	s.want("target_up", 1, 0)
	s.want("target_data_age_seconds", 1.5)
	s.want("target_clock_skew_seconds", -0.25)
	s.want("updates_total device=gpu1 source=agent", 99)
	s.want("values_skipped_total", 3, 0)
}

func FuzzLabelsAndValuesSurvive(f *testing.F) {
	f.Add(`a"b\c`+"\n} 1\r\x00é", "\xff", -0.5)
	f.Add("\xfe", "\xff", 1e300)
	f.Add(`\`, `\\`, float64(math.MaxInt64))
	f.Add("", `\n`, math.Inf(-1))
	f.Fuzz(func(t *testing.T, first, second string, value float64) {
		b := newBed()
		for _, name := range []string{first, second} {
			b.targets = append(b.targets, fabric.TargetState{Device: name, Up: true, SkewSeconds: value})
		}
		got := scrape(t, mustNew(t, Config{}, b.deps())).families["railscope_target_clock_skew_seconds"].GetMetric()
		name := labelsOf(got[0])["device"]
		if !utf8.ValidString(name) || (utf8.ValidString(first) && name != first) {
			t.Errorf("%q came back as %q", first, name)
		}
		if first != second && name == labelsOf(got[1])["device"] && !strings.Contains(first+second, "\uFFFD") {
			t.Errorf("%q and %q became the same label", first, second)
		}
		if all := labels("").with("device", first, "source", "s").appendAttributes(nil); first != "" && (len(all) != 2 || all[0].Value.AsString() != name) {
			t.Errorf("%q became the attributes %v", first, all)
		}
		if back := got[0].GetGauge().GetValue(); back != value && !math.IsNaN(value) {
			t.Errorf("%v came back as %v", value, back)
		}
	})
}

func TestGzipOnlyWhenAccepted(t *testing.T) {
	e := mustNew(t, Config{}, switchBed(2, 128).deps())
	plain := get(e, "").Body.Bytes()
	for offer, zipped := range map[string]bool{"gzip": true, "br, GZIP ; q=0.5": true, "gzip;q=0": false, "identity": false} {
		response := get(e, offer)
		body := io.Reader(response.Body)
		if zipped != (response.Header().Get("Content-Encoding") == "gzip") {
			t.Fatalf("%q gave the headers %v", offer, response.Header())
		}
		if zipped {
			var err error
			body, err = gzip.NewReader(body)
			if err != nil {
				t.Fatal(err)
			}
		}
		got, err := io.ReadAll(body)
		if err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%q gave another body: %v", offer, err)
		}
	}
}

func TestOtherMetricsCannotSpoilAScrape(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "railscope_rows_dropped_total"}, func() float64 { return 4 }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "railscope_target_up"}, func() float64 { return 7 }))
	var log bytes.Buffer
	deps := fullBed().deps()
	deps.Log = slog.New(slog.NewTextHandler(&log, nil))
	deps.Gatherer = prometheus.Gatherers{registry, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		return nil, errors.New("out of order")
	})}

	s := scrape(t, mustNew(t, Config{}, deps))
	s.want("rows_dropped_total", 4)
	s.want("target_up", 1)
	if !strings.Contains(log.String(), "out of order") || !strings.Contains(log.String(), "railscope_target_up") {
		t.Errorf("the log says %q", log.String())
	}
}

// stalledClient takes nothing until resume closes.
type stalledClient struct {
	*httptest.ResponseRecorder
	once            sync.Once
	stalled, resume chan struct{}
}

func (c *stalledClient) Write(data []byte) (int, error) {
	c.once.Do(func() { close(c.stalled) })
	<-c.resume
	return c.ResponseRecorder.Write(data)
}

func TestStalledClientsHoldUpNeitherIngestNorEachOther(t *testing.T) {
	deps := switchBed(2, 64).deps()
	var ingest sync.Mutex
	visitLive := deps.VisitLive
	deps.VisitLive = func(now fabric.Time, visit func([]fabric.Live)) {
		ingest.Lock()
		defer ingest.Unlock()
		visitLive(now, visit)
	}
	e := mustNew(t, Config{}, deps)
	want := get(e, "").Body.String()

	resume := make(chan struct{})
	var clients sync.WaitGroup
	for range maxScrapes {
		client := &stalledClient{ResponseRecorder: httptest.NewRecorder(), stalled: make(chan struct{}), resume: resume}
		clients.Go(func() {
			e.ServeHTTP(client, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			if client.Body.String() != want {
				t.Error("a slow client got another body")
			}
		})
		<-client.stalled
	}
	if !ingest.TryLock() {
		t.Fatal("a stalled scrape holds the lock of ingest")
	}
	ingest.Unlock()
	if response := get(e, ""); response.Code != http.StatusServiceUnavailable {
		t.Errorf("a scrape past the limit got %d", response.Code)
	}
	close(resume)
	clients.Wait()
	if response := get(e, ""); response.Code != http.StatusOK {
		t.Errorf("a later scrape got %d", response.Code)
	}
}

func TestBadConfigNamesTheSetting(t *testing.T) {
	for want, cfg := range map[string]Config{"use auto, all or unhealthy": {Ports: "some"}, "auto_max_ports": {AutoMaxPorts: -1}} {
		_, err := New(cfg, Deps{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", cfg, err)
		}
	}
}
