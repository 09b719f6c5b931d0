package main

import (
	"context"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/support/report"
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

func (e *environment) site(ctx context.Context, config collector.Config, history *store.Reader, at fabric.Time) (fabric.Site, error) {
	return config.Site(ctx, history, at, func(err error) { e.say("a cable is left out: %v", err) })
}
