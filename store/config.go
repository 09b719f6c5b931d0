package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"railscope/internal/support/quantity"

	"github.com/jackc/pgx/v5"
)

// Config says where the history is kept and for how long. The zero value is SQLite with the defaults.
type Config struct {
	// URL is that of a PostgreSQL or TimescaleDB database. Without it the history is a SQLite file.
	URL string `yaml:"url"`
	// PasswordFile is read for each new connection.
	PasswordFile string `yaml:"password_file"`
	// PlainTables keeps a new database free of hypertables, even where TimescaleDB is available.
	PlainTables bool      `yaml:"plain_tables"`
	Retention   Retention `yaml:"retention"`
	// SpoolSize caps what waits on disk for the database.
	SpoolSize Size `yaml:"spool_size"`
}

// Retention is how long history is kept.
type Retention struct {
	// Samples covers the sample views and job_samples.
	Samples Period `yaml:"samples"`
	// Hourly covers everything else.
	Hourly Period `yaml:"hourly"`
}

const (
	day          = 24 * time.Hour
	minSpoolSize = 1 << 20
)

func (c Config) withDefaults() Config {
	c.Retention.Samples = cmp.Or(c.Retention.Samples, min(Period(30*day), cmp.Or(c.Retention.Hourly, math.MaxInt64)))
	c.Retention.Hourly = cmp.Or(c.Retention.Hourly, max(Period(400*day), c.Retention.Samples))
	c.SpoolSize = cmp.Or(c.SpoolSize, 4<<30)
	return c
}

// Validate reports the first mistake in c. It opens nothing but the password file.
func (c Config) Validate() error {
	c = c.withDefaults()
	switch r := c.Retention; {
	case r.Samples < Period(time.Hour):
		return fmt.Errorf("store.retention: %s is too short; give at least 1h", r.Samples)
	case r.Hourly < r.Samples:
		return fmt.Errorf("store.retention: hourly (%s) is shorter than samples (%s); rollups must outlive samples", r.Hourly, r.Samples)
	case c.SpoolSize < minSpoolSize:
		return fmt.Errorf("store.spool_size: %d bytes is too small; give at least 1MiB", c.SpoolSize)
	case c.URL == "" && c.PasswordFile != "":
		return errors.New("store.password_file is set without store.url; add the database's URL, or remove it to use SQLite")
	case c.URL == "":
		return nil
	}
	_, err := c.postgres()
	return err
}

// postgres never quotes the URL or the parser's error, since either may hold the password.
func (c Config) postgres() (*pgx.ConnConfig, error) {
	const form = "write it as postgres://USER@HOST:5432/DATABASE"
	if !strings.HasPrefix(c.URL, "postgres://") && !strings.HasPrefix(c.URL, "postgresql://") {
		return nil, errors.New("store.url is not a PostgreSQL URL; " + form + ", or leave it out to use SQLite")
	}
	parsed, err := pgx.ParseConfig(c.URL)
	// A password with a bare @ or / would be taken for part of the host or database, and be shown.
	if err != nil || strings.Contains(parsed.Host+parsed.Database, "@") {
		return nil, errors.New("store.url cannot be used; " + form +
			", check its options and the files that they name, and put the password in store.password_file")
	}
	return parsed, nil
}

// Period is a length of time, written as 30d, 2w, 1y or 36h.
type Period time.Duration

// UnmarshalText reads a number with a unit, or anything that time.ParseDuration does.
func (p *Period) UnmarshalText(text []byte) error {
	length, err := quantity.ParsePeriod(string(text))
	if err == nil {
		*p = Period(length)
	}
	return err
}

func (p Period) String() string { return quantity.FormatPeriod(time.Duration(p)) }

// MarshalText is the inverse of UnmarshalText.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Size is a number of bytes, written as 4GiB, 500MB or 1048576.
type Size int64

// UnmarshalText reads a number with an optional unit.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := quantity.ParseSize(string(text))
	if err == nil {
		*s = Size(n)
	}
	return err
}
