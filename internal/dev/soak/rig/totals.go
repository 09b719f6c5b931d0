package rig

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
)

var errBadURL = errors.New("the database's URL cannot be read; write it as postgres://USER@HOST:5432/DATABASE")

// growing are the counters that loadgen moves.
var growing = []fabric.Counter{
	fabric.PortRxBytes, fabric.PortTxBytes, fabric.PortRxPackets, fabric.PortTxPackets,
	fabric.QueueTxBytes, fabric.QueueTxPackets, fabric.QueueECNMarked,
}

// Ticks is how many ticks of growth a device's rows must hold. Least is below Most only after a reboot.
type Ticks struct{ Least, Most int }

// Query runs one statement on a connection of its own, and returns the first column of its rows.
func Query[T any](ctx context.Context, database, statement string) ([]T, error) {
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, statement) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// CheckTotals compares each growing counter of each port with what was sent, to the last unit, and its
// hourly total with that of its samples. With want nil, it makes only the second comparison.
func CheckTotals(ctx context.Context, database string, ports int, want map[string]Ticks) error {
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, c := range growing {
		err := checkCounter(ctx, conn, c, ports, want)
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	return nil
}

func checkCounter(ctx context.Context, conn *pgx.Conn, c fabric.Counter, ports int, want map[string]Ticks) error {
	rows, _ := conn.Query(ctx, fmt.Sprintf(`SELECT device, port, coalesce(s.total, 0)::bigint, coalesce(h.total, 0)
		FROM (SELECT device, port, sum(%[2]s) AS total FROM %[1]s_samples GROUP BY 1, 2) s
		FULL JOIN (SELECT device, port, sum(%[2]s) AS total FROM %[1]s_hourly GROUP BY 1, 2) h USING (device, port)`, c.Scope(), c.Spec().Column))
	var port fabric.PortID
	var total int64
	var hourly float64
	tick := int64(loadgen.PerTick(c))
	found, err := pgx.ForEachRow(rows, []any{&port.Device, &port.Port, &total, &hourly}, func() error {
		if math.Round(hourly) != float64(total) {
			return fmt.Errorf("%s has %d in samples and %.0f in hours", port, total, hourly)
		}
		ticks := want[port.Device]
		if want != nil && (total%tick != 0 || total/tick < int64(ticks.Least) || total/tick > int64(ticks.Most)) {
			return fmt.Errorf("%s has %d, which is %.6f ticks; %d to %d were sent", port, total, float64(total)/float64(tick), ticks.Least, ticks.Most)
		}
		return nil
	})
	if n := int(found.RowsAffected()); err == nil && (n == 0 || want != nil && n != ports*len(want)) {
		return fmt.Errorf("only %d ports have rows", n)
	}
	return err
}
