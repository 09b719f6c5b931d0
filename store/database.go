package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"railscope/fabric"
	"railscope/internal/support/usertext"
)

// forever is the stored end of an interval that has not ended.
const forever fabric.Time = 9e15

// Errors that a caller may want to tell apart.
var (
	// ErrNewerSchema says that a later version of railscope has written to the database.
	ErrNewerSchema = errors.New("it was written by a newer railscope")
	// ErrNoHistory says that no collector has set the database up yet.
	ErrNoHistory = errors.New("it holds no history yet")
)

// database is a pool of connections, and what differs between the engines' SQL.
type database struct {
	*sql.DB
	postgres bool
	// name is fit for messages: it holds no password.
	name string
	// behind is how many migrations the database lacked when a Reader last looked.
	behind atomic.Int64
}

func openDatabase(cfg Config, dataDir string, readOnly bool) (*database, error) {
	if cfg.URL == "" {
		return openSQLite(dataDir, readOnly)
	}
	return openPostgres(cfg, readOnly)
}

func (d *database) choose(sqlite, postgres string) string {
	if d.postgres {
		return postgres
	}
	return sqlite
}

// within is the condition that a row of a sample or rollup table, called r, ends in the interval.
// On PostgreSQL it names the column that hypertables are partitioned by.
func (d *database) within(i fabric.Interval) string {
	if !d.postgres {
		return fmt.Sprintf("r.time_ms > %d AND r.time_ms <= %d", i.Start, storedEnd(i.End))
	}
	return fmt.Sprintf("r.time > %s AND r.time <= %s", timestamp(i.Start), timestamp(storedEnd(i.End)))
}

// lastTime is the end of the year 9999, after which a time has no RFC 3339 form.
const lastTime fabric.Time = 253402300799999

func timestamp(t fabric.Time) string {
	return "timestamptz '" + min(max(t, 0), lastTime).UTC().Format("2006-01-02 15:04:05.000Z") + "'"
}

func storedEnd(t fabric.Time) fabric.Time {
	if t == 0 {
		return forever
	}
	return t
}

func loadedEnd(t fabric.Time) fabric.Time {
	if t == forever {
		return 0
	}
	return t
}

// args are the values of a statement's placeholders.
type args = []any

// querier runs statements that are written with ? for placeholders, on either engine.
type querier struct {
	*database
	on interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (s querier) bind(query string, values args) (string, args) {
	for i, v := range values {
		written, isText := v.(string)
		if isText && !usertext.IsStorable(written) {
			values[i] = usertext.Storable(written)
		}
	}
	if !s.postgres || len(values) == 0 {
		return query, values
	}
	count := 0
	return placeholderOrNoise.ReplaceAllStringFunc(query, func(found string) string {
		if found != "?" {
			return found
		}
		count++
		return "$" + strconv.Itoa(count)
	}), values
}

// placeholderOrNoise steps over comments and quoted text, in which a ? is no placeholder.
var placeholderOrNoise = regexp.MustCompile(sqlNoise.String() + `|\?`)

func (s querier) exec(ctx context.Context, query string, values ...any) error {
	query, values = s.bind(query, values)
	_, err := s.on.ExecContext(ctx, query, values...)
	return err
}

// execAll runs statements that have no placeholders.
func (s querier) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		err := s.exec(ctx, statement)
		if err != nil {
			return err
		}
	}
	return nil
}

// each scans every row of a query into targets, and then calls visit.
func (s querier) each(ctx context.Context, query string, values, targets args, visit func() error) error {
	query, values = s.bind(query, values)
	rows, err := s.on.QueryContext(ctx, query, values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		err := rows.Scan(targets...)
		if err != nil {
			return err
		}
		err = visit()
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// get scans a query of at most one row. With none, it leaves targets as they are.
func (s querier) get(ctx context.Context, query string, values args, targets ...any) error {
	return s.each(ctx, query, values, targets, func() error { return nil })
}

// list returns the rows of a query, each scanned into the fields that targets picks.
func list[T any](ctx context.Context, s querier, query string, values args, targets func(*T) args) ([]T, error) {
	var all []T
	var row T
	err := s.each(ctx, query, values, targets(&row), func() error {
		if len(all) == cap(all) {
			all = slices.Grow(all, len(all)) // append alone copies a long list five times over
		}
		all = append(all, row)
		return nil
	})
	return all, err
}

func itself[T any](x *T) args { return args{x} }

// numbers writes a list for IN. Being integers, they need no placeholders.
func numbers[T ~int64](xs []T) string {
	text := []byte{'('}
	for _, x := range xs {
		text = append(strconv.AppendInt(text, int64(x), 10), ',')
	}
	return string(text) + "-1)"
}

func placeholders(rows, columns int) string {
	row := ",(" + strings.Repeat(",?", columns)[1:] + ")"
	return strings.Repeat(row, rows)[1:]
}
