package host

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/internal/support/snapshot"
)

// stuckAfter is how long a read may take before it is reported.
const stuckAfter = 10 * time.Second

var errStuck = errors.New("a read has not returned, so the driver or firmware is stuck; " +
	"see the kernel's log, and reset or exclude the NIC")

// readFunc adds one part of the host to values. It may add some and still fail.
type readFunc func(ctx context.Context, values *snapshot.Values) error

// shortfall is a problem of a read that still found all that there is to find.
type shortfall struct{ error }

// job is a part of the host that is read as a whole.
type job struct {
	name string
	// basis is what read was made from. While it stays the same, the first read is kept, with its memory.
	basis string
	every time.Duration
	read  readFunc
}

// worker does one job. A call into a driver cannot be cancelled, so each job has a goroutine:
// one that blocks delays no other, and is not called again until it returns.
type worker struct {
	again chan struct{}
	// begun is closed after the first read.
	begun chan struct{}

	mu        sync.Mutex
	job       job
	out       *snapshot.Writer
	busySince time.Time
	dismissed bool
	ended     bool
}

// workerSet keeps a worker on each job. Only report may be called from several goroutines.
type workerSet struct {
	ctx     context.Context
	sink    fabric.Sink
	log     *slog.Logger
	running sync.WaitGroup
	workers map[string]*worker
	ports   map[string]bool
	epoch   uint64

	mu       sync.Mutex
	problems map[string]string
}

func newWorkerSet(ctx context.Context, sink fabric.Sink, log *slog.Logger) *workerSet {
	return &workerSet{ctx: ctx, sink: sink, log: log, workers: map[string]*worker{}, problems: map[string]string{}}
}

func (c *workerSet) spawn(f func()) { c.running.Go(f) }

// wait lets the goroutines end, but leaves behind any that is stuck in the kernel.
func (c *workerSet) wait() {
	done := make(chan struct{})
	go func() {
		c.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
}

// assign makes the workers match jobs, and deletes what has gone.
func (c *workerSet) assign(ports []*port, jobs []job) {
	wanted := map[string]bool{}
	for _, j := range jobs {
		wanted[j.name] = true
	}
	for name, w := range c.workers {
		if !wanted[name] {
			w.dismiss()
		}
	}
	c.announce(ports) // a port that has gone goes in one step
	for name, w := range c.workers {
		if wanted[name] {
			continue
		}
		c.report(name, nil)
		ended := w.clear()
		if ended {
			delete(c.workers, name)
		}
	}
	for _, j := range jobs {
		if w := c.workers[j.name]; w == nil || !w.take(j) {
			w = &worker{job: j, again: make(chan struct{}, 1), begun: make(chan struct{}), out: snapshot.NewWriter(c.sink)}
			c.workers[j.name] = w
			c.spawn(func() { c.work(w, j.every) })
		}
	}
}

// afterFirstReads calls f once each of the present workers has read once.
func (c *workerSet) afterFirstReads(f func()) {
	workers := slices.Collect(maps.Values(c.workers))
	c.spawn(func() {
		for _, w := range workers {
			<-w.begun
		}
		f()
	})
}

// announce writes a new port's driver before any worker can write its counters.
func (c *workerSet) announce(ports []*port) {
	present := map[string]bool{}
	var drivers snapshot.Values
	for _, p := range ports {
		present[p.name] = true
		if !c.ports[p.name] {
			p.addDriver(&drivers)
			c.log.Info("reading NIC", "port", p.name, "driver", p.driver, "rdma_device", p.rdmaDevice)
		}
	}
	for name := range c.ports {
		if !present[name] {
			c.sink.Delete(snapshot.At(nicPath, name).Path())
			c.log.Warn("NIC has gone", "port", name)
		}
	}
	c.ports = present
	snapshot.NewWriter(c.sink).Write(time.Now(), &drivers)
}

// inspect reports stuck workers, and has everything read again if the sink has started afresh.
func (c *workerSet) inspect() {
	epoch := c.sink.Epoch()
	for name, w := range c.workers {
		w.mu.Lock()
		if !w.dismissed && !w.busySince.IsZero() && time.Since(w.busySince) >= stuckAfter {
			c.report(name, errStuck)
		}
		w.mu.Unlock()
		if epoch != c.epoch {
			w.nudge()
		}
	}
	c.epoch = epoch
}

// report tells the sink and the log when a part starts or stops failing.
func (c *workerSet) report(part string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, failing := c.problems[part]
	switch {
	case err == nil && failing:
		delete(c.problems, part)
		c.log.Info("problem ended", "part", part)
	case err != nil && err.Error() != before:
		c.problems[part] = err.Error()
		c.log.Warn("cannot read", "part", part, "error", err)
	default:
		return
	}
	c.sink.Problem(part, err)
}

func (c *workerSet) work(w *worker, every time.Duration) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	begun := sync.OnceFunc(func() { close(w.begun) })
	defer begun()
	var values snapshot.Values
	for {
		j, ok := w.begin()
		if !ok {
			return
		}
		values.Reset()
		err := j.read(c.ctx, &values)
		if c.ctx.Err() != nil {
			return
		}
		c.finish(w, &values, err)
		begun()
		select {
		case <-tick.C:
		case <-w.again:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *workerSet) finish(w *worker, values *snapshot.Values, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.busySince = time.Time{}
	if w.dismissed {
		return
	}
	// The time is taken now because a read that is slow has waited for a lock, and then read fresh values.
	w.out.Write(time.Now(), values)
	if err == nil || errors.As(err, new(shortfall)) {
		w.out.Sweep() // what a failed read lacks has not gone
	}
	c.report(w.job.name, err)
}

func (w *worker) begin() (job, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended, w.busySince = w.dismissed, time.Now()
	return w.job, !w.ended
}

func (w *worker) nudge() {
	select {
	case w.again <- struct{}{}:
	default:
	}
}

// take reports false if the worker has ended.
func (w *worker) take(j job) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dismissed || w.job.basis != j.basis {
		w.job, w.dismissed = j, false
		w.nudge()
	}
	return !w.ended
}

// dismiss keeps the worker from writing again.
func (w *worker) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dismissed = true
	w.nudge()
}

// clear deletes what the worker wrote, and reports whether it has ended.
func (w *worker) clear() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out.Clear()
	return w.ended
}
