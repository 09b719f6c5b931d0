package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"railscope/fabric"
	"railscope/internal/command/demo"
	"railscope/internal/sim"
)

type demoCommand struct {
	Site   string              `default:"reference" placeholder:"NAME" help:"reference, or spectrum-x: two planes of switchdev hosts, whose pods hold VFs."`
	Fault  fabric.IncidentKind `placeholder:"KIND" help:"The fault that comes half a minute in: a kind of incident, slow_compute, straggler, or none. By default nic_pause_storm, or bad_link at spectrum-x."`
	Listen string              `placeholder:"ADDRESS" help:"Where to serve the web page and the metrics."`
}

func (c demoCommand) Run(ctx context.Context, env *environment) error {
	sites := sim.DemoSites()
	i := slices.IndexFunc(sites, func(site sim.DemoSite) bool { return site.Name == c.Site })
	if i < 0 {
		return usageError{fmt.Errorf("--site %q is unknown; use reference or spectrum-x", c.Site)}
	}
	options := demo.Options{Site: sites[i], Fault: cmp.Or(c.Fault, sites[i].Fault), Listen: c.Listen, ByDefault: !env.hasSite()}
	if c.Fault == "none" {
		options.Fault = ""
	} else if !slices.Contains(sim.Kinds(), options.Fault) {
		return usageError{fmt.Errorf("--fault %q is unknown; use none, or one of %v", c.Fault, sim.Kinds())}
	}
	// Only a configuration that is asked for by name: railscope.yaml may be a real site's.
	if env.Config != "" {
		base, err := env.requireConfig()
		if err != nil {
			return err
		}
		options.Base = &base
	}
	if env.LogLevel == slog.LevelInfo {
		env.LogLevel = slog.LevelWarn
	}
	err := demo.Run(ctx, options, env.stdout, env.log())
	if !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
