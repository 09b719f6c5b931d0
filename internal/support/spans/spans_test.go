package spans

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"railscope/fabric"
	"railscope/internal/dev/testenv/property"
)

func TestSetsAgreeWithTheirInstants(t *testing.T) {
	const last = 40
	interval := rapid.Custom(func(t *rapid.T) fabric.Interval {
		start := fabric.Time(rapid.IntRange(1, last).Draw(t, "start"))
		return fabric.Interval{Start: start, End: start + fabric.Time(rapid.IntRange(0, 9).Draw(t, "length"))}
	})
	property.Check(t, func(t *rapid.T) {
		parts, cuts, limit := rapid.SliceOf(interval).Draw(t, "parts"), rapid.SliceOf(interval).Draw(t, "cuts"), interval.Draw(t, "limit")
		got := Union(parts).Without(cuts...).Within(limit)
		for instant := range fabric.Time(2 * last) {
			has := func(i fabric.Interval) bool { return i.Contains(instant) }
			want := slices.ContainsFunc(parts, has) && !slices.ContainsFunc(cuts, has) && has(limit)
			if slices.ContainsFunc(got, has) != want {
				t.Fatalf("%v is wrong at %d", got, instant)
			}
		}
		for i := 1; i < len(got); i++ {
			if got[i].Start <= got[i-1].End {
				t.Fatalf("%v are not apart", got)
			}
		}
	})
}
