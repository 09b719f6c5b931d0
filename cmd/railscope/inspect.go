package main

import (
	"railscope/internal/command/inspect"
	"railscope/normalize/profile"
)

type inspectCommand struct {
	formatFlag
	File    string `arg:"" help:"Saved output of a switch or a host: gNMI, gnmic, NVUE, OTLP, SONiC, ethtool, rdma, sysfs, lldpcli or an exporter. Also a plan, a job file, Slurm's JSON, Kubernetes pods, claims and slices, or nccl-tests output."`
	Profile string `help:"Use only this profile."`
}

func (c inspectCommand) Run(env *environment) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	_, err = config.ProfileSet().Select("", c.Profile)
	if err != nil {
		return usageError{err}
	}
	profiles := func() *profile.Selection {
		selection, _ := config.ProfileSet().Select("", c.Profile) // the name has been checked
		return selection
	}
	return inspect.Run(inspect.Request{File: c.File, Profiles: profiles, Config: config, Format: c.Format, Out: env.stdout, Say: env.say})
}
