package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"railscope/fabric"
	"railscope/internal/serve/jobapi"
	"railscope/internal/support/access"
	"railscope/internal/support/strictyaml"
	"railscope/sources"
	"railscope/sources/jobfile"
	"railscope/sources/kubernetes"
	"railscope/sources/slurm"
	"railscope/store"
)

type jobsConfig struct {
	File       jobfile.Config               `yaml:",inline"`
	Slurm      oneOrMore[slurm.Config]      `yaml:"slurm"`
	Kubernetes oneOrMore[kubernetes.Config] `yaml:"kubernetes"`
}

// oneOrMore is a list that may be written as its only entry.
type oneOrMore[T any] []T

func (list *oneOrMore[T]) UnmarshalYAML(node *yaml.Node) error {
	if strictyaml.Follow(node).Kind == yaml.SequenceNode {
		return strictyaml.Decode(node, (*[]T)(list))
	}
	*list = make([]T, 1)
	return strictyaml.Decode(node, &(*list)[0])
}

// A jobOrigin is a configured source of jobs: a cluster, or the job file.
type jobOrigin struct {
	originKey
	// settings tell whether a reload has changed it.
	settings any
	open     func(sources.RunSink, *slog.Logger) (runner, error)
}

type originKey struct{ scheduler, cluster string }

func (k originKey) String() string {
	if k.cluster == "" {
		return "jobs." + k.scheduler
	}
	return fmt.Sprintf("jobs.%s (cluster %s)", k.scheduler, k.cluster)
}

func originOf[C any, S runner](key originKey, config C, open func(C, sources.RunSink, *slog.Logger) (S, error)) jobOrigin {
	return jobOrigin{key, config, func(sink sources.RunSink, log *slog.Logger) (runner, error) { return open(config, sink, log) }}
}

func (c jobsConfig) origins() (origins []jobOrigin) {
	if c.File.File != "" {
		origins = append(origins, originOf(originKey{scheduler: "file"}, c.File, jobfile.New))
	}
	for _, config := range c.Slurm {
		origins = append(origins, originOf(originKey{"slurm", cmp.Or(config.Cluster, "default")}, config, slurm.New))
	}
	for _, config := range c.Kubernetes {
		origins = append(origins, originOf(originKey{"kubernetes", cmp.Or(config.Cluster, "default")}, config, kubernetes.New))
	}
	return origins
}

// LeakedClaims asks each Kubernetes cluster for claims that hold devices for pods that are gone. It needs
// no running collector. A cluster that cannot be asked has an error, and costs no other's answer.
func (c Config) LeakedClaims(ctx context.Context) (leaked []kubernetes.LeakedClaim, err error) {
	for _, config := range c.Jobs.Kubernetes {
		var found []kubernetes.LeakedClaim
		source, failure := kubernetes.New(config, nil, slog.New(slog.DiscardHandler))
		if failure == nil {
			found, failure = source.LeakedClaims(ctx)
		}
		leaked = append(leaked, found...)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cluster %s: %w", cmp.Or(config.Cluster, "default"), failure))
		}
	}
	return leaked, err
}

func (c jobsConfig) validate() error {
	seen := map[originKey]bool{}
	for _, origin := range c.origins() {
		if seen[origin.originKey] {
			return fmt.Errorf("%v is listed twice; give each entry a cluster name of its own", origin.originKey)
		}
		seen[origin.originKey] = true
		// Opening reads nothing but certificates, which a reader of the history need not have.
		if config, ok := origin.settings.(slurm.Config); ok && config.TLS != (access.TLS{}) {
			continue
		}
		_, err := origin.open(nil, slog.New(slog.DiscardHandler))
		if err != nil {
			return fmt.Errorf("%v: %w", origin.originKey, err)
		}
	}
	return nil
}

// fileRuns reads the job file once, if there is one.
func (c jobsConfig) fileRuns(log *slog.Logger) ([]fabric.Run, error) {
	if c.File.File == "" {
		return nil, nil
	}
	runs, skipped, err := c.File.Load()
	for _, err := range skipped {
		log.Warn("a job is left out", "error", err)
	}
	return runs, err
}

func (c *Collector) addJobs(config Config) error {
	c.jobs = &jobSources{collector: c, changed: make(chan struct{}, 1)}
	err := c.jobs.set(config.Jobs)
	if err != nil {
		return err
	}
	sent := jobapi.New(jobapi.Deps{
		Put: c.normalizer.PutRuns, Add: c.Add, Stored: c.history.Runs, Now: fabric.Now,
		Recent: func() []fabric.Run { return c.normalizer.Site().Jobs.Runs() },
	})
	sent.Register(c.router)
	c.registry.MustRegister(c.jobs)
	c.parts = append(c.parts, c.jobs)
	c.whenPromoted(func(ctx context.Context) { c.restoreRuns(ctx, 0, sent.Restore) })
	c.onReload = append(c.onReload, func(config Config) {
		err := c.jobs.set(config.Jobs)
		if err != nil {
			c.log.Error("the jobs section is not applied, and its old settings keep running", "error", err)
		}
	})
	return nil
}

// restoreRuns hands over the stored runs that are open or ended within lookback, once the database answers.
func (c *Collector) restoreRuns(ctx context.Context, lookback time.Duration, restore func([]fabric.Run)) {
	filter := store.RunFilter{During: fabric.Interval{Start: fabric.Now() - fabric.Span(lookback)}}
	whenHistoryAnswers(ctx, func(ctx context.Context) error {
		err := c.jobs.catchUp.wait(ctx, c.store)
		if err != nil {
			return err
		}
		runs, err := c.history.Runs(ctx, filter)
		if err == nil {
			restore(runs)
		}
		return err
	})
}

// catchUp holds readers of the history back until what the last process left in the spool is in it.
type catchUp struct {
	mu   sync.Mutex
	done bool
}

func (u *catchUp) wait(ctx context.Context, history *store.Store) (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.done {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		err = history.Settle(ctx)
		u.done = err == nil
	}
	return err
}
