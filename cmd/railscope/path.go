package main

import (
	"context"

	"railscope/collector"
	"railscope/internal/analysis/explain"
	"railscope/internal/serve/jobapi"
	"railscope/internal/support/report"
	"railscope/store"
)

type pathCommand struct {
	formatFlag
	Job string `arg:"" help:"A job ID (its latest run), a run ID, or a job's name."`
}

func (c pathCommand) Run(ctx context.Context, env *environment) error {
	return env.withHistory(func(_ collector.Config, history *store.Reader) error {
		run, err := explain.Find(ctx, history, explain.Query{Job: c.Job})
		if err != nil {
			return err
		}
		topology, err := history.Topology(ctx, run.End)
		if err == nil && len(topology.Ports()) == 0 && run.End != 0 {
			env.say("no cabling is known from the time of this run, so this is today's")
			topology, err = history.Topology(ctx, 0)
		}
		if err != nil {
			return err
		}
		out := report.New(env.stdout, c.Format, "rank", "node", "pod", "gpu", "nic", "vf", "rail", "plane", "leaf", "leaf_port", "switches")
		for _, leg := range jobapi.Path(run, topology) {
			out.Row(leg.Rank, leg.Node, report.Optional(leg.Pod), leg.GPU, report.Optional(leg.Port), report.Optional(leg.Function), leg.Rail, leg.Plane,
				report.Optional(leg.Leaf.Device), report.Optional(leg.Leaf.Port), namesCell(c.Format, leg.Between))
		}
		return out.Close()
	})
}
