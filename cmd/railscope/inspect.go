package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"railscope/fabric"
	"railscope/internal/report"
	"railscope/internal/sheet"
	"railscope/normalize"
	"railscope/sources"
	"railscope/sources/gnmi"
	"railscope/sources/host"
	"railscope/sources/nvue"
	"railscope/sources/otlp"
	"railscope/sources/recording"
	"railscope/sources/scrape"
)

type inspectCommand struct {
	formatFlag
	File    string `arg:"" help:"Saved output of a switch or a host: gNMI, gnmic, NVUE, OTLP, SONiC, ethtool, rdma, sysfs, lldpcli or an exporter. Also a plan, a job file, Slurm's JSON, Kubernetes claims and slices, or nccl-tests output."`
	Profile string `help:"Use only this profile."`
}

// readers go from the format that is easiest to tell to the hardest.
var readers = []sources.Reader{recording.Read, gnmi.Read, otlp.Read, nvue.Read, scrape.Read, host.Read}

func (c inspectCommand) Run(env *environment) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	selection, err := config.ProfileSet().Select("", c.Profile)
	if err != nil {
		return usageError{err}
	}
	data, err := sheet.ReadFile(c.File)
	if err != nil {
		return err
	}
	inspector := normalize.NewInspectorFor(selection)
	err = readSaved(filepath.Base(c.File), data, inspector)
	if errors.Is(err, sources.ErrOtherFormat) {
		if err = c.printOther(env, data); errors.Is(err, sources.ErrOtherFormat) {
			err = errors.New("it is no device output that railscope reads, or it is cut short; `railscope inspect --help` lists the kinds")
		} else if err == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	result := inspector.Result()
	for _, problem := range result.Problems {
		env.say("%s", problem)
	}
	return c.print(env, result)
}

func readSaved(name string, data []byte, sink fabric.Sink) error {
	if gzipped := len(data) > 1 && data[0] == 0x1f && data[1] == 0x8b; !gzipped {
		data = sheet.Text(data)
	}
	for _, read := range readers {
		if err := read(name, data, sink); !errors.Is(err, sources.ErrOtherFormat) {
			return err
		}
	}
	return sources.ErrOtherFormat
}

// print gives counters, then facts, then what was not understood: as one list, or for a terminal as three tables.
func (c inspectCommand) print(env *environment, result normalize.Inspection) error {
	columns := []string{"port", "queue", "counter", "value", "lane", "function", "fact", "item", "text", "not_understood"}
	var counters, facts, unknown [][]any
	for _, v := range result.Values {
		queue, lane := v.Index, fabric.None
		if v.Scope == fabric.ScopeOptic {
			queue, lane = lane, queue
		}
		counters = append(counters, []any{v.Port, queue, v.Counter.String(), json.Number(v.Text), lane, report.Optional(v.Function), nil, nil, nil, nil})
	}
	for _, f := range result.Facts {
		facts = append(facts, []any{report.Optional(f.Port), nil, nil, nil, nil, nil, f.Name, report.Optional(f.Item), f.Value, nil})
	}
	for _, path := range append(result.Unknown, result.Unreadable...) {
		unknown = append(unknown, append(make([]any, len(columns)-2), result.Raw[path], path))
	}
	if c.Format != report.Table {
		return printColumns(env, c.Format, columns, append(append(counters, facts...), unknown...), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	}
	err := printColumns(env, c.Format, columns, counters, 0, 1, 2, 3, 4, 5)
	if err == nil && facts != nil {
		_, _ = fmt.Fprintln(env.stdout)
		err = printColumns(env, c.Format, columns, facts, 0, 6, 7, 8)
	}
	if err == nil && unknown != nil {
		_, _ = fmt.Fprintln(env.stdout)
		err = printColumns(env, c.Format, columns, unknown, 9, 8)
	}
	return err
}

func printColumns(env *environment, format report.Format, columns []string, rows [][]any, picked ...int) error {
	out := report.New(env.stdout, format, pick(columns, picked)...)
	for _, row := range rows {
		out.Row(pick(row, picked)...)
	}
	return out.Close()
}

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}
