package fabric

import (
	"iter"
	"maps"
	"slices"
	"strconv"
)

// FactName is something that a device says which is no counter: a setting, an identity, a neighbour.
type FactName string

// FactSpec declares a fact.
type FactSpec struct {
	// Setting marks a fact whose changes are configuration drift.
	Setting bool
	Help    string
}

var factSpecs = func() map[FactName]FactSpec {
	all := maps.Clone(deviceFactSpecs)
	maps.Copy(all, hostFactSpecs)
	maps.Copy(all, presenceFactSpecs)
	return all
}()

// Spec returns the declaration of n, and whether it has one.
func (n FactName) Spec() (FactSpec, bool) {
	spec, ok := factSpecs[n]
	return spec, ok
}

// FactNames lists every declared fact in order.
func FactNames() []FactName { return slices.Sorted(maps.Keys(factSpecs)) }

// Fact is the value of a FactName on a port, or on a device when Port is empty.
type Fact struct {
	PortID
	Name FactName `json:"name"`
	// Item tells several values of one name apart, as the name's help says.
	Item  string `json:"item,omitempty"`
	Value string `json:"value"`
}

// FactChange is a fact from Time on. An empty Value means that it no longer holds.
type FactChange struct {
	Fact
	Time Time
}

// ConfigChange is a setting that moved from one value to another.
type ConfigChange struct {
	Time Time `json:"time"`
	PortID
	Name   FactName `json:"setting"`
	Item   string   `json:"item,omitempty"`
	Before string   `json:"before"`
	After  string   `json:"after"`
}

// Facts is all facts at one moment. It never changes: a new one replaces it.
type Facts struct {
	byPort map[PortID][]Fact
}

// NewFacts indexes facts.
func NewFacts(facts []Fact) *Facts {
	f := &Facts{byPort: map[PortID][]Fact{}}
	for _, fact := range facts {
		f.byPort[fact.PortID] = append(f.byPort[fact.PortID], fact)
	}
	return f
}

// With returns a copy in which each port of changed has those facts and no others.
func (f *Facts) With(changed map[PortID][]Fact) *Facts {
	next := &Facts{byPort: maps.Clone(f.byPort)}
	for id, facts := range changed {
		next.byPort[id] = facts
		if len(facts) == 0 {
			delete(next.byPort, id)
		}
	}
	return next
}

// All yields every fact, in no order.
func (f *Facts) All() iter.Seq[Fact] {
	return func(yield func(Fact) bool) {
		for _, facts := range f.byPort {
			for _, fact := range facts {
				if !yield(fact) {
					return
				}
			}
		}
	}
}

// Of lists the facts of a port, or of a device when id has no port.
func (f *Facts) Of(id PortID) []Fact { return f.byPort[id] }

// Item returns one value, or nothing. A port without its own has its device's.
func (f *Facts) Item(id PortID, name FactName, item string) string {
	for _, owner := range [...]PortID{id, {Device: id.Device}} {
		for _, fact := range f.byPort[owner] {
			if fact.Name == name && fact.Item == item {
				return fact.Value
			}
		}
	}
	return ""
}

// Get is Item for a name that has a single value.
func (f *Facts) Get(id PortID, name FactName) string { return f.Item(id, name, "") }

// Number is Get for a numeric fact.
func (f *Facts) Number(id PortID, name FactName) (float64, bool) {
	n, err := strconv.ParseFloat(f.Get(id, name), 64)
	return n, err == nil
}
