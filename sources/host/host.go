// Package host reads the RoCE NICs of the machine that it runs on: counters from the kernel
// and sysfs, QoS settings, optics, neighbours, and which GPU and pod each NIC serves.
// It reports the driver's own names and units at the paths of the railscope-host YANG model.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"slices"
	"time"

	"railscope/fabric"
)

// How often each kind of thing is read. Counters follow Config.Interval.
const (
	discoveryInterval = 10 * time.Second
	settingsInterval  = 30 * time.Second
	moduleInterval    = 5 * time.Minute
)

// Config says what to read. The zero value reads every RoCE NIC each second.
type Config struct {
	// Interval is the time between two readings of the counters.
	Interval time.Duration `yaml:"interval"`
	// Sysfs and Procfs are where the host's /sys and /proc are mounted.
	Sysfs  string `yaml:"sysfs"`
	Procfs string `yaml:"procfs"`
	// Include names netdevs to read beside the RoCE NICs, and Exclude netdevs or RDMA devices
	// never to read. Both take shell patterns.
	Include []string `yaml:"include"`
	Exclude []string `yaml:"exclude"`
	// InfiniBand also reads InfiniBand ports.
	InfiniBand bool `yaml:"infiniband"`
	// GPUs gives a port's GPU, where the PCI tree does not.
	GPUs map[string]int `yaml:"gpus"`
	// KubeletSocket is the kubelet's PodResources socket. Without it pods are not looked up.
	KubeletSocket string `yaml:"kubelet_socket"`
	// LLDPCLI is lldpd's client, or "none". By default lldpcli is used if it is installed.
	LLDPCLI string `yaml:"lldpcli"`
}

func (c Config) validate() error {
	if c.Interval < 100*time.Millisecond || c.Interval > time.Minute {
		return fmt.Errorf("interval %v is out of range; set it between 100ms and 1m", c.Interval)
	}
	if _, err := os.ReadDir(c.Sysfs); err != nil {
		return fmt.Errorf("sysfs: %w; name the folder where the host's /sys is mounted", err)
	}
	for _, pattern := range slices.Concat(c.Include, c.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("NIC pattern %q: %w; write a name or a shell pattern, such as mlx5_[01]", pattern, err)
		}
	}
	for port, gpu := range c.GPUs {
		if gpu < 0 || gpu > 255 {
			return fmt.Errorf("the GPU of %s is %d; give its index, from 0 to 255", port, gpu)
		}
	}
	return nil
}

func matchesAny(patterns []string, name string) bool {
	return name != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Source reads this machine.
type Source struct {
	cfg    Config
	sink   fabric.Sink
	log    *slog.Logger
	kernel kernel
	ready  chan struct{}
}

// New checks cfg. It starts nothing.
func New(cfg Config, sink fabric.Sink, log *slog.Logger) (*Source, error) {
	cfg.Interval = cmp.Or(cfg.Interval, time.Second)
	cfg.Sysfs, cfg.Procfs = cmp.Or(cfg.Sysfs, "/sys"), cmp.Or(cfg.Procfs, "/proc")
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	return &Source{cfg: cfg, sink: sink, log: log, kernel: realKernel{}, ready: make(chan struct{})}, nil
}

// Ready is closed once Run has read everything once. A NIC that is stuck keeps it open.
func (s *Source) Ready() <-chan struct{} { return s.ready }

var errNoNICs = errors.New("found no RoCE NIC, and no other interface with ethtool statistics; " +
	"load the RDMA driver, check the sysfs path and the excluded names, and in a container use the host's network")

// Run reads until ctx ends, and follows NICs as they come and go. It may be called once.
func (s *Source) Run(ctx context.Context) error {
	crew := newCrew(ctx, s.sink, s.log)
	defer crew.wait()
	surveys := make(chan []*port)
	crew.spawn(func() { s.survey(ctx, surveys) })
	overdue := time.NewTicker(discoveryInterval)
	defer overdue.Stop()
	first := true
	for {
		select {
		case <-ctx.Done():
			return nil
		case ports := <-surveys:
			if len(ports) == 0 {
				s.sink.Down(errNoNICs)
				crew.report("nics", errNoNICs)
			} else {
				crew.report("nics", nil)
			}
			crew.assign(ports, s.jobs(ports))
			if first {
				first = false
				crew.afterFirstReads(func() { close(s.ready) })
			}
		case <-overdue.C:
			crew.inspect()
		}
	}
}

// survey has a goroutine of its own because even finding NICs can block in a driver.
func (s *Source) survey(ctx context.Context, surveys chan<- []*port) {
	f := newFinder(s.cfg, s.kernel)
	for {
		select {
		case surveys <- f.find():
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(discoveryInterval):
		case <-ctx.Done():
			return
		}
	}
}

// jobs lists what there is to read on a host with these ports.
func (s *Source) jobs(ports []*port) []job {
	if len(ports) == 0 {
		return nil
	}
	jobs := []job{{name: "host", every: moduleInterval, read: s.readSystem}}
	for _, p := range ports {
		jobs = append(jobs, s.portJobs(p)...)
	}
	var names []string
	functions := map[string]string{}
	for _, p := range ports {
		names = append(names, p.name)
		functions[p.pci] = p.name
		for _, vf := range p.vfs {
			functions[vf.pci] = p.name
		}
	}
	if command := s.lldpCommand(); command != "" {
		jobs = append(jobs, job{"lldp", fmt.Sprint(names), settingsInterval, neighborReader(command, names)})
	}
	if s.cfg.KubeletSocket != "" {
		jobs = append(jobs, job{"pods", fmt.Sprint(functions), 5 * time.Second, podReader(s.cfg.KubeletSocket, functions)})
	}
	return jobs
}

func (s *Source) portJobs(p *port) []job {
	link := fmt.Sprint(p.identity)
	jobs := []job{
		{p.name + " link", link, s.cfg.Interval, newLinkReader(p, s.kernel).read},
		{p.name + " settings", fmt.Sprint(*p), settingsInterval, settingsReader(p, s.kernel)},
	}
	if p.rdmaDir != "" {
		jobs = append(jobs,
			job{p.name + " rdma", link, s.cfg.Interval, (&rdmaReader{dir: p.rdmaDir, port: p.name, switchdev: p.eswitch == switchdev}).read},
			job{p.name + " rdma details", link, settingsInterval, (&rdmaReader{dir: p.rdmaDir, port: p.name, switchdev: p.eswitch == switchdev, details: true}).read})
	}
	if p.reachable && p.pci != "" {
		jobs = append(jobs, job{p.name + " module", link, moduleInterval, moduleReader(p.name, s.kernel)})
	}
	// A VF's ethtool statistics are never asked for: they can mirror the port's, which would count twice.
	for _, vf := range p.vfs {
		if vf.rdmaDir != "" {
			jobs = append(jobs, job{p.name + " vf " + vf.pci, vf.rdmaDir, s.cfg.Interval, (&rdmaReader{dir: vf.rdmaDir, port: p.name, vf: vf.pci}).read})
		}
	}
	return jobs
}
