//go:build servers

package testenv

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres creates an empty database on the server that RAILSCOPE_TEST_POSTGRES names, and
// returns its URL. The database is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("RAILSCOPE_TEST_POSTGRES")
	own, err := url.Parse(server)
	if err != nil || own.Scheme == "" {
		t.Fatal("set RAILSCOPE_TEST_POSTGRES to a postgres:// URL whose user may create databases, or use make test-servers")
	}
	name := "railscope_test_" + strings.ToLower(rand.Text())
	// TimescaleDB's workers visit template1, and a template that is in use cannot be copied.
	execute(t, server, "CREATE DATABASE "+name+" TEMPLATE template0")
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	own.Path = "/" + name
	return own.String()
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience) // the test's own has ended by its cleanup
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
