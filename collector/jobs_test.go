package collector

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadSections(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "railscope.yaml")
	err := os.WriteFile(path, []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return LoadConfig(path)
}

func TestSchedulerMistakesStopALoad(t *testing.T) {
	for text, want := range map[string]string{
		"jobs:\n  slurm:\n    clutser: a":             `line 3: unknown key "clutser"`,
		"jobs: {slurm: [{}, {cluster: default}]}":     "listed twice",
		"jobs: {slurm: {url: slurmhost}}":             "slurmrestd's address",
		"jobs: {kubernetes: {taint_effect: Execute}}": "jobs.kubernetes (cluster default): taint_effect",
		"health: {actions: {mode: on}}":               "dry_run",
	} {
		_, err := loadSections(t, text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAReloadReplacesOnlyTheSchedulersThatChanged(t *testing.T) {
	jobs := &jobSources{collector: &Collector{pipeline: &pipeline{log: slog.New(slog.DiscardHandler)}}}
	var versions [][]*jobFeed
	for _, text := range []string{"jobs: {slurm: {cluster: a}, kubernetes: {}}", "jobs: {slurm: [{cluster: a}, {cluster: b}], kubernetes: {job_label: x}}"} {
		config, err := loadSections(t, text)
		if err == nil {
			err = jobs.set(config.Jobs)
		}
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, jobs.current())
	}
	if before, after := versions[0], versions[1]; len(jobs.clusters()) != 3 || after[0] != before[0] || after[2] == before[1] {
		t.Errorf("from %v to %v", before, after)
	}
}
