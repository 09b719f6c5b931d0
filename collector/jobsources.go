package collector

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"railscope/fabric"
	"railscope/internal/serve/jobapi"
	"railscope/internal/support/wait"
	"railscope/sources"
)

// nodesPeriod is how often a scheduler is asked for its nodes, when targets come from them.
const nodesPeriod = 30 * time.Second

// A cluster is a source that follows a scheduler.
type cluster interface {
	sources.Scheduler
	Lookback() time.Duration
	Restore([]fabric.Run)
}

// A jobFeed is one origin's source, and the sink that it writes to.
type jobFeed struct {
	jobOrigin
	source runner
	put    func(...fabric.Run)

	up      atomic.Bool
	skipped atomic.Uint64
	nodes   atomic.Pointer[[]sources.Node]

	mu sync.Mutex
	// early has the runs that a cluster put before the history was read, and is nil after that.
	early map[string]bool
}

func (f *jobFeed) Down(err error) { f.up.Store(err == nil) }
func (f *jobFeed) Skip(error)     { f.skipped.Add(1) }

func (f *jobFeed) Put(runs ...fabric.Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.early != nil {
		for _, run := range runs {
			f.early[run.ID] = true
		}
	}
	f.put(runs...)
}

// resume takes up the stored runs that are still open, so that their traffic is
// theirs even while the scheduler is down, or has nothing new to say of them.
func (f *jobFeed) resume(stored []fabric.Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range stored {
		if (originKey{run.Scheduler, run.Cluster}) == f.originKey && run.End == 0 && !f.early[run.ID] {
			f.put(jobapi.AsGiven(run))
		}
	}
	f.early = nil
}

// jobSources is the schedulers and the job file.
type jobSources struct {
	collector *Collector
	catchUp   catchUp
	changed   chan struct{}

	mu    sync.Mutex
	feeds []*jobFeed
}

func (j *jobSources) current() []*jobFeed {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.feeds
}

// set keeps each source whose settings are unchanged. After an error it has changed nothing.
func (j *jobSources) set(config jobsConfig) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var feeds []*jobFeed
	for _, origin := range config.origins() {
		feed := &jobFeed{jobOrigin: origin, put: j.collector.normalizer.PutRuns}
		switch i := slices.IndexFunc(j.feeds, func(old *jobFeed) bool { return old.originKey == origin.originKey }); {
		case i < 0:
		case reflect.DeepEqual(j.feeds[i].settings, origin.settings):
			feeds = append(feeds, j.feeds[i])
			continue
		default:
			feed.nodes.Store(j.feeds[i].nodes.Load()) // so that its nodes' targets keep running
		}
		feed.source, err = origin.open(feed, j.collector.log)
		if err != nil {
			return fmt.Errorf("%v: %w", origin.originKey, err)
		}
		feeds = append(feeds, feed)
	}
	j.feeds = feeds
	select {
	case j.changed <- struct{}{}:
	default:
	}
	return nil
}

// Run keeps the running sources in line with set until ctx ends.
func (j *jobSources) Run(ctx context.Context) error {
	stops := map[*jobFeed]func(){}
	for ctx.Err() == nil {
		feeds := j.current()
		for feed, stop := range stops {
			if !slices.Contains(feeds, feed) {
				stop()
				delete(stops, feed)
			}
		}
		for _, feed := range feeds {
			if stops[feed] == nil {
				stops[feed] = j.start(ctx, feed)
			}
		}
		select {
		case <-ctx.Done():
		case <-j.changed:
		}
	}
	for _, stop := range stops {
		stop()
	}
	return nil
}

func (j *jobSources) start(ctx context.Context, feed *jobFeed) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	if source, ok := feed.source.(cluster); ok {
		feed.early = map[string]bool{}
		running.Go(func() { j.listNodes(ctx, feed, source) })
		running.Go(func() {
			j.collector.restoreRuns(ctx, source.Lookback(), func(stored []fabric.Run) {
				feed.resume(stored)
				source.Restore(stored)
			})
		})
	}
	running.Go(func() {
		err := feed.source.Run(ctx)
		if err != nil && ctx.Err() == nil {
			feed.Down(err)
			j.collector.log.Error("cannot read jobs", "source", feed.String(), "error", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// listNodes keeps the last list while the scheduler is down, so that no host stops being read.
func (j *jobSources) listNodes(ctx context.Context, feed *jobFeed, source cluster) {
	var due time.Time
	var failure string
	for range wait.Every(ctx, time.Second) {
		wanted := slices.ContainsFunc(j.collector.config.Load().Targets, func(t target) bool { return t.FromScheduler })
		if !wanted || !feed.up.Load() || time.Now().Before(due) {
			continue
		}
		due = time.Now().Add(nodesPeriod)
		nodes, err := source.Nodes(ctx)
		if err == nil {
			feed.nodes.Store(&nodes)
			failure = ""
		} else if err.Error() != failure && ctx.Err() == nil {
			failure = err.Error()
			j.collector.log.Warn("cannot list the scheduler's nodes, and their targets stay as they are", "source", feed.String(), "error", err)
		}
	}
}

// nodes lists the schedulers' nodes, for targets that come from them.
func (j *jobSources) nodes() (all []sources.Node) {
	for _, feed := range j.current() {
		if nodes := feed.nodes.Load(); nodes != nil {
			all = append(all, *nodes...)
		}
	}
	return all
}

var (
	schedulerUp = prometheus.NewDesc("railscope_scheduler_up",
		"1 while a scheduler, or the job file, can be read.", []string{"scheduler", "cluster"}, nil)
	schedulerSkipped = prometheus.NewDesc("railscope_scheduler_records_skipped_total",
		"Records of a scheduler, or rows of the job file, that could not be understood.", []string{"scheduler", "cluster"}, nil)
)

func (j *jobSources) Describe(descs chan<- *prometheus.Desc) {
	descs <- schedulerUp
	descs <- schedulerSkipped
}

func (j *jobSources) Collect(metrics chan<- prometheus.Metric) {
	for _, feed := range j.current() {
		up := 0.0
		if feed.up.Load() {
			up = 1
		}
		metrics <- prometheus.MustNewConstMetric(schedulerUp, prometheus.GaugeValue, up, feed.scheduler, feed.cluster)
		metrics <- prometheus.MustNewConstMetric(schedulerSkipped, prometheus.CounterValue, float64(feed.skipped.Load()), feed.scheduler, feed.cluster)
	}
}
