package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"railscope/internal/support/heap"

	"railscope/collector"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context, env *environment) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	config, err := env.requireConfig()
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		go heap.Pace(ctx)
	}
	running, err := collector.New(config, env.log())
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- running.Run(ctx) }()
	for {
		select {
		case err := <-stopped:
			return err
		case <-hangups:
			if ctx.Err() == nil {
				_ = running.Reload() // it logs its own failure, and a gauge shows it
			}
		}
	}
}
