package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/support/report"
	"railscope/store"
)

type incidentsCommand struct {
	formatFlag
	periodFlags
	Kind   fabric.IncidentKind `help:"Only of this kind."`
	Device string              `help:"Only those rooted at these devices, such as leaf[01-04], or at the far end of their cables."`
	Job    string              `help:"Only those that touched this job."`
	Open   bool                `help:"Only those that have not ended."`
}

func (c incidentsCommand) Run(ctx context.Context, env *environment) error {
	filter := store.IncidentFilter{Kind: c.Kind, Device: c.Device, Job: c.Job, Open: c.Open, During: c.interval()}
	_, err := filter.Matcher()
	if err != nil {
		return usageError{fmt.Errorf("--%w", err)}
	}
	return env.withHistory(func(_ collector.Config, history *store.Reader) error {
		incidents, err := history.Incidents(ctx, filter)
		if err != nil {
			return err
		}
		slices.Reverse(incidents)
		if c.Format == report.JSON {
			return report.Document(env.stdout, append([]fabric.Incident{}, incidents...))
		}
		out := report.New(env.stdout, c.Format, "kind", "device", "port", "start_time", "end_time", "victims", "jobs", "confidence", "summary")
		for _, i := range incidents {
			var victims any = len(i.Victims)
			if c.Format == report.CSV {
				victims = report.Ports(i.Victims)
			}
			out.Row(i.Kind, i.Device, i.Port, i.Start, i.End, victims, i.Jobs, math.Round(100*i.Confidence)/100, i.Summary)
		}
		return out.Close()
	})
}
