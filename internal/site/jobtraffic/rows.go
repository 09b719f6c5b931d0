package jobtraffic

import (
	"slices"

	"railscope/fabric"
)

// Rows are the stored rows of one port over a short time, from which its End can be told.
type Rows []fabric.Row

// Counts implements Functions.
func (rows Rows) Counts(function string, counter fabric.Counter) bool {
	for i := range rows {
		if rows[i].Series.Function == function && rows[i].Values.Has(counter) {
			return true
		}
	}
	return false
}

// AllCount implements Functions.
func (rows Rows) AllCount(counter fabric.Counter) bool {
	var functions []string
	for i := range rows {
		series := rows[i].Series
		if series.Scope == fabric.ScopeRDMA && !slices.Contains(functions, series.Function) {
			functions = append(functions, series.Function)
		}
	}
	return !slices.ContainsFunc(functions, func(function string) bool { return !rows.Counts(function, counter) })
}

// Speed is the port's, or 0 if no row has it.
func (rows Rows) Speed() (speed float64) {
	for i := range rows {
		if rows[i].Series.Scope == fabric.ScopePort {
			speed = max(speed, rows[i].Values.OrZero(fabric.PortSpeed))
		}
	}
	return speed
}
