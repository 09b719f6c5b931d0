package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"railscope/fabric"
)

const connectTimeout = 10 * time.Second

func openPostgres(cfg Config, readOnly bool) (*database, error) {
	parsed, err := cfg.postgres()
	if err != nil {
		return nil, err
	}
	parsed.ConnectTimeout = cmp.Or(parsed.ConnectTimeout, connectTimeout)
	// Most statements are built for one use, so caching them would only fill the server's memory.
	parsed.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	if parsed.RuntimeParams["application_name"] == "" {
		parsed.RuntimeParams["application_name"] = map[bool]string{false: "railscope", true: "railscope reader"}[readOnly]
	}
	db := stdlib.OpenDB(*parsed, stdlib.OptionBeforeConnect(func(_ context.Context, c *pgx.ConnConfig) error {
		if cfg.PasswordFile == "" {
			return nil
		}
		text, err := os.ReadFile(cfg.PasswordFile)
		if err != nil {
			return fmt.Errorf("store.password_file cannot be read: %w", err)
		}
		c.Password = strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
		return nil
	}))
	address := net.JoinHostPort(parsed.Host, strconv.Itoa(int(parsed.Port)))
	name := fmt.Sprintf("database %s at %s", cmp.Or(parsed.Database, parsed.User), address)
	return &database{DB: db, postgres: true, name: name}, nil
}

func (w *writer) copyPostgres(ctx context.Context, table string, columns []string, n int, fill func(i int, cells args)) error {
	cells := make(args, len(columns))
	return w.conn.Raw(func(conn any) error {
		native, ok := conn.(*stdlib.Conn)
		if !ok {
			return errors.ErrUnsupported
		}
		_, err := native.Conn().CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromSlice(n, func(i int) ([]any, error) {
			fill(i, cells)
			return cells, nil
		}))
		return err
	})
}

// setUpTimescale turns empty sample tables into hypertables, and compresses them where the
// licence allows. Tables that already hold rows stay as they are. A server that will not give
// the extension is no fault: plain tables do the same job.
func (w *writer) setUpTimescale(ctx context.Context) error {
	var installed, loaded bool
	err := w.get(ctx, `SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'timescaledb'),
		EXISTS (SELECT FROM pg_settings WHERE name = 'timescaledb.disable_load')`, nil, &installed, &loaded)
	if err != nil {
		return err
	}
	if !installed && loaded && !w.cfg.PlainTables {
		err := w.exec(ctx, takeTurn+"; CREATE EXTENSION IF NOT EXISTS timescaledb") // shards start together
		if installed = err == nil; !installed {
			w.log.Warn("using plain tables; to have hypertables, run CREATE EXTENSION timescaledb in a new database", "error", err)
		}
	}
	if !installed {
		return nil
	}
	return w.transact(ctx, func() error {
		if err := w.lockShared(ctx); err != nil {
			return err
		}
		for _, scope := range fabric.Scopes() {
			if err := w.setUpHypertable(ctx, rowTable(scope)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) setUpHypertable(ctx context.Context, table string) error {
	var hypertable, compressed, empty, mayCompress bool
	err := w.get(ctx, `SELECT count(*) > 0, coalesce(bool_or(compression_enabled), false), NOT EXISTS (SELECT FROM `+table+`),
		current_setting('timescaledb.license') = 'timescale'
		FROM timescaledb_information.hypertables WHERE hypertable_schema = current_schema() AND hypertable_name = ?`,
		args{table}, &hypertable, &compressed, &empty, &mayCompress)
	if err == nil && !hypertable && empty && !w.cfg.PlainTables {
		hypertable = true
		err = w.exec(ctx, "SELECT create_hypertable('"+table+"', 'time', chunk_time_interval => interval '1 day', create_default_indexes => false)")
	}
	w.hypertables[table] = hypertable
	if err != nil || !hypertable || compressed || !mayCompress {
		return err
	}
	return w.execAll(ctx,
		"ALTER TABLE "+table+" SET (timescaledb.compress, timescaledb.compress_segmentby = 'series_id', timescaledb.compress_orderby = 'time, time_ms')",
		"SELECT add_compression_policy('"+table+"', interval '6 hours', if_not_exists => true)")
}
