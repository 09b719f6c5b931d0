package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"railscope/internal/dev/loadgen"
	"railscope/internal/dev/testenv/freeport"
	"railscope/internal/support/wait"
)

const (
	warmUp       = 30 * time.Second
	scrapePeriod = 15 * time.Second
)

type result struct {
	updatesPerSecond, nanoseconds          float64
	yardstick, ownSource, grpcAlone        float64
	cores, allocations                     float64
	residentBytes, peakBytes, restartBytes float64
	scrapes                                []time.Duration
	series, rows, estimated                int
}

func (c benchCase) run(ctx context.Context, program, dir string) (r result, err error) {
	load, err := loadgen.Listen(loadgen.Config{Switches: c.switches, Ports: portsPerSwitch, Form: c.form, Lean: !*useGRPC})
	if err != nil {
		return r, err
	}
	ctx, stop := context.WithCancel(ctx)
	var generator errgroup.Group
	generator.Go(func() error { return load.Run(ctx) })
	defer func() {
		stop()
		err = errors.Join(err, generator.Wait())
	}()
	if c.name != "large" { // the generated decoder cannot keep up with it on two cores
		err = r.measureReaders(ctx, load)
		if err != nil {
			return r, err
		}
	}
	err = r.measureCollector(ctx, program, dir, load)
	if err != nil {
		return r, err
	}
	out, err := exec.CommandContext(ctx, program, "query", "--config", filepath.Join(dir, configuration), "--format", "csv",
		"SELECT COUNT(*), SUM(estimated) FROM port_samples").Output()
	if err == nil {
		_, values, _ := strings.Cut(string(out), "\n")
		_, err = fmt.Sscanf(values, "%d,%d", &r.rows, &r.estimated)
	}
	if err == nil && c.name == "large" {
		r.restartBytes, err = measureRestart(ctx, program, dir, load)
	}
	return r, err
}

// measureRestart returns the peak memory of a collector that starts from saved values, and fills the gap.
func measureRestart(ctx context.Context, program, dir string, load *loadgen.Load) (float64, error) {
	collector, err := startCollector(ctx, program, dir, load)
	if err != nil {
		return 0, err
	}
	err = sleep(ctx, warmUp*3/2)
	status, statusErr := collector.proc.NewStatus()
	return float64(status.VmHWM), errors.Join(err, statusErr, collector.stop())
}

func startCollector(ctx context.Context, program, dir string, load *loadgen.Load) (child, error) {
	return start(ctx, load, program, "run", "--log.level", "warn", "--config", filepath.Join(dir, configuration))
}

// A child is a process whose own use of the machine is measured.
type child struct {
	*exec.Cmd
	load *loadgen.Load
	proc procfs.Proc
}

func start(ctx context.Context, load *loadgen.Load, program string, args ...string) (c child, err error) {
	c = child{Cmd: exec.CommandContext(ctx, program, args...), load: load}
	c.Stderr = os.Stderr
	err = c.Start()
	if err == nil {
		c.proc, err = procfs.NewProc(c.Process.Pid)
	}
	return c, err
}

func (c child) stop() error { return errors.Join(c.Process.Signal(os.Interrupt), c.Wait()) }

// measure returns the child's CPU seconds, and the updates sent, while during runs.
func (c child) measure(during func() error) (cpu, updates float64, err error) {
	before, beforeErr := c.proc.Stat()
	sent := c.load.Sent()
	err = during()
	after, afterErr := c.proc.Stat()
	return after.CPUTime() - before.CPUTime(), float64(c.load.Sent() - sent), errors.Join(err, beforeErr, afterErr)
}

func sleep(ctx context.Context, d time.Duration) error {
	wait.For(ctx, d)
	return ctx.Err()
}

func (r *result) measureCollector(ctx context.Context, program, dir string, load *loadgen.Load) error {
	address, err := freeport.Address()
	if err != nil {
		return err
	}
	url := "http://" + address
	err = writeSite(dir, address, load)
	if err != nil {
		return err
	}
	collector, err := startCollector(ctx, program, dir, load)
	if err != nil {
		return err
	}
	err = sleep(ctx, warmUp)
	firstMallocs, scrapeErr := r.scrape(ctx, url)
	err = errors.Join(err, scrapeErr)
	if err == nil {
		err = r.measureWindow(ctx, collector, url, firstMallocs)
	}
	return errors.Join(err, collector.stop())
}

func (r *result) measureWindow(ctx context.Context, collector child, url string, firstMallocs float64) error {
	var profiles errgroup.Group
	if *profile != "" {
		profiles.Go(func() error {
			return errors.Join(saveProfile(ctx, url, fmt.Sprintf("profile?seconds=%.0f", window.Seconds()), "cpu.prof"), saveProfile(ctx, url, "heap", "heap.prof"))
		})
	}
	began, mallocs := time.Now(), firstMallocs
	r.scrapes = nil
	cpu, updates, err := collector.measure(func() (err error) {
		for next := scrapePeriod; next <= *window && err == nil; next += scrapePeriod {
			err = sleep(ctx, next-time.Since(began))
			if err == nil {
				mallocs, err = r.scrape(ctx, url)
			}
		}
		return err
	})
	seconds := time.Since(began).Seconds()
	status, statusErr := collector.proc.NewStatus()
	r.updatesPerSecond, r.nanoseconds, r.cores = updates/seconds, cpu/updates*1e9, cpu/seconds
	r.residentBytes, r.peakBytes, r.allocations = float64(status.VmRSS), float64(status.VmHWM), (mallocs-firstMallocs)/updates
	return errors.Join(err, statusErr, profiles.Wait())
}

func get(ctx context.Context, url string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return read(response.Body)
}

// scrape takes the metrics gzipped, as Prometheus does, and returns how often the collector has allocated.
func (r *result) scrape(ctx context.Context, url string) (mallocs float64, err error) {
	began := time.Now()
	r.series = 0
	err = get(ctx, url+"/metrics", func(body io.Reader) error {
		const name = "go_memstats_mallocs_total "
		lines := bufio.NewScanner(body)
		for lines.Scan() {
			if line := lines.Bytes(); len(line) > len(name) && line[0] != '#' {
				r.series++
				if string(line[:len(name)]) == name {
					mallocs, err = strconv.ParseFloat(string(line[len(name):]), 64)
				}
			}
		}
		return errors.Join(err, lines.Err())
	})
	r.scrapes = append(r.scrapes, time.Since(began))
	return mallocs, err
}

func saveProfile(ctx context.Context, url, kind, name string) error {
	return get(ctx, url+"/debug/pprof/"+kind, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		return errors.Join(err, os.WriteFile(filepath.Join(*profile, name), data, 0o600))
	})
}
