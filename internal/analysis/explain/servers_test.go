//go:build servers

package explain

import (
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/store"
)

func TestRealTimescaleLongRun(t *testing.T) {
	checkLongRun(t, store.Config{URL: testenv.Postgres(t)})
}

func TestRealManySteps(t *testing.T) {
	checkManySteps(t, store.Config{URL: testenv.Postgres(t)})
}
