package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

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

// postgres never quotes the URL or the parser's complaint, since either may hold the password.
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
	units := map[string]float64{"d": float64(day), "w": float64(7 * day), "y": float64(365 * day)}
	if n, ok := parseQuantity(string(text), units); ok {
		*p = Period(n)
		return nil
	}
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(text), " ", "")))
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not a length of time; write it as 36h, 30d, 2w or 1y", text)
	}
	*p = Period(d)
	return nil
}

func (p Period) String() string {
	if time.Duration(p)%day == 0 {
		return fmt.Sprintf("%dd", time.Duration(p)/day)
	}
	return time.Duration(p).String()
}

// MarshalText is the inverse of UnmarshalText.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Size is a number of bytes, written as 4GiB, 500MB or 1048576.
type Size int64

// UnmarshalText reads a number with an optional unit.
func (s *Size) UnmarshalText(text []byte) error {
	n, ok := parseQuantity(string(text), map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	})
	if !ok {
		return fmt.Errorf("%q is not a size; write it as 500MB or 4GiB", text)
	}
	*s = Size(n)
	return nil
}

func parseQuantity(text string, units map[string]float64) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	n *= units[strings.TrimSpace(unit)]
	return int64(n), err == nil && n >= 1 && n < math.MaxInt64
}
