// Package property runs property tests from a fixed seed, so that a failure repeats. -rapid.seed gives another.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	err := flag.Set("rapid.seed", "1")
	if err != nil {
		panic(err)
	}
}

// Check fails the test with the smallest case for which the property does not hold.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
