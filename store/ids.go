package store

import (
	"context"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/usertext"
	"railscope/store/internal/codec"
)

// The numbers that stand for names in the tables. Zero stands for none.
type (
	portKey   int64
	seriesKey int64
	runKey    int64
)

// ids caches the numbers of the ports and series of the devices in use. A number is never removed or reused.
type ids struct {
	ports map[fabric.PortID]portKey
	// series is keyed by the spool's spelling, so that a row finds its number without being decoded.
	series map[string]seriesKey
	// used is when each cached device was last written about.
	used map[string]fabric.Time
}

func newIDs() ids {
	return ids{map[fabric.PortID]portKey{}, map[string]seriesKey{}, map[string]fabric.Time{}}
}

// forgetSilent drops the devices that have not been used since a time.
func (c *ids) forgetSilent(since fabric.Time) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(c.used)), func(used fabric.Time) bool { return used < since }) {
		return
	}
	used := c.used
	*c = ids{
		ports:  filtered(c.ports, func(port fabric.PortID) bool { return used[port.Device] >= since }),
		series: filtered(c.series, func(key string) bool { return used[string(codec.Device([]byte(key)))] >= since }),
		used:   filtered(used, func(device string) bool { return used[device] >= since }),
	}
}

// filtered makes a new map, since one that keys are deleted from never shrinks.
func filtered[K comparable, V any](all map[K]V, keep func(K) bool) map[K]V {
	kept := map[K]V{}
	for key, value := range all {
		if keep(key) {
			kept[key] = value
		}
	}
	return kept
}

const selectSeries = `SELECT s.id, n.device, n.port, s.scope, s.number, s.function
	FROM series s JOIN port_names n ON n.id = s.port_id `

func seriesTargets(id *seriesKey, s *fabric.Series) args {
	return args{id, &s.Device, &s.Port, &s.Scope, &s.Index, &s.Function}
}

// useDevices loads what the database has of those that are not cached. To number a known name again would use a number up.
func (w *writer) useDevices(ctx context.Context, devices []string) error {
	var missing args
	now := w.now()
	for _, device := range devices {
		if _, cached := w.used[device]; !cached {
			missing = append(missing, usertext.Storable(device))
		}
		w.used[device] = now
	}
	var port portKey
	var id seriesKey
	var s fabric.Series
	for part := range slices.Chunk(missing, perStatement) {
		among := "WHERE n.device IN " + placeholders(1, len(part))
		err := w.each(ctx, "SELECT id, device, port FROM port_names n "+among, part, args{&port, &s.Device, &s.Port}, func() error {
			w.ports[s.PortID] = port
			return nil
		})
		if err != nil {
			return err
		}
		err = w.each(ctx, selectSeries+among, part, seriesTargets(&id, &s), func() error {
			w.series[string(codec.AppendKey(nil, &s))] = id
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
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
	err := w.lockShared(ctx)
	if err != nil {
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
	var devices []string
	for _, p := range ports {
		devices = append(devices, p.Device)
	}
	err := w.useDevices(ctx, devices)
	if err != nil {
		return err
	}
	return number(ctx, w, "port_names", "device port", w.ports, ports, func(p fabric.PortID) args {
		return args{usertext.Storable(p.Device), usertext.Storable(p.Port)}
	})
}

func (d *chunkWrite) numberSeries(ctx context.Context, rows []codec.Row) error {
	var devices []string
	for i := range rows {
		if name := codec.Device(rows[i].Key); i == 0 || string(name) != devices[len(devices)-1] {
			devices = append(devices, string(name))
		}
	}
	err := d.useDevices(ctx, devices)
	if err != nil {
		return err
	}
	var keys []string
	var ports []fabric.PortID
	decoded := map[string]fabric.Series{}
	for i := range rows {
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
	err = d.numberPorts(ctx, ports)
	if err != nil {
		return err
	}
	return number(ctx, d.writer, "series", "port_id scope number function", d.series, keys, func(key string) args {
		s := decoded[key]
		if s.Function != "" {
			d.reassignFrom(d.ports[s.PortID], 0)
		}
		return args{int64(d.ports[s.PortID]), int64(s.Scope), int64(s.Index), usertext.Storable(s.Function)}
	})
}
