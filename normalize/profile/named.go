package profile

import (
	"slices"
	"sync"
	"time"

	"railscope/fabric"
)

// A host has more counter files than are worth reading each interval, so its agent reads those that the
// built-in host profile maps, and those that a subscription names.

// hostProfile is the built-in profile of the agent.
const hostProfile = "host"

// maxNamed keeps a request within the agent's limit on paths.
const maxNamed = 200

// HostCounter is a counter that a host reads from a file.
type HostCounter struct {
	// Group is rdma or kernel. Name is the driver's, or * for all of the group.
	Group, Name string
}

// HostCounterAt tells which counter a path of the agent's model names, if it names one.
func HostCounterAt(path fabric.Path) (HostCounter, bool) {
	for i := 1; i < len(path); i++ {
		group := path[i-1].Name
		if path[i].Name != "counter" || group != "rdma" && group != "kernel" {
			continue
		}
		if len(path[i].Keys) == 0 {
			return HostCounter{group, "*"}, true
		}
		return HostCounter{group, path[i].Keys[0].Value}, true
	}
	return HostCounter{}, false
}

func (c HostCounter) path() fabric.Path {
	return fabric.Path{
		{Name: "nics"}, {Name: "nic"}, {Name: c.Group},
		{Name: "counter", Keys: []fabric.Key{{Name: "name", Value: c.Name}}},
	}
}

// BuiltinHostCounters lists the counters that the built-in host profile maps.
// It loads no other profile, since an agent has no use for them.
func BuiltinHostCounters() []HostCounter { return slices.Clone(builtinHostCounters()) }

var builtinHostCounters = sync.OnceValue(func() []HostCounter {
	data, err := builtin.ReadFile("builtin/" + hostProfile + ".yaml")
	if err != nil {
		panic(err) // a test loads the embedded files
	}
	host, err := parse(data)
	if err != nil {
		panic(err)
	}
	return host.hostCounters()
})

func (p *Profile) hostCounters() (counters []HostCounter) {
	for _, rule := range p.Rules() {
		if rule.ignore || len(rule.pattern) == 0 || rule.pattern[0].name.literal != "nics" {
			continue
		}
		counter, ok := HostCounterAt(rule.pattern.withWildcards())
		if ok && !slices.Contains(counters, counter) {
			counters = append(counters, counter)
		}
	}
	return counters
}

// withWildcards gives the pattern as a path, with * for each text that is not literal.
func (p pattern) withWildcards() fabric.Path {
	text := func(t textPattern) string {
		if t.regexp != nil {
			return "*"
		}
		return t.literal
	}
	path := make(fabric.Path, len(p))
	for i, e := range p {
		path[i].Name = text(e.name)
		for _, key := range e.keys {
			path[i].Keys = append(path[i].Keys, fabric.Key{Name: text(key.name), Value: text(key.value)})
		}
	}
	return path
}

// Plan is the plan of the best choice so far. For a host it also names the counters that only a user's profile maps.
func (s *Selection) Plan(interval time.Duration) fabric.Plan {
	plan := s.Profile().Plan(interval)
	asksAgent := slices.ContainsFunc(plan.Subscriptions, func(sub fabric.Subscription) bool {
		return len(sub.Path) > 0 && sub.Path[0].Name == "nics"
	})
	if !asksAgent {
		return plan
	}
	for _, counter := range s.addedHostCounters() {
		plan.Subscriptions = append(plan.Subscriptions, fabric.Subscription{Path: counter.path(), Interval: interval, Optional: true})
	}
	return plan
}

func (s *Selection) addedHostCounters() (added []HostCounter) {
	for _, p := range s.candidates {
		for _, counter := range p.hostCounters() {
			if !slices.Contains(builtinHostCounters(), counter) && !slices.Contains(added, counter) {
				added = append(added, counter)
			}
		}
	}
	if len(added) > maxNamed {
		return []HostCounter{{"rdma", "*"}, {"kernel", "*"}}
	}
	return added
}
