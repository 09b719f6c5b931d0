package diagnose

// equals are links of one switch that routing should load alike: its uplinks, or its parallel links to another switch.
type equals struct {
	ports []*port
	// scanned is the last tick that has been looked at.
	scanned tick
}

// usage is what a link has carried in the ticks in which its equals were busy, for longer than the window.
type usage struct {
	// carried counts the last such ticks in a row with traffic, and idle those without any since.
	carried, idle int32
	idleDuring    span
}

func equalsOf(d *device) (groups []*equals) {
	uplinks, parallel := new(equals), map[*device]*equals{}
	all := []*equals{uplinks}
	for _, p := range d.ports {
		switch {
		case p.isHost() || !p.facesSwitch():
		case p.uplink:
			uplinks.ports = append(uplinks.ports, p)
		case parallel[p.peer.device] == nil:
			parallel[p.peer.device] = &equals{ports: []*port{p}}
			all = append(all, parallel[p.peer.device])
		default:
			parallel[p.peer.device].ports = append(parallel[p.peer.device].ports, p)
		}
	}
	for _, group := range all {
		if len(group.ports) >= 2 {
			groups = append(groups, group)
		}
	}
	return groups
}

// scanEquals compares each link with its equals, once for each tick.
func (w *window) scanEquals() {
	through := w.complete()
	for _, d := range w.devices {
		for _, group := range d.equals {
			from := group.scanned + 1
			if group.scanned < w.first || group.scanned > w.last {
				from = through
			}
			for t := from; t <= through; t++ {
				group.scan(t, w.evenRatio())
				group.scanned = t
			}
		}
	}
}

func (e *equals) scan(t tick, evenRatio float64) {
	const idleRatio = 0.01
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
		if tx >= leastLoad && (sent-tx)/(n-1) <= evenRatio*tx {
			p.symptoms[symptomUneven] = t
		}
		switch {
		case !known(tx + rx):
		case tx+rx >= idleRatio*both/n && p.idle > 0:
			p.usage = usage{carried: 1}
		case tx+rx >= idleRatio*both/n:
			p.carried++
		case 2*carrying >= n-1:
			p.idle, p.idleDuring = p.idle+1, p.idleDuring.join(span{t, t})
			p.symptoms[symptomIdle] = t
		}
	}
}
