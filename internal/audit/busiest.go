package audit

import (
	"cmp"
	"context"
	"slices"

	"railscope/fabric"
	"railscope/store"
)

// Load is how much one direction of a link has carried. Its figures are shares of the link's speed.
type Load struct {
	From, To          fabric.PortID
	Hours             float64
	Mean, BusiestHour float64
}

// loadsQuery adds the hours that have no rollup yet to those that have.
const loadsQuery = `SELECT device, port, sum(seconds), sum(tx), max(tx / seconds), sum(rx), max(rx / seconds) FROM (
	SELECT device, port, seconds, tx_bytes AS tx, rx_bytes AS rx FROM port_hourly WHERE time_ms > ? AND time_ms <= ?
	UNION ALL
	SELECT device, port, sum(seconds), sum(tx_bytes * 1.0), sum(rx_bytes * 1.0) FROM port_samples WHERE time_ms > ?
	GROUP BY device, port, (time_ms - 1) / 3600000
) hours WHERE seconds > 0 GROUP BY device, port`

// BusiestLinks lists each direction of each link since a time, the busiest on average first.
func BusiestLinks(ctx context.Context, history *store.Reader, s *Snapshot, since fabric.Time) ([]Load, error) {
	rolledUp, err := queryTime(ctx, history, "SELECT max(end_ms) FROM hours WHERE NOT stale")
	if err != nil {
		return nil, err
	}
	table, err := history.Query(ctx, loadsQuery, int64(since), int64(rolledUp), int64(max(since, rolledUp)))
	if err != nil {
		return nil, err
	}
	byPort := map[fabric.PortID][]any{}
	for _, row := range table.Rows {
		byPort[portIn(row)] = row[2:]
	}
	var loads []Load
	for _, p := range Links(s) {
		from, to, bytesASecond := p.PortID, p.Peer, s.Speed(p)/8
		if byPort[from] == nil {
			from, to = to, from
		}
		cells := byPort[from]
		for direction := 0; direction < 2 && cells != nil && bytesASecond > 0; direction++ {
			if seconds, total := numberIn(cells[0]), cells[1+2*direction]; total != nil {
				loads = append(loads, Load{
					From: from, To: to, Hours: seconds / 3600,
					Mean: numberIn(total) / seconds / bytesASecond, BusiestHour: numberIn(cells[2+2*direction]) / bytesASecond,
				})
			}
			from, to = to, from
		}
	}
	slices.SortStableFunc(loads, func(x, y Load) int { return cmp.Compare(y.Mean, x.Mean) })
	return loads, nil
}
