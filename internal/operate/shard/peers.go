package shard

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/internal/support/wait"
	"railscope/normalize"
	"railscope/store"
)

const (
	// freshFor is how long what a peer said stands for its present state.
	freshFor = 5 * time.Second
	// silenceLimit ends a stream on which nothing comes.
	silenceLimit = 30 * time.Second
)

// A peer is another member. The Shard's lock covers what it has said.
type peer struct {
	store.Member
	samples bool
	stop    context.CancelFunc

	heardAt time.Time
	targets []fabric.TargetState
	live    table
	series  []*fabric.Series
}

func (p *peer) fresh() bool { return p != nil && time.Since(p.heardAt) < freshFor }

func newTransport(peers access.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: freshFor}
	return &http.Transport{
		DialContext: dialer.DialContext, IdleConnTimeout: time.Minute, DisableCompression: true,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			config, err := peers.TLSConfig()
			if err != nil {
				return nil, err
			}
			return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
		},
	}
}

// followPeers keeps a stream from each other member, with samples if this one leads.
func (s *Shard) followPeers(ctx context.Context, followers *sync.WaitGroup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	leads := s.state.Leader == s.state.Epoch
	for epoch, p := range s.peers {
		if p.samples != leads || !slices.Contains(s.state.Members, p.Member) {
			p.stop()
			delete(s.peers, epoch)
		}
	}
	for _, m := range s.state.Members {
		if m.Epoch != s.state.Epoch && s.peers[m.Epoch] == nil {
			following, stop := context.WithCancel(ctx)
			p := &peer{Member: m, samples: leads, stop: stop}
			s.peers[m.Epoch] = p
			followers.Go(func() { s.follow(following, p) })
		}
	}
}

func (s *Shard) follow(ctx context.Context, p *peer) {
	var known dictionary
	var lastError string
	for retry := (wait.Backoff{Min: 200 * time.Millisecond, Max: 2 * time.Second}); ; {
		err := s.stream(ctx, p, &known, func() {
			lastError = ""
			retry.Reset()
		})
		if ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			s.Log.Warn("cannot follow another collector", "url", p.URL, "error", err)
		}
		running := retry.Wait(ctx)
		if !running {
			return
		}
	}
}

var errSilent = errors.New("it has stopped answering; check that it runs, and the network to it")

// stream reads frames until there is an error.
func (s *Shard) stream(ctx context.Context, p *peer, known *dictionary, heard func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	defer silence.Stop()
	body, err := s.subscribe(ctx, p)
	if err != nil {
		return err
	}
	defer body.Close()
	var rows []fabric.Row
	for {
		f, err := readFrame(body)
		if errors.Is(err, io.EOF) {
			return errors.New("it ended the stream, as it does when it stops or this collector falls behind")
		}
		if err == nil {
			err = s.hear(p, f, known)
		}
		if err != nil {
			return err
		}
		heard()
		silence.Reset(silenceLimit)
		rows = f.Samples.samples(known.series, rows[:0])
		if len(rows) > 0 {
			s.Observe(rows)
		}
	}
}

func (s *Shard) subscribe(ctx context.Context, p *peer) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+StreamPath, nil)
	if err != nil {
		return nil, err
	}
	if p.samples {
		request.URL.RawQuery = "samples"
	}
	password, err := s.cfg.Peers.Password()
	switch {
	case err != nil:
		return nil, err
	case s.cfg.Peers.Username != "":
		request.SetBasicAuth(s.cfg.Peers.Username, password)
	case password != "":
		request.Header.Set("Authorization", "Bearer "+password)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, access.Explain(err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 300))
		return nil, fmt.Errorf("it answers %s (%s); shards.username and its password must be those of one of web.users who can read",
			response.Status, strings.Join(strings.Fields(string(text)), " "))
	}
	return response.Body, nil
}

// hear takes in all of a frame but its samples.
func (s *Shard) hear(p *peer, f *frame, known *dictionary) error {
	err := known.take(f)
	if err != nil {
		return err
	}
	s.mu.Lock()
	// A collector that is cut off from the database learns here that the others have replaced it.
	s.outvoted = s.outvoted || s.state.SeenAt != 0 && f.SeenAt > s.state.SeenAt && !slices.Contains(f.Members, s.state.Epoch)
	if f.Epoch != p.Epoch {
		s.mu.Unlock()
		return fmt.Errorf("another collector answers there; it may have restarted, or several may have the same %s", URLVariable)
	}
	p.heardAt = time.Now()
	if f.Status != nil {
		p.targets = f.Status.Targets
	}
	if f.Live != nil {
		p.live, p.series = *f.Live, known.series
	}
	fromLeader := p.Epoch == s.state.Leader
	s.mu.Unlock()

	s.Normalizer.Learn(f.Devices)
	s.Normalizer.PutRuns(f.Runs...)
	if fromLeader && f.Status != nil && f.Status.Leads {
		s.ShowIncidents(f.Status.Incidents)
	}
	return nil
}

var _ normalize.Peers = (*Shard)(nil)
