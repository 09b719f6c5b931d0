// Command railscope-agent serves the RoCE NICs of the host that it runs on, over gNMI and as /metrics.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"railscope/internal/agent"
	"railscope/internal/support/access"
	"railscope/internal/support/version"
	"railscope/sources/host"
)

type flags struct {
	GNMIAddress    string `name:"gnmi.listen-address" default:"127.0.0.1:9339" help:"Where to serve gNMI; empty for nowhere."`
	WebAddress     string `name:"web.listen-address" default:"127.0.0.1:19805" help:"Where to serve /metrics; empty for nowhere."`
	WebConfigFile  string `name:"web.config.file" placeholder:"FILE" help:"TLS and users for /metrics, as for any Prometheus exporter."`
	CertFile       string `name:"tls.cert-file" placeholder:"FILE" help:"Certificate for gNMI. Without one, a self-signed one is made."`
	KeyFile        string `name:"tls.key-file" placeholder:"FILE" help:"Its key."`
	ClientCAFile   string `name:"tls.client-ca-file" placeholder:"FILE" help:"Require gNMI clients to show a certificate from this CA."`
	Username       string `name:"auth.username" placeholder:"NAME" help:"Require gNMI clients to give this name."`
	PasswordFile   string `name:"auth.password-file" placeholder:"FILE" help:"Its password."`
	Plaintext      bool   `help:"Serve gNMI without TLS, and allow listening beyond loopback without credentials."`
	AllowAnonymous bool   `help:"Allow listening beyond loopback without credentials, and keep TLS."`

	Interval      time.Duration  `default:"1s" help:"Time between readings of the counters."`
	Sysfs         string         `name:"path.sysfs" default:"/sys" help:"Where the host's /sys is mounted."`
	Procfs        string         `name:"path.procfs" default:"/proc" help:"Where the host's /proc is mounted."`
	Include       []string       `name:"nic.include" placeholder:"PATTERN" help:"Netdevs to read beside the RoCE NICs."`
	Exclude       []string       `name:"nic.exclude" placeholder:"PATTERN" help:"Netdevs or RDMA devices never to read."`
	InfiniBand    bool           `name:"nic.infiniband" help:"Read InfiniBand ports too."`
	GPUs          map[string]int `name:"nic.gpu" mapsep:"," placeholder:"PORT=INDEX" help:"A port's GPU, where the PCI tree does not tell."`
	Congestion    string         `name:"nic.congestion-control" placeholder:"ALGORITHM" help:"dcqcn or programmable, where you know which the NICs run."`
	KubeletSocket string         `name:"kubelet.socket" placeholder:"PATH" help:"The kubelet's PodResources socket, to learn which pod holds a VF."`
	LLDPCLI       string         `name:"lldp.command" placeholder:"PATH" help:"lldpd's client, or none. By default lldpcli, if it is installed."`

	LogLevel  slog.Level       `name:"log.level" default:"info" help:"debug, info, warn or error."`
	LogFormat string           `name:"log.format" default:"logfmt" enum:"logfmt,json" help:"logfmt or json."`
	Version   kong.VersionFlag `help:"Print the version."`
}

func main() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1) // a GPU host has hundreds of cores, and they belong to its job
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30) // only a scrape makes much garbage, so collecting early costs little
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run returns the exit code: 1 for a failure, 2 for bad usage.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	fail := func(code int, err error) int {
		_, _ = fmt.Fprintln(stderr, "railscope-agent:", err)
		return code
	}
	var f flags
	answered := false // by --help or --version
	_, err := kong.Must(&f, kong.Name("railscope-agent"), kong.Description("Serves this host's RoCE NICs over gNMI and as /metrics."),
		kong.Vars{"version": "railscope-agent " + version.String()}, kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }),
	).Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		return fail(2, fmt.Errorf("%w; see --help", err))
	}
	log, tree := f.logger(stderr), agent.NewTree()
	source, err := host.New(f.hostConfig(), tree, log)
	if err != nil {
		return fail(2, err)
	}
	server, err := agent.New(f.serverConfig(), tree, log)
	if err != nil {
		return fail(2, err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return source.Run(ctx) })
	group.Go(func() error {
		// A client that asks once, the moment that the port opens, should not find the tree empty.
		select {
		case <-source.Ready():
		case <-time.After(2 * time.Second):
		}
		return server.Run(ctx)
	})
	err = group.Wait()
	if err != nil {
		return fail(1, err)
	}
	return 0
}

func (f *flags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func (f *flags) hostConfig() host.Config {
	return host.Config{
		Interval: f.Interval, Sysfs: f.Sysfs, Procfs: f.Procfs, Include: f.Include, Exclude: f.Exclude,
		InfiniBand: f.InfiniBand, GPUs: f.GPUs, CongestionControl: f.Congestion, KubeletSocket: f.KubeletSocket, LLDPCLI: f.LLDPCLI,
	}
}

func (f *flags) serverConfig() agent.Config {
	return agent.Config{
		GNMIAddress: f.GNMIAddress, WebAddress: f.WebAddress, WebConfigFile: f.WebConfigFile,
		TLS:       access.Server{CertFile: f.CertFile, KeyFile: f.KeyFile, ClientCAFile: f.ClientCAFile},
		Plaintext: f.Plaintext, AllowAnonymous: f.AllowAnonymous, Username: f.Username, PasswordFile: f.PasswordFile,
	}
}
