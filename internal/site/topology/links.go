package topology

import (
	"cmp"
	"slices"
	"strings"

	"railscope/fabric"
)

// connect joins ports as LLDP shows them, then as planned where LLDP is silent about both ends.
func (b *builder) connect() {
	for _, d := range b.order[:len(b.Devices)] {
		for _, p := range d.ports {
			if p.peer != nil {
				continue
			}
			if far := b.neighbour(p); far != nil && far != p && far.peer == nil {
				p.peer, far.peer, p.Observed, far.Observed = far, p, true, true
			}
		}
	}
	for _, d := range b.order {
		for _, p := range d.ports {
			if p.peer == nil && p.planned != nil && p.planned.peer == nil {
				p.peer, p.planned.peer = p.planned, p
			}
		}
	}
}

type advert struct{ item, system, chassis, port, portType, description string }

func (b *builder) adverts(p *port) []advert {
	var adverts []advert
	for _, fact := range b.Facts.Of(p.PortID) {
		if !strings.HasPrefix(string(fact.Name), "lldp.") {
			continue
		}
		i := slices.IndexFunc(adverts, func(a advert) bool { return a.item == fact.Item })
		if i < 0 {
			i, adverts = len(adverts), append(adverts, advert{item: fact.Item})
		}
		switch a := &adverts[i]; fact.Name {
		case fabric.LLDPSystem:
			a.system = fact.Value
		case fabric.LLDPChassis:
			a.chassis = fact.Value
		case fabric.LLDPPort:
			a.port = fact.Value
		case fabric.LLDPPortType:
			a.portType = strings.ToLower(fact.Value)
		case fabric.LLDPPortDescription:
			a.description = fact.Value
		}
	}
	slices.SortFunc(adverts, func(x, y advert) int { return cmp.Compare(x.item, y.item) })
	return adverts
}

// neighbour picks among a port's LLDP neighbours: the planned one, else a known one, else the first
// that has a name. There are several when a NIC's firmware and its host both speak.
func (b *builder) neighbour(p *port) *port {
	adverts := b.adverts(p)
	var best *port
	for _, a := range adverts {
		if far := b.recognise(p, a); far != nil && (best == nil || far == p.planned) {
			best = far
		}
	}
	for _, a := range adverts {
		if best == nil && a.system != "" && a.portName() != "" {
			best = b.port(b.device(a.system), a.portName())
		}
	}
	return best
}

func (a advert) namesItsPort() bool {
	return a.port != "" && macKey(a.port) == "" && (!strings.Contains(a.portType, "local") || strings.Trim(a.port, "0123456789") != "")
}

func (a advert) portName() string {
	if a.namesItsPort() || a.description == "" || strings.Contains(a.description, " ") {
		return a.port
	}
	return a.description
}

func (b *builder) recognise(p *port, a advert) *port {
	name, ok := b.names.find(a.system)
	if !ok {
		if a.system == "" {
			return cmp.Or(b.byMAC[macKey(a.port)], b.byMAC[macKey(a.chassis)])
		}
		return b.byMAC[macKey(a.port)]
	}
	d := b.devices[name]
	if far := b.known(d, a.port); far != nil || a.namesItsPort() {
		return far
	}
	if far := b.known(d, a.description); far != nil {
		return far
	}
	// The right device, and a port ID that tells nothing: there is no evidence against the plan.
	if p.planned != nil && p.planned.device == d {
		return p.planned
	}
	return nil
}
