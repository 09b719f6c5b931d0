package normalize

import (
	"errors"
	"maps"

	"railscope/fabric"
)

// An agent sends its problems as facts. They count as problems of the source that reads it.

// allProblems is the feed's own problems, and those that its device has reported since it last connected.
func (f *Feed) allProblems() map[string]error {
	problems := maps.Clone(f.problems)
	for _, fact := range f.device.self.facts {
		if fact.name != fabric.SystemProblem {
			continue
		}
		for _, s := range fact.sources {
			if s.feed == f && s.value != "" && s.seen >= f.connectedAt {
				problems[fact.item] = errors.New(s.value)
			}
		}
	}
	return problems
}

// withReportedProblems adds the problems among facts to a source's own.
func withReportedProblems(own map[string]error, facts []fabric.Fact) map[string]error {
	problems := maps.Clone(own)
	for _, fact := range facts {
		if fact.Name == fabric.SystemProblem {
			problems[fact.Item] = errors.New(fact.Value)
		}
	}
	return problems
}
