package normalize

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"railscope/fabric"
	"railscope/internal/site/topology"
	"railscope/normalize/profile"
)

// A device is one switch or host. Its lock covers its feeds, ports, tracks and facts,
// so devices never wait for each other.
type device struct {
	mu    sync.Mutex
	n     *Normalizer
	name  string
	epoch atomic.Uint64

	feeds []*Feed
	// feedClosed says that role and queues may rest on a feed that has gone.
	feedClosed bool
	role       fabric.Role
	queues     profile.Queues // the user's word
	self       *port          // holds the facts of the device as a whole
	ports      []*port
	byKey      map[string]*port
	aliases    map[string]*port
	tracks     []*track
	counters   counterTable
	saved      map[fabric.Series]fabric.Saved
	doubts     map[*counter]uint64

	// sweptAt is 0 until the first sweep.
	sweptAt fabric.Time
	// For the next sweep.
	retired     bool
	factChanges []fabric.FactChange
	reshaped    bool // the topology may have changed
}

// A port is the tracks and facts of one port.
type port struct {
	id       fabric.PortID
	tracks   []*track
	facts    []*fact
	queues   queueMap
	measured bool
	linkSpeed
	readTime
	// down is the state of the link, and stateSince when it last changed.
	down       bool
	stateSince fabric.Time
	// resetAt is when a counter of the port was last seen to start again from zero.
	resetAt fabric.Time
	// watchedThrough is where the rows of an earlier process end.
	watchedThrough fabric.Time

	presence
	attribution // belongs to the sweeper
}

func (n *Normalizer) device(name string) *device {
	d := n.byName[name]
	if d == nil {
		d = &device{
			n: n, name: name, saved: n.saved[name], self: &port{id: fabric.PortID{Device: name}},
			byKey: map[string]*port{}, aliases: map[string]*port{}, doubts: map[*counter]uint64{},
		}
		delete(n.saved, name)
		n.byName[name], n.devices = d, append(n.devices, d)
		for _, fact := range n.watched[name] {
			d.restoreFact(fact)
		}
		delete(n.watched, name)
	}
	return d
}

func (d *device) unswept(now fabric.Time) bool {
	longest := fabric.Span(d.n.config.LongestUnswept)
	return longest > 0 && d.sweptAt != 0 && now-d.sweptAt > longest
}

var errTooManyPorts = fmt.Errorf("the device has more than the limit of %d ports, and the rest are not read; "+
	"leave out those that are no fabric ports with ignore_ports in a profile", maxPorts)

// find returns the port known by a name or an alias, if any. No name means the device itself.
func (d *device) find(name string) *port {
	if name == "" {
		return d.self
	}
	if p := d.aliases[name]; p != nil {
		return p
	}
	return d.byKey[fabric.PortKey(name)]
}

// port is find, but adds a port that is new. It returns nil past the limit.
func (d *device) port(name string) *port {
	p := d.find(name)
	if p == nil && len(d.ports) < maxPorts {
		p = &port{id: fabric.PortID{Device: d.name, Port: name}}
		p.queues = d.queueMap(p)
		d.byKey[fabric.PortKey(name)], d.ports, d.reshaped = p, append(d.ports, p), true
	}
	return p
}

func (d *device) queueMap(p *port) queueMap {
	var defaults profile.Queues
	for _, f := range d.feeds {
		defaults = overlay(f.selection.Profile().Queues, defaults)
	}
	return queueMapOf(p.id, overlay(d.n.config.Queues, d.queues), func(id fabric.PortID) []fabric.Fact {
		if id == p.id {
			return p.currentFacts()
		}
		return d.self.currentFacts()
	}, defaults)
}

// remapQueues follows a change in what numbers the queues of some ports.
func (d *device) remapQueues(ports ...*port) {
	for _, p := range ports {
		queues := d.queueMap(p)
		if queues.equal(p.queues) {
			continue
		}
		p.queues, d.reshaped = queues, true
		for _, k := range p.tracks {
			if k.series.Scope == fabric.ScopeQueue {
				d.unbind(k)
			}
		}
	}
}

// addAlias lets another name stand for p. What was read under that name moves to p.
func (d *device) addAlias(name string, p *port) {
	old := d.byKey[fabric.PortKey(name)]
	oldHasAlias := old != nil && old.fact(fabric.LinkAlias) != ""
	if old == p || d.aliases[name] != nil || oldHasAlias {
		return
	}
	d.aliases[name] = p
	if old != nil {
		old.measured, d.reshaped = false, true
		for _, k := range old.tracks {
			d.unbind(k)
		}
		d.epoch.Add(1)
	}
}

// unbind makes sources resolve the paths of a track again. A counter that comes back to the same track carries on.
func (d *device) unbind(tr *track) {
	for _, c := range tr.counters {
		c.unbound = true
	}
	d.epoch.Add(1)
}

func (d *device) track(p *port, series fabric.Series) *track {
	series.PortID = p.id
	for _, k := range p.tracks {
		if k.series == series {
			return k
		}
	}
	k := &track{series: series, port: p}
	k.asleep = k.maySleep()
	d.restore(k)
	p.tracks, d.tracks = append(p.tracks, k), append(d.tracks, k)
	return k
}

func (d *device) isHost() bool {
	if d.role != "" && d.role != fabric.UnknownRole {
		return d.role == fabric.Host
	}
	return slices.ContainsFunc(d.feeds, func(f *Feed) bool { return f.selection.Profile().Host })
}

func (d *device) describe() topology.Device {
	described := topology.Device{Name: d.name, Role: d.role}
	if d.isHost() {
		described.Role = fabric.Host
	}
	if described.Role == "" && len(d.ports) > 0 {
		described.Role = fabric.UnknownRole
	}
	for _, p := range d.ports {
		reported := len(p.tracks) > 0 && !p.gone || len(p.currentFacts()) > 0
		if reported && d.aliases[p.id.Port] == nil {
			measured := p.measured || p.watched() // before a restart, if not since
			described.Ports = append(described.Ports, topology.Port{Name: p.id.Port, Measured: measured, RoCEQueue: p.queues.roce, CNPQueue: p.queues.cnp})
		}
	}
	return described
}
