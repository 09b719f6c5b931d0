package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"railscope/internal/support/access"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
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
		password, err := access.ReadSecret("store.password_file", cfg.PasswordFile)
		c.Password = password
		return err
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
