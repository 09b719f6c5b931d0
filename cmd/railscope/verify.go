package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"railscope/collector"
	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/internal/analysis/verify"
	"railscope/internal/support/hostlist"
	"railscope/internal/support/report"
	"railscope/store"
)

type verifyCommand struct {
	formatFlag
	Devices hostlist.Names `placeholder:"NAMES" help:"Links of these devices, such as gpu[01-32]."`
	Ports   hostlist.Names `placeholder:"NAMES" help:"Links at these ports, such as swp[1-4]."`
	Rail    *int           `help:"Links of this rail."`
	Plane   *int           `help:"Links of this plane."`
	Pod     string         `help:"Links of this pod of the plan."`
	Since   moment         `placeholder:"TIME" help:"From this time, or from this long ago; the last hour of the history by default."`
	MinLoad float64        `default:"0.1" help:"The share of its speed that a link must have carried each way."`
	OneEnd  bool           `help:"Let a link pass of which only one end is read, as where hosts have no agent."`
	Save    string         `placeholder:"FILE" help:"Also write the report to this new file."`
	Before  string         `placeholder:"FILE" help:"Show each link beside this saved report."`
}

func (c verifyCommand) Run(ctx context.Context, env *environment) error {
	switch {
	case !(c.MinLoad > 0 && c.MinLoad <= 1):
		return usageError{fmt.Errorf("--min-load %v is out of range; give a share above 0 and up to 1, such as 0.5", c.MinLoad)}
	case c.Save != "" && exists(c.Save):
		return usageError{fmt.Errorf("--save %s exists, and a report is never overwritten; choose another name", c.Save)}
	}
	earlier, err := c.readBefore()
	if err != nil {
		return usageError{fmt.Errorf("--before %s: %w", c.Before, err)}
	}
	return env.withHistory(func(config collector.Config, history *store.Reader) error {
		snapshot, err := env.snapshot(ctx, config, history)
		if err != nil {
			return err
		}
		links, err := verify.Run(ctx, history, snapshot, audit.Check(snapshot, config.Audit.Config, fabric.Now()), verify.Request{
			Scope: verify.Scope{Devices: c.Devices, Ports: c.Ports, Rail: c.Rail, Plane: c.Plane, Pod: c.Pod},
			Since: cmp.Or(fabric.Time(c.Since), snapshot.At-fabric.Hour), MinLoad: c.MinLoad, OneEnd: c.OneEnd,
		})
		if errors.Is(err, verify.ErrEmptyScope) {
			return usageError{err}
		} else if err != nil {
			return err
		}
		verify.SetBefore(links, earlier)
		err = errors.Join(c.print(env, links), c.save(links))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(links, func(l verify.Link) bool { return l.Result != verify.Pass }) {
			return errFindings
		}
		return nil
	})
}

func (c verifyCommand) readBefore() ([]verify.Link, error) {
	if c.Before == "" {
		return nil, nil
	}
	file, err := os.Open(c.Before)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return verify.Read(file)
}

func (c verifyCommand) save(links []verify.Link) error {
	if c.Save == "" {
		return nil
	}
	file, err := os.OpenFile(c.Save, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	return errors.Join(report.Document(file, links), file.Close())
}

func (c verifyCommand) print(env *environment, links []verify.Link) error {
	if c.Format == report.JSON {
		return report.Document(env.stdout, links)
	}
	columns := []string{"device", "port", "peer_device", "peer_port", "result", "load", "ber", "reasons", "unchecked"}
	const beforeColumn = 4
	if c.Before != "" {
		columns = append(slices.Insert(columns, beforeColumn, "before", "ber_before"), "reasons_before")
	}
	out := report.New(env.stdout, c.Format, columns...)
	for _, l := range links {
		cells := []any{l.Device, l.Port, l.PeerDevice, l.PeerPort, l.Result, l.Load, ratio(l.BER), strings.Join(l.Reasons, " | "), strings.Join(l.Unchecked, ", ")}
		if c.Before != "" {
			before := cmp.Or(l.Before, &verify.Link{})
			cells = append(slices.Insert(cells, beforeColumn, any(before.Result), ratio(before.BER)), strings.Join(before.Reasons, " | "))
		}
		out.Row(cells...)
	}
	err := out.Close()
	if err == nil && c.Format == report.Table {
		_, err = fmt.Fprintf(env.stdout, "\n%s, from %s to %s.\n", verify.Summary(links), links[0].Start, links[0].End)
	}
	return err
}

func ratio(x *float64) any {
	if x == nil {
		return nil
	}
	return figure(*x)
}
