package jobfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"railscope/fabric"
	"railscope/internal/support/wait"
	"railscope/sources"
)

const (
	lookInterval = 500 * time.Millisecond
	// A file that never holds still is read anyway after this many looks.
	maxRestlessLooks = 20
	maxLoggedSkips   = 10
)

// Source follows a job file as it changes.
type Source struct {
	path  string
	times timeReader
	sink  sources.RunSink
	log   *slog.Logger

	seen, loaded os.FileInfo // the file at the last look, and at the last reading
	restless     int
	failure      string
	data         []byte // the last good version
	knownRuns    knownRuns
	skipped      map[string]bool
}

// New checks cfg. It does not open the file.
func New(cfg Config, sink sources.RunSink, log *slog.Logger) (*Source, error) {
	times, err := newTimeReader(cfg)
	if err != nil {
		return nil, err
	}
	return &Source{path: cfg.File, times: times, sink: sink, log: log}, nil
}

// Run reads the file, and again after each change, until ctx ends.
// While the file is missing or bad, the sink is told so and keeps its runs.
func (s *Source) Run(ctx context.Context) error {
	// Polling, because change notifications do not work on the network file systems of clusters.
	for range wait.NowAndEvery(ctx, lookInterval) {
		s.look()
	}
	return nil
}

// look reads a changed file once it has stayed the same since the last look, so not half written.
func (s *Source) look() {
	info, err := os.Stat(s.path)
	if err != nil {
		s.loaded = nil
		s.fail(fmt.Errorf("job file: %w; create it, or correct jobs.file", err))
		return
	}
	moving := s.seen != nil && !sameVersion(info, s.seen)
	s.seen = info
	if sameVersion(info, s.loaded) {
		return
	}
	s.restless++
	if moving && s.restless < maxRestlessLooks {
		return
	}
	s.restless, s.loaded = 0, info
	list, err := read(s.path, s.times)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		s.loaded = nil // that can pass with no change to the file
	}
	if err == nil && stopsMidRow(list.data, s.data) {
		err = fmt.Errorf("job file %s stops in the middle of a row that it had whole; finish writing it, and end it with a line break", s.path)
	}
	if err != nil {
		s.fail(err)
		return
	}
	s.failure, s.data = "", list.data
	s.sink.Down(nil)
	s.report(list.skipped)
	changes := s.knownRuns.update(list, fabric.TimeOf(info.ModTime()))
	if len(changes) > 0 {
		s.sink.Put(changes...)
	}
}

// stopsMidRow catches a rewrite that stalled where the rest still parses, as just before a job's end.
func stopsMidRow(data, before []byte) bool {
	rest, isPrefix := bytes.CutPrefix(before, data)
	return isPrefix && len(rest) > 0 && !bytes.HasSuffix(data, []byte("\n")) && rest[0] != '\n' && rest[0] != '\r'
}

func sameVersion(a, b os.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

func (s *Source) fail(err error) {
	if s.failure != err.Error() {
		s.failure = err.Error()
		s.log.Warn("cannot read the job file; keeping the jobs already known", "err", err)
		s.sink.Down(err)
	}
}

// report counts each bad row once, however often the file is read.
func (s *Source) report(skipped []error) {
	current, fresh := map[string]bool{}, 0
	for _, err := range skipped {
		current[err.Error()] = true
		if s.skipped[err.Error()] {
			continue
		}
		s.sink.Skip(err)
		fresh++
		if fresh <= maxLoggedSkips {
			s.log.Warn("skipped a row of the job file", "err", err)
		}
	}
	s.skipped = current
}
