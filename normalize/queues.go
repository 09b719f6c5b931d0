package normalize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
	"railscope/internal/site/topology"
	"railscope/normalize/profile"
)

const priorities = 8

// A queueMap says which priority each of a port's traffic classes and priority groups serves.
type queueMap struct {
	roce, cnp       fabric.Index
	classes, groups map[int]int
}

// queueMapOf takes the user's word first, then the device's, then the profile's.
func queueMapOf(id fabric.PortID, user profile.Queues, facts func(fabric.PortID) []fabric.Fact, defaults profile.Queues) queueMap {
	m := queueMap{roce: topology.DefaultRoCEQueue, cnp: topology.DefaultCNPQueue}
	m.apply(defaults)
	m.applyFacts(facts(fabric.PortID{Device: id.Device}))
	m.applyFacts(facts(id))
	m.apply(user)
	return m
}

func (m *queueMap) apply(q profile.Queues) {
	if q.RoCE != nil {
		m.roce = fabric.Index(*q.RoCE)
	}
	if q.CNP != nil {
		m.cnp = fabric.Index(*q.CNP)
	}
	if q.Classes != nil {
		m.classes = q.Classes
	}
	if q.Groups != nil {
		m.groups = q.Groups
	}
}

// shapesQueues reports whether a fact can change a queueMap.
func shapesQueues(name fabric.FactName) bool {
	switch name {
	case fabric.QoSRoCEPriority, fabric.QoSCNPPriority, fabric.QoSClass, fabric.QoSGroup, fabric.QoSTrimming, fabric.QoSPriorityDSCP:
		return true
	}
	return false
}

func (m *queueMap) applyFacts(facts []fabric.Fact) {
	stated := profile.Queues{CNP: trimmingCNPPriority(facts)}
	for _, fact := range facts {
		n, err := strconv.Atoi(fact.Value)
		if err == nil && n >= 0 && n < priorities {
			switch fact.Name {
			case fabric.QoSRoCEPriority:
				stated.RoCE = &n
			case fabric.QoSCNPPriority:
				stated.CNP = &n
			}
		}
	}
	m.apply(stated)
	m.apply(profile.Queues{Classes: m.invert(facts, fabric.QoSClass), Groups: m.invert(facts, fabric.QoSGroup)})
}

// cnpDSCP is what NICs mark CNPs with.
const cnpDSCP = "48"

// trimmingCNPPriority follows CNPs on a switch that trims, whose DSCP map is not the usual one:
// Cumulus's lossy-multi-tc mode gives them priority 5, and nothing priority 6.
func trimmingCNPPriority(facts []fabric.Fact) *int {
	trims := slices.ContainsFunc(facts, func(f fabric.Fact) bool { return f.Name == fabric.QoSTrimming && f.Value == "on" })
	if !trims {
		return nil
	}
	for _, fact := range facts {
		if fact.Name != fabric.QoSPriorityDSCP || !slices.Contains(strings.Split(fact.Value, ","), cnpDSCP) {
			continue
		}
		priority, err := strconv.Atoi(fact.Item)
		if err == nil && priority >= 0 && priority < priorities {
			return &priority
		}
	}
	return nil
}

// invert turns "priority p uses class n" round. Several priorities may share a class;
// its counters then go to RoCE, else to CNPs, else to the lowest.
func (m *queueMap) invert(facts []fabric.Fact, name fabric.FactName) map[int]int {
	claim := func(priority int) int {
		switch fabric.Index(priority) {
		case m.roce:
			return -2
		case m.cnp:
			return -1
		}
		return priority
	}
	var served map[int]int
	for _, fact := range facts {
		if fact.Name != name {
			continue
		}
		priority, priorityErr := strconv.Atoi(fact.Item)
		n, err := strconv.Atoi(fact.Value)
		if old, taken := served[n]; priorityErr == nil && err == nil && (!taken || claim(priority) < claim(old)) {
			if served == nil {
				served = map[int]int{}
			}
			served[n] = priority
		}
	}
	return served
}

// priority maps a queue's number. Two numbers can map to one priority, so the
// one that moved becomes a part of its own.
func (m queueMap) priority(match profile.Match) (index fabric.Index, part string) {
	var table map[int]int
	switch match.Numbering {
	case profile.RoCEQueue:
		return m.roce, match.Part
	case profile.CNPQueue:
		return m.cnp, match.Part
	case profile.ByClass:
		table = m.classes
	case profile.ByGroup:
		table = m.groups
	}
	if mapped, ok := table[int(match.Index)]; ok && mapped != int(match.Index) {
		return fabric.Index(mapped), match.Part + "@" + match.Index.String()
	}
	return match.Index, match.Part
}

// seriesOf says which series, and which part of its counter, a match feeds. The device is left empty.
func seriesOf(match profile.Match, queues queueMap) (series fabric.Series, part string, ok bool) {
	series = fabric.Series{Scope: match.Rule.Counter.Scope(), Index: fabric.None}
	series.Port, part = cmp.Or(match.Port, fabric.WholeDevice), match.Part
	switch series.Scope {
	case fabric.ScopeQueue:
		series.Index, part = queues.priority(match)
		return series, part, series.Index >= 0 && series.Index < priorities
	case fabric.ScopeRDMA:
		series.Function = cmp.Or(match.Function, fabric.PhysicalFunction)
	case fabric.ScopeOptic:
		series.Index = match.Index
	}
	return series, part, true
}

// overlay returns base with whatever top sets.
func overlay(base, top profile.Queues) profile.Queues {
	top.RoCE, top.CNP = cmp.Or(top.RoCE, base.RoCE), cmp.Or(top.CNP, base.CNP)
	if top.Classes == nil {
		top.Classes = base.Classes
	}
	if top.Groups == nil {
		top.Groups = base.Groups
	}
	return top
}

func (m queueMap) equal(o queueMap) bool {
	return m.roce == o.roce && m.cnp == o.cnp && movesAlike(m.classes, o.classes) && movesAlike(o.classes, m.classes) &&
		movesAlike(m.groups, o.groups) && movesAlike(o.groups, m.groups)
}

func movesAlike(a, b map[int]int) bool {
	for from, to := range a {
		if other, ok := b[from]; ok && other != to || !ok && from != to {
			return false
		}
	}
	return true
}
