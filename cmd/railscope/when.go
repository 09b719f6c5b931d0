package main

import (
	"fmt"
	"strings"
	"time"

	"railscope/fabric"
	"railscope/store"
)

// A moment is a time on the command line.
type moment fabric.Time

// UnmarshalText reads RFC 3339, a date with or without a time of day in UTC, or how long ago, such as 2h or 7d.
func (m *moment) UnmarshalText(text []byte) error {
	written := strings.Replace(strings.TrimSpace(string(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, written); err == nil {
			*m = moment(fabric.TimeOf(t))
			return nil
		}
	}
	var ago store.Period
	if err := ago.UnmarshalText([]byte(strings.TrimPrefix(written, "-"))); err != nil {
		return fmt.Errorf("%.40q is no time; write 2026-11-03T09:00:00Z, 2026-11-03, or how long ago, such as 2h or 7d", text)
	}
	*m = moment(fabric.Now() - fabric.Span(time.Duration(ago)))
	return nil
}

// periodFlags narrow a report to a stretch of time.
type periodFlags struct {
	Since moment `placeholder:"TIME" help:"From this time, or from this long ago, such as 2h."`
	Until moment `placeholder:"TIME" help:"Up to this time."`
}

func (p periodFlags) interval() fabric.Interval {
	return fabric.Interval{Start: fabric.Time(p.Since), End: fabric.Time(p.Until)}
}
