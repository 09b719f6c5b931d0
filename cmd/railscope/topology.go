package main

import (
	"context"
	"errors"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/report"
	"railscope/internal/topology"
	"railscope/store"
)

type topologyCommand struct {
	formatFlag
	At moment `placeholder:"TIME" help:"As it was at this time."`
}

func (c topologyCommand) Run(ctx context.Context, env *environment) error {
	return env.withHistory(func(config collector.Config, history *store.Reader) error {
		site, err := env.site(ctx, config, history, fabric.Time(c.At))
		if err != nil {
			return err
		}
		out := report.New(env.stdout, c.Format, "device", "port", "role", "rail", "plane", "peer_device", "peer_port", "observed", "measured")
		for _, p := range site.Topology.Ports() {
			if !p.Virtual {
				out.Row(p.Device, p.Port, p.Role, p.Rail, p.Plane, report.Optional(p.Peer.Device), report.Optional(p.Peer.Port), p.Observed, p.Measured)
			}
		}
		return out.Close()
	})
}

// site returns the topology and facts of a past time as stored. For the present (zero) it sets
// what devices last said against the plan as it is now, so it works before anything has been collected.
func (e *environment) site(ctx context.Context, config collector.Config, history *store.Reader, at fabric.Time) (site fabric.Site, err error) {
	cables, err := config.Plan(func(err error) { e.say("a cable is left out: %v", err) })
	if err != nil {
		return site, err
	}
	if site.Topology, err = history.Topology(ctx, at); err == nil {
		site.Facts, err = history.Facts(ctx, at)
	}
	if errors.Is(err, store.ErrNoHistory) && config.Topology.Plan != "" {
		site.Topology, site.Facts, err = fabric.NewTopology(nil, nil), fabric.NewFacts(nil), nil
	}
	if err == nil && at == 0 && config.Topology.Plan != "" {
		site.Topology = topology.Rebuild(site, cables, config.Topology.Rules)
	}
	return site, err
}
