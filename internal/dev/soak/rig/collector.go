package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"railscope/internal/dev/testenv/freeport"
	"railscope/internal/support/atomicfile"
)

// patience is how long anything may take on a loaded machine.
const patience = 90 * time.Second

var client = &http.Client{Timeout: patience}

// Await calls check until it returns nil, and otherwise returns its last error.
func Await(ctx context.Context, check func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Collector is `railscope run` with a folder and an address that outlast its restarts.
type Collector struct {
	Dir, URL string
	// Token, if set, goes with each request.
	Token   string
	program string
	process *exec.Cmd
}

// NewCollector makes the folder. The program does not run until Start.
func NewCollector(program, dir string) (*Collector, error) {
	address, err := freeport.Address()
	if err != nil {
		return nil, err
	}
	return &Collector{Dir: dir, URL: "http://" + address, program: program}, os.MkdirAll(dir, 0o750)
}

// WriteFile replaces a file of the collector's folder in one step.
func (c *Collector) WriteFile(name, text string) error {
	path := filepath.Join(c.Dir, name)
	return atomicfile.Replace(path, func(out io.Writer) error {
		_, err := io.WriteString(out, text)
		return err
	})
}

// Configure writes the configuration, to which it adds the listen key.
func (c *Collector) Configure(yaml string) error {
	return c.WriteFile("railscope.yaml", "listen: "+strings.TrimPrefix(c.URL, "http://")+"\n"+yaml)
}

// Start runs the program until ctx ends, and does not wait for it to be ready.
func (c *Collector) Start(ctx context.Context) error {
	log, err := os.OpenFile(filepath.Join(c.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.CommandContext(ctx, c.program, "run", "--config", filepath.Join(c.Dir, "railscope.yaml"))
	process.Stdout, process.Stderr = log, log
	err = process.Start()
	if err == nil {
		c.process = process
	}
	return err
}

// Signal sends a signal to the running program.
func (c *Collector) Signal(signal syscall.Signal) error { return c.process.Process.Signal(signal) }

// Kill is kill -9. It fails if the program had already ended with an error of its own.
func (c *Collector) Kill() error {
	if c.process == nil {
		return nil
	}
	_ = c.Signal(syscall.SIGKILL) // wait tells whether it had ended
	state := c.process
	err := c.wait()
	if err != nil && state.ProcessState.Exited() {
		return err
	}
	return nil
}

// Stop asks for a clean stop, and waits for it.
func (c *Collector) Stop() error {
	_ = c.Signal(syscall.SIGTERM) // wait tells whether it had ended
	return c.wait()
}

func (c *Collector) wait() error {
	err := c.process.Wait()
	c.process = nil
	if err != nil {
		return fmt.Errorf("the collector ended: %w", err)
	}
	return nil
}

// Log is the end of what the program has printed.
func (c *Collector) Log() string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, "log"))
	return string(text[max(0, len(text)-6000):])
}

// Request returns the body of an answer that is a success.
func (c *Collector) Request(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return string(answer), err
}

// Reconfigure writes a configuration and has it reloaded.
func (c *Collector) Reconfigure(yaml string) error {
	err := c.Configure(yaml)
	if err == nil {
		_, err = c.Request(http.MethodPost, "/-/reload", "")
	}
	return err
}

// Metrics is a scrape: the value of each series, by its name and labels as written.
type Metrics map[string]float64

// Scrape reads /metrics.
func (c *Collector) Scrape() (Metrics, error) {
	text, err := c.Request(http.MethodGet, "/metrics", "")
	metrics := Metrics{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			metrics[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return metrics, err
}

// Sum adds up the series of a metric.
func (m Metrics) Sum(name string) (sum float64) {
	for series, value := range m {
		if series == name || strings.HasPrefix(series, name+"{") {
			sum += value
		}
	}
	return sum
}

// AwaitMetric waits until the series of a metric add up to want.
func (c *Collector) AwaitMetric(ctx context.Context, name string, want float64) error {
	return Await(ctx, func() error {
		metrics, err := c.Scrape()
		if got := metrics.Sum(name); err == nil && got != want {
			err = fmt.Errorf("%s is %v, not %v", name, got, want)
		}
		return err
	})
}
