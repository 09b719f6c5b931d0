package collector

import (
	"context"
	"log/slog"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/sources/jobfile"
)

type jobsConfig struct {
	File jobfile.Config `yaml:",inline"`
}

func (c jobsConfig) validate() error { return nil }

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

// check tries each source of jobs once.
func (c jobsConfig) check(context.Context) (results []CheckResult) { return nil }

// jobSources is the schedulers and the job file.
type jobSources struct{ normalizer *normalize.Normalizer }

// nodes lists the schedulers' nodes, for targets that come from them.
func (j *jobSources) nodes() []string { return nil }

func (j *jobSources) Put(runs ...fabric.Run) { j.normalizer.PutRuns(runs...) }
func (j *jobSources) Down(error)             {}
func (j *jobSources) Skip(error)             {}

func (c *Collector) addJobs(config Config) error {
	c.jobs = &jobSources{normalizer: c.normalizer}
	if config.Jobs.File.File == "" {
		return nil
	}
	source, err := jobfile.New(config.Jobs.File, c.jobs, c.log)
	c.parts = append(c.parts, source)
	return err
}
