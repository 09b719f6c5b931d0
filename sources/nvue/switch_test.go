package nvue

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
)

type value struct {
	port    string
	index   fabric.Index
	counter fabric.Counter
	want    float64
}

type fact struct {
	port       string
	name       fabric.FactName
	item, want string
}

type expected struct {
	values, absent []value
	facts          []fact
}

func (e expected) check(t *testing.T, got normalize.Inspection) {
	t.Helper()
	for _, v := range e.values {
		if x, ok := got.Get(v.port, v.index, v.counter); !ok || x != v.want {
			t.Errorf("%s %s %s = %v (present: %t), want %v", v.port, v.index, v.counter, x, ok, v.want)
		}
	}
	for _, v := range e.absent {
		if x, ok := got.Get(v.port, v.index, v.counter); ok {
			t.Errorf("%s %s %s = %v, want none", v.port, v.index, v.counter, x)
		}
	}
	for _, f := range e.facts {
		if text := got.Fact(f.port, f.name, f.item); text != f.want {
			t.Errorf("%s %s %s = %q, want %q", f.port, f.name, f.item, text, f.want)
		}
	}
}

func newInspector() *normalize.Inspector { return normalize.NewInspector(profile.Builtin()) }

func inspect(t *testing.T, name, content string) normalize.Inspection {
	t.Helper()
	sink := newInspector()
	err := Read(name, []byte(content), sink)
	if err != nil {
		t.Fatal(err)
	}
	return sink.Result()
}

type answer struct {
	status int
	body   string
}

// testSwitch is an HTTPS server with NVUE's login, and a poller of it on a clock that the test moves.
type testSwitch struct {
	t      *testing.T
	poller *Poller
	sink   *normalize.Inspector
	busy   atomic.Int32

	mu       sync.Mutex
	now      time.Time
	latency  time.Duration // how far each request moves the clock
	token    string
	answers  map[string]answer
	requests []string
}

func newSwitch(t *testing.T, changes ...func(*Config)) *testSwitch {
	s := &testSwitch{t: t, sink: newInspector(), now: time.Unix(1_800_000_000, 0), token: "first", answers: map[string]answer{}}
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	cfg := Config{Address: server.Listener.Addr().String(), Access: access.Config{
		Username: "monitor", PasswordFile: filepath.Join(t.TempDir(), "password"),
		TLS: access.TLS{Fingerprint: access.Fingerprint(server.Certificate().Raw)},
	}}
	for _, change := range changes {
		change(&cfg)
	}
	var err error
	s.poller, err = New(cfg, s.sink, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	s.poller.client.now = func() time.Time { return s.pass(0) }
	s.usePassword("right")
	return s
}

func (s *testSwitch) usePassword(password string) {
	err := os.WriteFile(s.poller.cfg.Access.PasswordFile, []byte(password+"\n"), 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *testSwitch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.busy.Add(1) > 1 || r.Method != http.MethodGet {
		s.t.Errorf("%s %s overlaps another request, or is no GET", r.Method, r.URL)
	}
	s.mu.Lock()
	url := strings.TrimPrefix(r.RequestURI, "/nvue_v1")
	s.requests, s.now = append(s.requests, url), s.now.Add(s.latency)
	a, known := s.answers[url]
	switch _, password, _ := r.BasicAuth(); {
	case password != "right" && r.Header.Get("Authorization") != "Bearer "+s.token:
		a = answer{http.StatusUnauthorized, "<html>401</html>"}
	case !known && url == "/api-token":
		a = answer{http.StatusOK, fmt.Sprintf(`{"token":%q}`, s.token)}
	case !known:
		a = answer{http.StatusNotFound, `{"status":404,"title":"Not there"}`}
	}
	s.mu.Unlock()
	s.busy.Add(-1)
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

func (s *testSwitch) serve(url, body string) { s.refuse(url, http.StatusOK, body) }

func (s *testSwitch) refuse(url string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[url] = answer{status, body}
}

func (s *testSwitch) pass(d time.Duration) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = s.now.Add(d)
	return s.now
}

// count is how many requests had a URL that ends in suffix.
func (s *testSwitch) count(suffix string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, url := range s.requests {
		if strings.HasSuffix(url, suffix) {
			n++
		}
	}
	return n
}

// round polls once, and lets an interval pass. Failures show in the result's Problems.
func (s *testSwitch) round() normalize.Inspection {
	_ = s.poller.round(s.t.Context())
	s.pass(DefaultInterval)
	return s.sink.Result()
}

func (s *testSwitch) rounds(span time.Duration) normalize.Inspection {
	for end := s.pass(0).Add(span); s.pass(0).Before(end); s.pass(DefaultInterval) {
		_ = s.poller.round(s.t.Context())
	}
	return s.sink.Result()
}
