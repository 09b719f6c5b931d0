//go:build servers

package savedsql

import (
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/store"
)

func TestRealAnswersOnTimescaleDB(t *testing.T) {
	checkAnswers(t, storeStory(t, store.Config{URL: testenv.Postgres(t)}))
}
