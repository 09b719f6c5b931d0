package store

import (
	"context"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/store/internal/codec"
)

// The numbers that stand for names in the tables. Zero stands for none.
type (
	portKey   int64
	seriesKey int64
	runKey    int64
)

// ids caches the numbers of ports and series, which are never removed or reused.
type ids struct {
	ports map[fabric.PortID]portKey
	// series is keyed by the spool's spelling, so that a row finds its number without being decoded.
	series map[string]seriesKey
	// lastRows is when each device's rows were last stored.
	lastRows map[string]fabric.Time
}

// forgetSilent drops the numbers of devices that have had rows, but none since a time. Any that is needed again is looked up.
func (c ids) forgetSilent(since fabric.Time) {
	silent := map[string]bool{}
	for device, last := range c.lastRows {
		if last < since {
			silent[device] = true
			delete(c.lastRows, device)
		}
	}
	if len(silent) > 0 {
		maps.DeleteFunc(c.ports, func(port fabric.PortID, _ portKey) bool { return silent[port.Device] })
		maps.DeleteFunc(c.series, func(key string, _ seriesKey) bool { return silent[string(codec.Device([]byte(key)))] })
	}
}

const selectSeries = `SELECT s.id, n.device, n.port, s.scope, s.number, s.function
	FROM series s JOIN port_names n ON n.id = s.port_id `

func seriesTargets(id *seriesKey, s *fabric.Series) args {
	return args{id, &s.Device, &s.Port, &s.Scope, &s.Index, &s.Function}
}

func (w *writer) loadIDs(ctx context.Context) error {
	w.ids = ids{map[fabric.PortID]portKey{}, map[string]seriesKey{}, map[string]fabric.Time{}}
	var port portKey
	var id seriesKey
	var s fabric.Series
	err := w.each(ctx, "SELECT id, device, port FROM port_names", nil, args{&port, &s.Device, &s.Port}, func() error {
		w.ports[s.PortID] = port
		return nil
	})
	if err != nil {
		return err
	}
	return w.each(ctx, selectSeries, nil, seriesTargets(&id, &s), func() error {
		w.series[string(codec.AppendKey(nil, &s))] = id
		return nil
	})
}

// number gives each of names its number in cache, adding the row that cells makes of it where
// the table has none. The cells are an integer or text each, in the order of columns.
func number[K comparable, V ~int64](ctx context.Context, w *writer, table, columns string, cache map[K]V, names []K, cells func(K) args) error {
	var rows []args
	waiting := map[[4]any][]K{}
	for _, name := range names {
		if _, ok := cache[name]; ok {
			continue
		}
		row, key := cells(name), [4]any{}
		copy(key[:], row)
		if waiting[key] == nil {
			rows = append(rows, row)
		}
		waiting[key] = append(waiting[key], name)
	}
	if len(rows) == 0 {
		return nil
	}
	w.undo = append(w.undo, func() {
		for names := range maps.Values(waiting) {
			for _, name := range names {
				delete(cache, name)
			}
		}
	})
	var id V
	var key [4]any
	targets := args{&id, &key[0], &key[1], &key[2], &key[3]}[:1+len(rows[0])]
	// The update changes nothing, but makes a row that another collector added come back too.
	unique := commas(columns)
	suffix := "ON CONFLICT (" + unique + ") DO UPDATE SET id = " + table + ".id RETURNING id, " + unique
	if err := w.lockShared(ctx); err != nil {
		return err
	}
	for part := range slices.Chunk(rows, perStatement) {
		err := w.each(ctx, insertText(table, columns, len(part))+suffix, slices.Concat(part...), targets, func() error {
			for _, name := range waiting[key] {
				cache[name] = id
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) numberPorts(ctx context.Context, ports []fabric.PortID) error {
	ports = slices.DeleteFunc(ports, fabric.PortID.IsZero)
	return number(ctx, w, "port_names", "device port", w.ports, ports, func(p fabric.PortID) args {
		return args{clean(p.Device), clean(p.Port)}
	})
}

func (d *delivery) numberSeries(ctx context.Context, rows []codec.Row) error {
	var keys []string
	var ports []fabric.PortID
	decoded := map[string]fabric.Series{}
	var device string
	for i := range rows {
		if name := codec.Device(rows[i].Key); string(name) != device {
			device = string(name)
			d.lastRows[device] = d.now()
		}
		if _, ok := d.series[string(rows[i].Key)]; ok {
			continue
		}
		if _, ok := decoded[string(rows[i].Key)]; ok {
			continue
		}
		s, err := codec.Series(rows[i].Key)
		if err != nil || s.IsZero() || checkSmall(s.Index) != nil {
			return errUnfit
		}
		key := string(rows[i].Key)
		decoded[key], keys, ports = s, append(keys, key), append(ports, s.PortID)
	}
	if err := d.numberPorts(ctx, ports); err != nil {
		return err
	}
	return number(ctx, d.writer, "series", "port_id scope number function", d.series, keys, func(key string) args {
		s := decoded[key]
		if s.Function != "" {
			d.reassignFrom(d.ports[s.PortID], 0)
		}
		return args{int64(d.ports[s.PortID]), int64(s.Scope), int64(s.Index), clean(s.Function)}
	})
}
