package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"railscope/internal/actions"
	"railscope/internal/client"
	"railscope/internal/health"
	"railscope/internal/report"
)

type releaseCommand struct {
	client.Flags
	Node string `arg:"" help:"The node, as its scheduler names it."`
}

func (c releaseCommand) Run(ctx context.Context, env *environment) error {
	return env.withCollector(ctx, c.Flags, func(ctx context.Context, remote *client.Client) error {
		call := client.Request{Method: http.MethodPost, Path: "/api/v1/health/nodes/" + url.PathEscape(c.Node) + "/release"}
		released, err := client.Do[actions.Released](ctx, remote, call)
		if err != nil {
			return err
		}
		if released.Status == health.Unhealthy {
			env.say("%s is still unhealthy; only a new fault will take it out again", c.Node)
		}
		_, err = fmt.Fprintln(env.stdout, report.Printable(c.Node), "is back in service.")
		return err
	})
}
