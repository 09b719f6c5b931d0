package fabric

import (
	"slices"
	"strings"
)

// Scope is the kind of thing that a counter measures. Each scope has its own SQL views.
type Scope uint8

// The scopes.
const (
	ScopePort Scope = iota
	ScopeQueue
	ScopeRDMA
	ScopeOptic
)

// Scopes lists every scope.
func Scopes() []Scope { return []Scope{ScopePort, ScopeQueue, ScopeRDMA, ScopeOptic} }

func (s Scope) String() string { return [...]string{"port", "queue", "rdma", "optic"}[s] }

// Counters lists the scope's counters in column order. The caller must not change the result.
func (s Scope) Counters() []Counter { return countersByScope[s] }

var countersByScope = func() (all [ScopeOptic + 1][]Counter) {
	for i, spec := range catalog {
		if c := Counter(i); spec.Column != "" {
			all[c.Scope()] = append(all[c.Scope()], c)
		}
	}
	return all
}()

// Kind says how the values of a counter combine over time.
type Kind uint8

// The kinds.
const (
	Increase Kind = iota // added up
	Level                // the latest holds
	Peak                 // the highest holds
)

// Unit is the base unit of a counter.
type Unit string

// The units. Increases are whole numbers in every unit but Seconds.
const (
	Bytes         Unit = "bytes"
	Bits          Unit = "bits"
	Packets       Unit = "packets"
	Events        Unit = "events"
	Seconds       Unit = "seconds"
	BitsPerSecond Unit = "bit/s"
	Flag          Unit = "0 or 1"
	Ratio         Unit = "ratio"
	DBm           Unit = "dBm"
	Milliamperes  Unit = "mA"
	Celsius       Unit = "°C"
	Volts         Unit = "V"
)

// Spec declares a counter. Column names, metric names and the reference pages follow from it.
type Spec struct {
	Column string
	// Name is set where Column misleads. Both are then valid in views, metrics and profiles.
	Name string
	// Schema is the version of the database schema that added the column, or 0 for the first.
	Schema int
	Kind   Kind
	Unit   Unit
	// Trouble marks a counter whose every increase earns a sample a row of its own.
	// Drops count only in a lossless queue.
	Trouble bool
	Help    string
}

// Names lists the names of the counter's column: Column, and Name where there is one.
func (s *Spec) Names() []string {
	if s.Name == "" {
		return []string{s.Column}
	}
	return []string{s.Column, s.Name}
}

// Counter identifies an entry of the catalog. A scope has room for 64. Stored data fixes the
// layout: the low five bits and the highest give the column, and the two between give the scope.
type Counter uint8

const (
	columnBits = 5
	// secondHalf marks the columns from 32 on.
	secondHalf = 1 << 7
)

// Scope says what c measures.
func (c Counter) Scope() Scope { return Scope((c &^ secondHalf) >> columnBits) }

// Index is the position of c among the counters of its scope.
func (c Counter) Index() int { return int(c&(1<<columnBits-1) | c/secondHalf<<columnBits) }

// Spec returns the declaration of c.
func (c Counter) Spec() *Spec { return &catalog[c] }

// String names c by view and column, such as "queue.ecn_marked".
func (c Counter) String() string { return c.Scope().String() + "." + c.Spec().Column }

// CounterNamed is the inverse of Counter.String. It takes any of a column's names.
func CounterNamed(name string) (Counter, bool) {
	for _, counters := range countersByScope {
		for _, c := range counters {
			column, inScope := strings.CutPrefix(name, c.Scope().String()+".")
			if inScope && slices.Contains(c.Spec().Names(), column) {
				return c, true
			}
		}
	}
	return 0, false
}
