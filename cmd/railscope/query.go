package main

import (
	"context"
	"errors"

	"railscope/collector"
	"railscope/internal/report"
	"railscope/store"
)

type queryCommand struct {
	formatFlag
	SQL string `arg:"" help:"One SELECT on the views that docs/sql.md lists."`
}

func (c queryCommand) Run(ctx context.Context, env *environment) error {
	return env.withHistory(func(_ collector.Config, history *store.Reader) error {
		var out *report.Writer
		err := history.Stream(ctx, c.SQL, nil, func(columns []string) error {
			out = report.New(env.stdout, c.Format, columns...)
			return nil
		}, func(cells []any) error {
			out.Row(cells...)
			return out.Err()
		})
		if out != nil {
			err = errors.Join(err, out.Close())
		}
		return err
	})
}
