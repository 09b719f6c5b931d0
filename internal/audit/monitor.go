package audit

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"railscope/fabric"
	"railscope/internal/api"
	"railscope/store"
)

const (
	// checkPeriod is the least time between audits, and pastPeriod between readings of the history.
	checkPeriod = 5 * time.Second
	pastPeriod  = 5 * time.Minute
	// restFactor keeps the audit of a large fabric to a twentieth of a core.
	restFactor = 20
)

// Deps is where a Monitor looks.
type Deps struct {
	Site      func() fabric.Site
	VisitLive func(fabric.Time, func([]fabric.Live))
	History   *store.Reader
	Log       *slog.Logger
}

// Monitor audits a running collector's site, and serves the findings as JSON and as metrics.
type Monitor struct {
	deps   Deps
	config atomic.Pointer[Config]
	past   atomic.Pointer[Past]
	latest atomic.Pointer[Report]
	wake   chan struct{}
}

// Report is the outcome of one audit. Time is zero before the first.
type Report struct {
	Time     fabric.Time `json:"time"`
	Findings []Finding   `json:"findings"`
}

// NewMonitor starts nothing.
func NewMonitor(config Config, deps Deps) *Monitor {
	m := &Monitor{deps: deps, wake: make(chan struct{}, 1)}
	m.config.Store(&config)
	m.past.Store(&Past{})
	m.latest.Store(&Report{Findings: []Finding{}})
	return m
}

// SetConfig applies a reloaded intent and waivers.
func (m *Monitor) SetConfig(config Config) {
	m.config.Store(&config)
	m.checkSoon()
}

func (m *Monitor) checkSoon() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Latest returns the last audit. The caller must not change it.
func (m *Monitor) Latest() *Report { return m.latest.Load() }

// Handler serves Latest.
func (m *Monitor) Handler() http.Handler {
	return api.JSON(func(*http.Request) (*Report, error) { return m.Latest(), nil })
}

// Run audits until ctx ends. The history is read apart, so that a slow database delays only the trends.
func (m *Monitor) Run(ctx context.Context) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		repeat(ctx, nil, func() time.Duration { return m.readPast(ctx) })
	}()
	repeat(ctx, m.wake, m.check)
	<-done
	return nil
}

// repeat calls do until ctx ends, and rests in between for as long as it asks, or longer if it was slow.
func repeat(ctx context.Context, wake <-chan struct{}, do func() time.Duration) {
	for rest := checkPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(rest):
		}
		start := time.Now()
		least := do()
		rest = max(least, restFactor*time.Since(start))
	}
}

func (m *Monitor) snapshot() *Snapshot {
	s := NewSnapshot(fabric.Now(), m.deps.Site(), *m.past.Load())
	m.deps.VisitLive(s.At, func(device []fabric.Live) {
		for i := range device {
			s.Observe(device[i].Series, &device[i].Totals)
		}
	})
	return s
}

func (m *Monitor) check() time.Duration {
	s := m.snapshot()
	m.latest.Store(&Report{Time: s.At, Findings: Check(s, *m.config.Load(), s.At)})
	return checkPeriod
}

func (m *Monitor) readPast(ctx context.Context) time.Duration {
	const retryPeriod = 30 * time.Second
	reading, cancel := context.WithTimeout(ctx, pastPeriod)
	defer cancel()
	past, err := LoadPast(reading, m.deps.History, m.snapshot())
	if err != nil {
		if ctx.Err() == nil {
			m.deps.Log.Warn("the audit keeps its old trends, since the history cannot be read", "error", err)
		}
		return retryPeriod
	}
	m.past.Store(&past)
	m.checkSoon()
	if len(past.errors) == 0 {
		return retryPeriod // a new site's first rows are on their way
	}
	return pastPeriod
}
