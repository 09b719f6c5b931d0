package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"railscope/internal/support/access"
	"railscope/store"
)

// markerTable tells a database of the demo's from one with real data.
const markerTable = "this_is_a_demo"

// clearDatabase empties a PostgreSQL database that an earlier demo filled, and refuses one that holds anything else.
func clearDatabase(ctx context.Context, config store.Config) error {
	if config.URL == "" {
		return nil
	}
	conn, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT quote_ident(relname) FROM pg_class c
			WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`)
		tables, err := pgx.CollectRows(rows, pgx.RowTo[string]) // it reports the query's error too
		if err != nil {
			return err
		}
		if len(tables) > 0 && !slices.Contains(tables, markerTable) {
			return fmt.Errorf("the database %s holds tables that no demo made; set store.url to an empty database, or leave it out", conn.Config().Database)
		}
		// TimescaleDB drops a hypertable only on its own. The views go with their tables.
		for _, table := range tables {
			_, err := tx.Exec(ctx, "DROP TABLE IF EXISTS "+table+" CASCADE")
			if err != nil {
				return fmt.Errorf("clearing the last demo's history: %w", err)
			}
		}
		_, err = tx.Exec(ctx, "CREATE TABLE "+markerTable+" ()")
		return err
	})
}

func connect(ctx context.Context, config store.Config) (*pgx.Conn, error) {
	err := config.Validate()
	if err != nil {
		return nil, err
	}
	parsed, err := pgx.ParseConfig(config.URL)
	if err != nil {
		return nil, errors.New("store.url cannot be read; write it as postgres://user@host/database") // the cause may quote a password
	}
	password, err := access.Config{PasswordFile: config.PasswordFile}.Password()
	if err != nil {
		return nil, err
	}
	parsed.Password, parsed.ConnectTimeout = cmp.Or(password, parsed.Password), cmp.Or(parsed.ConnectTimeout, 10*time.Second)
	conn, err := pgx.ConnectConfig(ctx, parsed)
	if err != nil {
		return nil, fmt.Errorf("%w; start the database, or leave store.url out", err)
	}
	return conn, nil
}
