package main

import (
	"railscope/fabric"
	"railscope/internal/support/quantity"
)

// A moment is a time on the command line.
type moment fabric.Time

// UnmarshalText counts a length of time back from now.
func (m *moment) UnmarshalText(text []byte) error {
	at, err := quantity.ParseTime(string(text), fabric.Now())
	*m = moment(at)
	return err
}

// periodFlags narrow a report to a stretch of time.
type periodFlags struct {
	Since moment `placeholder:"TIME" help:"From this time, or from this long ago, such as 2h."`
	Until moment `placeholder:"TIME" help:"Up to this time."`
}

func (p periodFlags) interval() fabric.Interval {
	return fabric.Interval{Start: fabric.Time(p.Since), End: fabric.Time(p.Until)}
}
