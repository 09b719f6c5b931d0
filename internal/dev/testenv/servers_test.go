//go:build servers

package testenv

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestRealPostgresDatabasesAreSeparateAndDropped(t *testing.T) {
	var first string
	t.Run("in use", func(t *testing.T) {
		first = Postgres(t)
		for _, database := range []string{first, Postgres(t)} {
			execute(t, database, "CREATE TABLE once (n int)")
		}
	})
	conn, err := pgx.Connect(t.Context(), first)
	if err == nil {
		conn.Close(t.Context())
		t.Error("the database outlived its test")
	}
}
