package collector

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"railscope/internal/dev/testenv"
)

// A site is a folder with a configuration, as a user would have it.
type site struct {
	t   *testing.T
	dir string
	log logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newSite(t *testing.T, config string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.configure(config)
	return s
}

func (s *site) configure(config string) { s.write("railscope.yaml", "listen: 127.0.0.1:0\n"+config) }

func (s *site) write(name, text string) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.log.String())
	}
}

func (s *site) config() Config {
	s.t.Helper()
	config, err := LoadConfig(filepath.Join(s.dir, "railscope.yaml"))
	s.must(err)
	return config
}

func (s *site) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&s.log, nil)) }

// background runs a part until the test ends, or until stop is called.
func background(t *testing.T, part runner) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- part.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		err := <-done
		if err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func (s *site) start() (c *Collector, stop func()) {
	s.t.Helper()
	c, err := New(s.config(), s.logger())
	s.must(err)
	return c, background(s.t, c)
}

// query returns rows as lines of cells, joined by spaces.
func (s *site) query(sql string) string {
	s.t.Helper()
	history, err := s.config().OpenHistory()
	s.must(err)
	defer history.Close()
	table, err := history.Query(context.Background(), sql)
	s.must(err)
	var text strings.Builder
	for _, row := range table.Rows {
		fmt.Fprintln(&text, row...)
	}
	return strings.TrimSpace(text.String())
}

// ask makes a request, with a bearer token unless that is empty.
func ask(t *testing.T, method, url, token string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, ""
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

// awaitMetrics waits until a scrape has all of the wanted texts. One that starts with ! must be missing.
func awaitMetrics(t *testing.T, c *Collector, wanted ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		_, metrics := ask(t, "GET", c.URL()+"/metrics", "")
		for _, want := range wanted {
			if text, unwanted := strings.CutPrefix(want, "!"); strings.Contains(metrics, text) == unwanted {
				return fmt.Errorf("the metrics do not meet %s", want)
			}
		}
		return nil
	})
}
