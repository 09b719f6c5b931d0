package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"railscope/internal/support/api"
	"railscope/internal/support/client"
)

// remoteTimeout leaves room for a collector that has to ask a slow scheduler.
const remoteTimeout = 2 * time.Minute

// withCollector reaches the collector that the flags name, or else the configuration's, for the length of ask.
func (e *environment) withCollector(ctx context.Context, flags client.Flags, ask func(context.Context, *client.Client) error) error {
	if flags.URL == "" {
		config, err := e.readingConfig()
		if err != nil {
			return err
		}
		flags.URL = client.LocalURL(config.Listen, config.Web)
	}
	remote, err := client.New(flags)
	if err != nil {
		return usageError{err}
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	return ask(ctx, remote)
}

// asUsage marks the collector's refusal of what the user typed.
func asUsage(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return usageError{err}
	}
	return err
}
