package store

import (
	"context"
	"database/sql"

	"railscope/fabric"
)

// LastRowTime is when the latest stored row of a port or a module ends, or zero if there is none.
func (r *Reader) LastRowTime(ctx context.Context) (fabric.Time, error) {
	return read(ctx, r, func(s querier) (fabric.Time, error) {
		var hour, last fabric.Time
		err := s.get(ctx, "SELECT coalesce(max(end_ms), 0) FROM hours", nil, &hour)
		for _, table := range []string{"port_rows", "optic_rows"} {
			if err == nil && hour != 0 && last == 0 {
				err = s.get(ctx, "SELECT coalesce(max(time_ms), 0) FROM "+table+" WHERE time_ms > ?", args{hour - 2*fabric.Hour}, &last)
			}
		}
		return last, err
	})
}

// LastChanges gives the last time at which a setting changed on each port, for the changes after since.
func (r *Reader) LastChanges(ctx context.Context, setting fabric.FactName, since fabric.Time) (map[fabric.PortID]fabric.Time, error) {
	const query = "SELECT device, coalesce(port, ''), max(time_ms) FROM config_changes WHERE time_ms > ? AND setting = ? GROUP BY device, port"
	return read(ctx, r, func(s querier) (map[fabric.PortID]fabric.Time, error) {
		changes := map[fabric.PortID]fabric.Time{}
		var id fabric.PortID
		var at fabric.Time
		return changes, s.each(ctx, query, args{since, string(setting)}, args{&id.Device, &id.Port, &at}, func() error {
			changes[id] = at
			return nil
		})
	})
}

// PodEnds says when the job ended of each pod that still holds a function. It is zero for one that runs.
func (r *Reader) PodEnds(ctx context.Context) (map[string]fabric.Time, error) {
	const query = `SELECT pod, CASE WHEN count(end_ms) = count(*) THEN max(end_ms) ELSE 0 END FROM job_ports
		WHERE pod IN (SELECT value FROM facts WHERE name = ? AND end_ms IS NULL) GROUP BY pod`
	return read(ctx, r, func(s querier) (map[string]fabric.Time, error) {
		ends := map[string]fabric.Time{}
		var pod string
		var end fabric.Time
		return ends, s.each(ctx, query, args{string(fabric.VFPod)}, args{&pod, &end}, func() error {
			ends[pod] = end
			return nil
		})
	})
}

// PortTraffic is what a port carried in the time for which it was measured.
type PortTraffic struct {
	fabric.PortID
	Seconds float64
	// Bytes and PeakRate, which is the busiest hour's bytes a second, are null for a direction that the port does not count.
	Tx, Rx struct{ Bytes, PeakRate sql.NullFloat64 }
}

// trafficQuery adds the hours that have no rollup yet to those that have.
const trafficQuery = `SELECT device, port, sum(seconds), sum(tx), max(tx / seconds), sum(rx), max(rx / seconds) FROM (
	SELECT device, port, seconds, tx_bytes AS tx, rx_bytes AS rx FROM port_hourly WHERE time_ms > ? AND time_ms <= ?
	UNION ALL
	SELECT device, port, sum(seconds), sum(tx_bytes * 1.0), sum(rx_bytes * 1.0) FROM port_samples WHERE time_ms > ?
	GROUP BY device, port, (time_ms - 1) / 3600000
) hours WHERE seconds > 0 GROUP BY device, port`

// Traffic lists what each port has carried since a time.
func (r *Reader) Traffic(ctx context.Context, since fabric.Time) ([]PortTraffic, error) {
	return read(ctx, r, func(s querier) ([]PortTraffic, error) {
		var rolledUp fabric.Time
		err := s.get(ctx, "SELECT coalesce(max(end_ms), 0) FROM hours WHERE NOT stale", nil, &rolledUp)
		if err != nil {
			return nil, err
		}
		return list(ctx, s, trafficQuery, args{since, rolledUp, max(since, rolledUp)}, func(t *PortTraffic) args {
			return args{&t.Device, &t.Port, &t.Seconds, &t.Tx.Bytes, &t.Tx.PeakRate, &t.Rx.Bytes, &t.Rx.PeakRate}
		})
	})
}
