package quantity

import (
	"testing"

	"railscope/fabric"
)

func TestParseTime(t *testing.T) {
	const nine = fabric.Time(1793696400000) // 2026-11-03T09:00:00Z
	for text, want := range map[string]fabric.Time{
		"2026-11-03T09:00:00Z": nine, "2026-11-03t09:00:00z": nine, " 2026-11-03 09:00 ": nine, "2026-11-03 09:00:00.5": nine + 500,
		"2026-11-03T10:00:00+01:00": nine, "2026-11-03T10:00:00 01:00": nine, "2026-11-03 10:00+01:00": nine,
		"2026-11-03": nine - 9*fabric.Hour, "2h": nine - 2*fabric.Hour, "-2h": nine - 2*fabric.Hour, "1 d": nine - 24*fabric.Hour,
		"100y": 1, "1970-01-01": 1,
		"": 0, "yesterday": 0, "03/11/2026": 0, "2026-11-31": 0, "0s": 0, "7": 0,
	} {
		got, err := ParseTime(text, nine)
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}
