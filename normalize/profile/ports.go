package profile

import (
	"fmt"
	"regexp"
	"strings"

	"railscope/fabric"
)

// wholeNames compiles the regular expression of a key, or returns nil for none.
func wholeNames(key, expression string) (*regexp.Regexp, error) {
	if expression == "" {
		return nil, nil
	}
	compiled, err := regexp.Compile("^(?:" + expression + ")$")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return compiled, nil
}

// IgnoresPort reports whether a name is that of no fabric port.
func (p *Profile) IgnoresPort(name string) bool {
	if p.ignorePorts != nil && p.ignorePorts.MatchString(name) {
		return true
	}
	for from := p; from != nil; from = from.parent {
		if from.onlyPorts != nil {
			return name != "" && !from.onlyPorts.MatchString(name)
		}
	}
	return false
}

// ignores spares modules from only_ports, since they report under names of their own.
func (p *Profile) ignores(m Match) bool {
	isOptic := m.Rule.IsCounter() && m.Rule.Counter.Scope() == fabric.ScopeOptic
	if isOptic || strings.HasPrefix(string(m.Rule.Fact), "module.") {
		return p.ignorePorts != nil && p.ignorePorts.MatchString(m.Port)
	}
	return p.IgnoresPort(m.Port)
}
