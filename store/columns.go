package store

import (
	"fmt"
	"strings"

	"railscope/fabric"
)

func rowTable(scope fabric.Scope) string    { return scope.String() + "_rows" }
func rollupTable(scope fabric.Scope) string { return scope.String() + "_rollups" }

func commas(columns string) string { return strings.Join(strings.Fields(columns), ", ") }

// isWhole reports whether a counter's column in the sample views is an integer.
func isWhole(c fabric.Counter) bool {
	switch c.Spec().Unit {
	case fabric.Bytes, fabric.Bits, fabric.Packets, fabric.Events, fabric.BitsPerSecond, fabric.Flag:
		return true
	}
	return false
}

// counterColumns lists an expression for each counter of a scope.
func counterColumns(scope fabric.Scope, expression func(fabric.Counter) string) []string {
	var columns []string
	for _, c := range scope.Counters() {
		columns = append(columns, expression(c))
	}
	return columns
}

func columnName(c fabric.Counter) string { return c.Spec().Column }
func rowColumn(c fabric.Counter) string  { return "r." + c.Spec().Column }

// total adds up a column without overflow. It is NULL if every value is.
func (d *database) total(column string) string {
	return fmt.Sprintf(d.choose("sum(CAST(%s AS real))", "sum(CAST(%s AS double precision))"), column)
}

// merged is the aggregate that combines a counter over the rows r, as its kind asks.
func (d *database) merged(c fabric.Counter) string {
	column := rowColumn(c)
	switch c.Spec().Kind {
	case fabric.Increase:
		return d.total(column)
	case fabric.Peak:
		return "max(" + column + ")"
	}
	latest := "(" + column + " ORDER BY r.time_ms DESC) FILTER (WHERE " + column + " IS NOT NULL)"
	return d.choose("(json_group_array"+latest+" ->> 0)", "(array_agg"+latest+")[1]")
}

// anyEstimated is the aggregate that says whether any of the rows r is estimated.
func (d *database) anyEstimated() string { return d.choose("max(r.estimated)", "bool_or(r.estimated)") }

// stepEndOf is stepEnd in SQL.
func stepEndOf(column string, step fabric.Time) string {
	return fmt.Sprintf("(%s + %d) / %d * %d", column, step-1, step, step)
}

// valueScanner reads the counter columns of a scope.
type valueScanner struct {
	scope fabric.Scope
	cells []any
}

func newValueScanner(scope fabric.Scope) *valueScanner {
	return &valueScanner{scope, make([]any, len(scope.Counters()))}
}

// after returns targets followed by the scanner's own.
func (s *valueScanner) after(targets ...any) args {
	for i := range s.cells {
		targets = append(targets, &s.cells[i])
	}
	return targets
}

func (s *valueScanner) values() (v fabric.Values) {
	for i, c := range s.scope.Counters() {
		switch x := s.cells[i].(type) {
		case int64:
			v.Set(c, float64(x))
		case float64:
			v.Set(c, x)
		}
	}
	return v
}
