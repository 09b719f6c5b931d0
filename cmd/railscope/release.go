package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"railscope/internal/operate/actions"
	"railscope/internal/operate/health"
	"railscope/internal/support/client"
	"railscope/internal/support/usertext"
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
		if len(released.NICs) > 0 {
			env.say("%s is no longer expected to have %s", c.Node, strings.Join(released.NICs, ", "))
		}
		if released.Status == health.Unhealthy {
			env.say("%s is still unhealthy; only a new fault will take it out again", c.Node)
		}
		outcome := "is back in service."
		if len(released.Clusters) == 0 {
			outcome = "is released. No scheduler was changed."
		}
		_, err = fmt.Fprintln(env.stdout, usertext.Printable(c.Node), outcome)
		return err
	})
}
