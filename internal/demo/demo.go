// Package demo plays the reference pod as real gNMI and NVUE servers and agents on loopback, with
// hours of history, and collects it as a site would.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/sim"
	"railscope/internal/sim/serve"
	"railscope/store"
)

// Options says which demo to play.
type Options struct {
	// Fault comes half a minute after the start; empty for none.
	Fault fabric.IncidentKind
	// Base, if set, gives the listener, the data folder, the store and the exports, in place of the demo's own.
	Base *collector.Config
	// Listen replaces the address of the web page.
	Listen string
	// ByDefault says that commands without --config will find the demo's history.
	ByDefault bool
}

type demo struct {
	Options
	dir    string
	sim    *sim.Sim
	config collector.Config
	// runIDs maps the simulator's jobs to the runs of the job file.
	runIDs map[string]string
	log    *slog.Logger
}

// Run plays until ctx ends, and tells out what to look at.
func Run(ctx context.Context, options Options, out io.Writer, log *slog.Logger) error {
	scenario, err := sim.Demo(fabric.Now(), options.Fault)
	if err != nil {
		return err
	}
	d := &demo{Options: options, log: log}
	if d.sim, err = sim.New(scenario); err != nil {
		return err
	}
	if err := d.prepare(ctx); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Simulating %.0f hours of a pod of 256 GPUs…\n", sim.DemoHistory.Hours())
	if err := d.makeHistory(ctx, scenario); err != nil {
		return err
	}
	site, err := serve.Listen(d.sim)
	if err != nil {
		return err
	}
	// The servers outlive the collector, which would otherwise report them all as lost.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return site.Run(serving) })
	group.Go(func() error {
		defer stopServing()
		return d.collect(ctx, site, out)
	})
	return group.Wait()
}

// prepare writes the files that a site would have, and clears an earlier demo's history.
func (d *demo) prepare(ctx context.Context) (err error) {
	dirs := folders()
	if d.Base != nil {
		dirs = []string{d.Base.DataDir}
	}
	if d.dir, err = claimFirst(dirs); err != nil {
		return err
	}
	d.config = d.onBase(collector.DefaultConfig())
	d.config.DataDir, d.config.Topology.Plan, d.config.Jobs.File.File = d.dir, filepath.Join(d.dir, "cabling.csv"), filepath.Join(d.dir, "jobs.csv")
	if err := d.clear(); err != nil {
		return err
	}
	if err := clearDatabase(ctx, d.config.Store.Config); err != nil {
		return err
	}
	return errors.Join(writePlan(d.config.Topology.Plan, d.sim.Plan()), writeJobs(d.config.Jobs.File.File, d.sim.Runs()))
}

// clear takes the store's lock first, so that it cannot pull the files from under another demo.
func (d *demo) clear() error {
	held, err := store.Open(store.Config{}, d.dir, d.log)
	if errors.Is(err, store.ErrLocked) {
		return err
	}
	if err == nil {
		_ = held.Close() // its files are about to go
	}
	entries, err := os.ReadDir(d.dir)
	for _, entry := range entries {
		if entry.Name() != marker {
			err = errors.Join(err, os.RemoveAll(filepath.Join(d.dir, entry.Name())))
		}
	}
	return err
}

// load writes the demo's configuration and reads it as a collector would.
func (d *demo) load(targets []serve.Target) (collector.Config, error) {
	listed, err := targetsYAML(d.dir, targets)
	if err != nil {
		return collector.Config{}, err
	}
	text := fmt.Sprintf("listen: %q\ndata_dir: .\ntopology: {plan: cabling.csv}\njobs: {file: jobs.csv}\n%s", d.listenAddress(), listed)
	file := filepath.Join(d.dir, "railscope.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return collector.Config{}, err
	}
	config, err := collector.LoadConfig(file)
	return d.onBase(config), err
}

func (d *demo) onBase(config collector.Config) collector.Config {
	if base := d.Base; base != nil {
		config.Web, config.Store, config.Metrics, config.OTLP = base.Web, base.Store, base.Metrics, base.OTLP
		if d.Listen == "" {
			config.Listen = base.Listen
		}
	}
	return config
}

// listenAddress gives way to a collector that already has the usual address.
func (d *demo) listenAddress() string {
	if d.Listen != "" {
		return d.Listen
	}
	for _, address := range []string{collector.DefaultConfig().Listen, "127.0.0.1:0"} {
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return listener.Addr().String()
		}
	}
	return collector.DefaultConfig().Listen
}

func (d *demo) collect(ctx context.Context, site *serve.Site, out io.Writer) error {
	config, err := d.load(site.Targets())
	if err != nil {
		return err
	}
	running, err := collector.New(config, d.log)
	if err != nil {
		return err
	}
	d.introduce(out, running.URL())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return running.Run(ctx) })
	for ticker := time.Tick(5 * time.Second); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticker:
			running.Add(&fabric.Batch{StepTimes: d.underRunIDs(site.TakeStepTimes())})
		}
	}
	return group.Wait()
}

func (d *demo) introduce(out io.Writer, url string) {
	program, flag := os.Args[0], ""
	if d.Base != nil {
		flag = " --config FILE"
	} else if !d.ByDefault {
		flag = " --config " + filepath.Join(d.dir, "railscope.yaml")
	}
	_, _ = fmt.Fprintf(out, `
The pod is running: 32 servers, 8 leaves and 4 spines, read over gNMI and NVUE on loopback.

  Web page   %[1]s
  Metrics    %[1]s/metrics

Job %[4]s ran slowly a while ago. In another terminal, ask why:

  %[2]s explain %[4]s%[3]s
  %[2]s incidents%[3]s
  %[2]s query%[3]s "SELECT device, port, rail, job_id, SUM(pause_tx_seconds) AS paused FROM queue_samples GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC NULLS LAST LIMIT 5"

`, url, program, flag, sim.DemoSlowRun)
	if d.Fault != "" {
		_, _ = fmt.Fprintf(out, "A %s starts within half a minute. ", d.Fault)
	}
	_, _ = fmt.Fprintf(out, "Stop with Ctrl-C; the history stays in %s.\n", d.dir)
}
