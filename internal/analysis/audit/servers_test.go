//go:build servers

package audit_test

import (
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/store"
)

func TestRealPostgresHistory(t *testing.T) { testHistory(t, store.Config{URL: testenv.Postgres(t)}) }
