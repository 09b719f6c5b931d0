package shard

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/store"
)

// StreamPath is where a collector serves its frames.
const StreamPath = "/-/shard/stream"

const (
	// liveEvery spaces the live states, which cost more than a sweep's samples.
	liveEvery = 3 * fabric.Second
	// framesWaiting is how far a subscriber may fall behind before it has to connect again.
	framesWaiting = 8
)

type publisher struct {
	mu          sync.Mutex
	subscribers map[*subscriber]bool

	// The rest belongs to the sweeping goroutine.
	site      fabric.Site
	held      map[string]bool
	described map[string]normalize.Description
	sweeps    int
	// writing says that this collector stores the ports and runs; whole, that it has ever known enough to.
	writing, whole bool
}

type subscriber struct {
	frames chan *frame
	// series is nil unless the subscriber wants samples.
	series  numbering
	greeted bool
	liveAt  fabric.Time
}

// ServeHTTP streams frames to another collector.
func (s *Shard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, sub := &s.publisher, &subscriber{frames: make(chan *frame, framesWaiting)}
	if r.URL.Query().Has("samples") {
		sub.series = numbering{}
	}
	p.mu.Lock()
	p.subscribers[sub] = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.subscribers, sub)
	}()
	w.Header().Set("Content-Type", "application/octet-stream")
	for control := http.NewResponseController(w); control.Flush() == nil; {
		select {
		case <-r.Context().Done():
			return
		case f, open := <-sub.frames:
			if !open {
				return
			}
			err := control.SetWriteDeadline(time.Now().Add(time.Minute))
			if err == nil {
				err = writeFrame(w, f)
			}
			if err != nil {
				return
			}
		}
	}
}

// Publish tells the other collectors what a sweep has yielded, and leaves in its batch only what this
// one should store. One goroutine at a time calls it, and it never waits for a peer.
func (s *Shard) Publish(now fabric.Time, out *normalize.Output, incidents []fabric.Incident) {
	p, st, leads := &s.publisher, s.current(), s.Leads()
	moved := !maps.Equal(st.Devices, p.held)
	news := frame{Epoch: st.Epoch, SeenAt: st.SeenAt, Devices: s.describeChanges(out, st.Devices, moved)}
	for _, m := range st.Members {
		news.Members = append(news.Members, m.Epoch)
	}
	if leads && len(out.Batch.Runs) > 0 {
		news.Runs = s.toldRuns()
	}
	current := &status{Targets: s.Normalizer.OwnTargets(now), Leads: leads}
	if leads {
		current.Incidents = incidents
	}
	p.sweeps++
	if p.sweeps%2 == 0 {
		news.Status = current
	}
	s.noteReading(now, current.Targets)
	s.keepSite(now, out, leads, st.Members)

	p.mu.Lock()
	defer p.mu.Unlock()
	for sub := range p.subscribers {
		f := news
		if !sub.greeted {
			sub.greeted, f.Status, f.Devices = true, current, slices.Collect(maps.Values(p.described))
			if leads {
				f.Runs = s.toldRuns()
			}
		}
		if sub.series != nil {
			s.addSamples(now, sub, &f, out.Samples, moved)
		}
		select {
		case sub.frames <- &f:
		default:
			close(sub.frames)
			delete(p.subscribers, sub)
		}
	}
}

func (s *Shard) addSamples(now fabric.Time, sub *subscriber, f *frame, samples []fabric.Row, renumber bool) {
	f.Renumber = renumber || len(sub.series) == 0
	if f.Renumber {
		clear(sub.series)
	}
	for i := range samples {
		f.Samples.addSample(sub.series.of(samples[i].Series, f), &samples[i])
	}
	if now-sub.liveAt < liveEvery && now >= sub.liveAt && !renumber {
		return
	}
	sub.liveAt, f.Live = now, new(table)
	s.Normalizer.VisitOwn(now, func(device []fabric.Live) {
		for i := range device {
			f.Live.addLive(sub.series.of(device[i].Series, f), &device[i])
		}
	})
}

// describeChanges returns the held devices that look different after a sweep.
func (s *Shard) describeChanges(out *normalize.Output, held map[string]bool, moved bool) (changed []normalize.Description) {
	p := &s.publisher
	suspects := map[string]bool{}
	for _, change := range out.Batch.Facts {
		suspects[change.Device] = true
	}
	if moved || out.Site.Topology != p.site.Topology {
		suspects = held
	}
	maps.DeleteFunc(p.described, func(name string, _ normalize.Description) bool { return !held[name] })
	p.site, p.held = out.Site, held
	for name := range suspects {
		if d, ok := s.Normalizer.Describe(name); ok && held[name] && !reflect.DeepEqual(d, p.described[name]) {
			p.described[name], changed = d, append(changed, d)
		}
	}
	return changed
}

// toldRuns are those that came through the API. Every collector reads the schedulers for itself.
func (s *Shard) toldRuns() []fabric.Run {
	given, _ := s.Normalizer.Runs()
	return slices.DeleteFunc(given, func(run fabric.Run) bool { return run.Scheduler != "api" })
}

// keepSite lets only the leader store ports and runs, and only once it knows as much as its peers.
func (s *Shard) keepSite(now fabric.Time, out *normalize.Output, leads bool, members []store.Member) {
	p, batch := &s.publisher, &out.Batch
	wrote := p.writing
	p.writing = leads && p.whole
	// What is learned now shows in a later sweep.
	p.whole = p.whole || s.knowsSite(members) && !s.Normalizer.Stale()
	switch {
	case !p.writing:
		batch.Ports, batch.Runs = nil, slices.DeleteFunc(batch.Runs, func(run fabric.Run) bool { return !run.Withdrawn })
	case !wrote:
		for _, port := range out.Site.Topology.Ports() {
			batch.Ports = append(batch.Ports, fabric.PortChange{Port: port, Time: now})
		}
		_, allocated := s.Normalizer.Runs()
		batch.Runs = append(batch.Runs, allocated...)
	}
}

// knowsSite reports whether every member has been heard, and every device has reported or had time to.
func (s *Shard) knowsSite(members []store.Member) bool {
	s.mu.Lock()
	wanted, heard := s.wanted, len(members) > 0
	for _, m := range members {
		heard = heard && (m.Epoch == s.state.Epoch || s.peers[m.Epoch] != nil && !s.peers[m.Epoch].heardAt.IsZero())
	}
	s.mu.Unlock()
	if !heard || time.Since(s.started) > 2*s.cfg.Lease {
		return heard
	}
	for name := range wanted {
		if d, _ := s.Normalizer.Describe(name); !d.Measured() {
			return false
		}
	}
	return true
}
