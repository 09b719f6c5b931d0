package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/report"
	"railscope/normalize"
	"railscope/sources"
	"railscope/sources/gnmi"
	"railscope/sources/host"
	"railscope/sources/nvue"
	"railscope/sources/otlp"
	"railscope/sources/recording"
	"railscope/sources/scrape"
)

func (i inspection) newInspector() *normalize.Inspector {
	return normalize.NewInspectorFor(i.Profiles())
}

// showRecording keeps devices apart, since they have the same paths.
func (i inspection) showRecording(data []byte) error {
	devices := map[string]*normalize.Inspector{}
	skipped, err := recording.ReadEach(filepath.Base(i.File), data, func(source string) fabric.Sink {
		if devices[source] == nil {
			devices[source] = i.newInspector()
		}
		return devices[source]
	})
	if err != nil {
		return err
	}
	if skipped.Count > 0 {
		i.Say("skipped records (%d): %v", skipped.Count, errors.Join(skipped.First...))
	}
	return i.printValues(devices)
}

func (i inspection) showDevice(text []byte) error {
	inspector := i.newInspector()
	for _, read := range []sources.Reader{gnmi.Read, otlp.Read, nvue.Read, scrape.Read, host.Read} {
		err := read(filepath.Base(i.File), text, inspector)
		if err == nil {
			return i.printValues(map[string]*normalize.Inspector{"": inspector})
		}
		if !errors.Is(err, sources.ErrOtherFormat) {
			return err
		}
	}
	return sources.ErrOtherFormat
}

// valueRow holds report cells by column.
type valueRow map[string]any

// valueLists is what inspect says of devices. Every value that they sent is in one of the lists.
type valueLists struct{ counters, facts, others []valueRow }

func (l *valueLists) add(source string, result normalize.Inspection) {
	device := report.Optional(source)
	for _, v := range result.Values {
		queue, lane := v.Index, fabric.None
		if v.Scope == fabric.ScopeOptic {
			queue, lane = lane, queue
		}
		l.counters = append(l.counters, valueRow{
			"device": device, "port": v.Port, "queue": queue, "counter": v.Counter.String(), "value": json.Number(v.Text),
			"lane": lane, "function": report.Optional(v.Function),
		})
	}
	for _, f := range result.Facts {
		l.facts = append(l.facts, valueRow{"device": device, "port": report.Optional(f.Port), "fact": f.Name, "item": report.Optional(f.Item), "text": f.Value})
	}
	addOther := func(path, text, reason string) {
		l.others = append(l.others, valueRow{"device": device, "not_understood": path, "text": text, "reason": reason})
	}
	for _, path := range result.Unknown {
		addOther(path, result.Raw[path], "no profile knows it")
	}
	for _, path := range result.Unreadable {
		addOther(path, result.Raw[path], "its value is in no known form")
	}
	for _, unused := range result.Unused {
		addOther(unused.Path, unused.Raw, unused.Reason)
	}
}

// printValues gives counters, then facts, then all else: as one list, or for a terminal as three tables.
func (i inspection) printValues(devices map[string]*normalize.Inspector) error {
	var lists valueLists
	for _, source := range slices.SortedFunc(maps.Keys(devices), fabric.CompareNames) {
		result := devices[source].Result()
		for _, problem := range result.Problems {
			if len(devices) > 1 {
				problem = source + ": " + problem
			}
			i.Say("%s", problem)
		}
		lists.add(source, result)
	}
	all := slices.Concat(lists.counters, lists.facts, lists.others)
	if len(all) == 0 {
		return holdsNothing("a device's output", "value in a layout that railscope reads")
	}
	if i.Format != report.Table {
		return i.printRows(all, "port", "queue", "counter", "value", "lane", "function", "fact", "item", "text", "not_understood", "reason", "device")
	}
	gap := ""
	for _, table := range []struct {
		rows    []valueRow
		columns []string
	}{
		{lists.counters, []string{"port", "queue", "counter", "value", "lane", "function"}},
		{lists.facts, []string{"port", "fact", "item", "text"}},
		{lists.others, []string{"not_understood", "text", "reason"}},
	} {
		if len(table.rows) == 0 {
			continue
		}
		if len(devices) > 1 {
			table.columns = slices.Insert(table.columns, 0, "device")
		}
		_, _ = fmt.Fprint(i.Out, gap)
		gap = "\n"
		err := i.printRows(table.rows, table.columns...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (i inspection) printRows(rows []valueRow, columns ...string) error {
	out := report.New(i.Out, i.Format, columns...)
	for _, row := range rows {
		cells := make([]any, len(columns))
		for n, column := range columns {
			cells[n] = row[column]
		}
		out.Row(cells...)
	}
	return out.Close()
}
