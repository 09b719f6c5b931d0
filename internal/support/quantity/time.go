package quantity

import (
	"fmt"
	"strings"
	"time"

	"railscope/fabric"
)

var timeLayouts = []string{time.RFC3339Nano, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// ParseTime reads RFC 3339, a date with or without a time of day in UTC, or how long before now, such as 2h or 7d.
// It never returns zero, which stands for no time at all.
func ParseTime(text string, now fabric.Time) (fabric.Time, error) {
	at, isDate := ParseDate(text)
	if isDate {
		return at, nil
	}
	ago, err := ParsePeriod(strings.TrimPrefix(strings.TrimSpace(text), "-"))
	if err != nil {
		return 0, fmt.Errorf("%.40q is no time; write 2026-11-03T09:00:00Z, 2026-11-03, or how long ago, such as 2h or 7d", text)
	}
	return max(1, now-fabric.Span(ago)), nil
}

// ParseDate is ParseTime without the times that are counted back from now.
func ParseDate(text string) (fabric.Time, bool) {
	written := strings.ToUpper(strings.TrimSpace(text))
	if strings.IndexByte(written, ' ') == len(time.DateOnly) {
		written = strings.Replace(written, " ", "T", 1)
	}
	// In a URL, the plus of a time zone arrives as a space unless it was encoded.
	written = strings.ReplaceAll(written, " ", "+")
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, written)
		if err == nil {
			return max(1, fabric.Time(t.UnixMilli())), true
		}
	}
	return 0, false
}
