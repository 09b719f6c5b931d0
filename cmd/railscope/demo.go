package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"railscope/fabric"
	"railscope/internal/demo"
	"railscope/internal/sim"
)

type demoCommand struct {
	Fault  fabric.IncidentKind `default:"nic_pause_storm" placeholder:"KIND" help:"The fault that comes half a minute in: a kind of incident, slow_compute, straggler, or none."`
	Listen string              `placeholder:"ADDRESS" help:"Where to serve the web page and the metrics."`
}

func (c demoCommand) Run(ctx context.Context, env *environment) error {
	options := demo.Options{Fault: c.Fault, Listen: c.Listen, ByDefault: !env.hasSite()}
	if c.Fault == "none" {
		options.Fault = ""
	} else if !slices.Contains(sim.Kinds(), c.Fault) {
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
	if err := demo.Run(ctx, options, env.stdout, env.log()); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
