package diagnose

import "slices"

// equals are links of one switch that routing should load alike: its uplinks, or its parallel links to another switch.
type equals struct {
	ports []*port
	// balanced says that their loads can be compared, and watched that one's silence can. Where the tiers are unknown,
	// parallel links are balanced, and all links between switches are watched together.
	balanced, watched bool
	// scanned is the last tick that has been looked at.
	scanned tick
}

// usage is what a link has carried in the ticks in which its equals were busy, for longer than the window.
type usage struct {
	// carried counts the last such ticks in a row with traffic, and idle those without any since.
	carried, idle int32
	idleDuring    span
}

func (u usage) hasFallenIdle() bool { return u.idle > 0 && u.carried >= carriedSamples }

func equalsOf(d *device) []*equals {
	hasTier := d.tier() >= 0
	uplinks, parallel := &equals{balanced: hasTier, watched: true}, map[*device]*equals{}
	all := []*equals{uplinks}
	for _, p := range d.ports {
		if p.isHost() || !p.facesSwitch() {
			continue
		}
		if p.uplink || !hasTier {
			uplinks.ports = append(uplinks.ports, p)
		}
		if p.uplink {
			continue
		}
		if parallel[p.peer.device] == nil {
			parallel[p.peer.device] = &equals{balanced: true, watched: hasTier}
			all = append(all, parallel[p.peer.device])
		}
		parallel[p.peer.device].ports = append(parallel[p.peer.device].ports, p)
	}
	return slices.DeleteFunc(all, func(group *equals) bool { return len(group.ports) < 2 })
}

// scanEquals compares each link with its equals, once for each tick.
func (w *window) scanEquals() {
	through := w.complete()
	for _, d := range w.devices {
		for _, group := range d.equals {
			for t := w.firstNew(group.scanned); t <= through; t++ {
				group.scan(t, w.evenRatio())
				group.scanned = t
			}
		}
	}
}

func (e *equals) scan(t tick, evenRatio float64) {
	const idleRatio, carryingRatio = 0.005, 0.1
	var sent, both, n, carrying float64
	for _, p := range e.ports {
		tx, rx := p.at(txLoad, t), p.at(rxLoad, t)
		if known(tx + rx) {
			sent, both, n, carrying = sent+tx, both+tx+rx, n+1, carrying+indicator(tx+rx >= leastLoad/4)
		}
	}
	if n < 2 || both/n < leastLoad {
		return
	}
	for _, p := range e.ports {
		tx, rx := p.at(txLoad, t), p.at(rxLoad, t)
		if e.balanced && tx >= leastLoad && (sent-tx)/(n-1) <= evenRatio*tx {
			p.symptoms[symptomUneven] = t
		}
		switch {
		case !e.watched || !known(tx+rx):
		case tx+rx >= carryingRatio*both/n && p.idle > 0:
			p.usage = usage{carried: 1}
		case tx+rx >= carryingRatio*both/n:
			p.carried++
		case tx+rx >= idleRatio*both/n && p.idle > 0:
			p.usage = usage{}
		case tx+rx >= idleRatio*both/n: // it may be the sample in which it stopped
		case 2*carrying >= n-1:
			p.idle, p.idleDuring = p.idle+1, p.idleDuring.join(span{t, t})
			p.symptoms[symptomIdle] = t
		}
	}
}
