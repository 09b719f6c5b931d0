package host

import (
	"strings"
	"sync/atomic"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// Groups of counters that are read from a file each.
const (
	rdmaGroup   = "rdma"
	kernelGroup = "kernel"
)

// mappedCounters says which counter files are read every interval: those that the built-in profile maps,
// and those that the sink asks for by name. Each file costs system calls, and many a firmware command.
type mappedCounters struct {
	current atomic.Pointer[map[profile.HostCounter]bool]
}

// follow takes up what the sink asks for now.
func (m *mappedCounters) follow(plan fabric.Plan) {
	counters := profile.BuiltinHostCounters()
	for _, sub := range plan.Subscriptions {
		counter, named := profile.HostCounterAt(sub.Path)
		if named {
			counters = append(counters, counter)
		}
	}
	set := make(map[profile.HostCounter]bool, len(counters))
	for _, counter := range counters {
		set[counterKey(counter.Group, counter.Name)] = true
	}
	m.current.Store(&set)
}

func (m *mappedCounters) has(group, name string) bool {
	set := *m.current.Load()
	return set[counterKey(group, name)] || set[counterKey(group, "*")]
}

// counterKey takes - and _ as equal, as profiles do.
func counterKey(group, name string) profile.HostCounter {
	return profile.HostCounter{Group: group, Name: strings.ReplaceAll(name, "-", "_")}
}
