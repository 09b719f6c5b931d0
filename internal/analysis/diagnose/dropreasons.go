package diagnose

import (
	"cmp"
	"slices"
	"strconv"

	"railscope/fabric"
)

const (
	shownDropReasons = 4
	// dropClockSlack allows for a switch's own clock, by which it dates its drops.
	dropClockSlack = 5 * fabric.Second
)

// noteDropReasons quotes what switches say of the packets that they dropped at the incident's ports during it.
func (r *draftIncident) noteDropReasons() {
	type drop struct {
		at      fabric.PortID
		reason  string
		packets float64
	}
	var drops []drop
	for _, id := range r.placesOfDrops() {
		for _, fact := range r.w.site.Facts.Of(id) {
			if fact.Name != fabric.DropTime {
				continue
			}
			seconds, _ := strconv.ParseFloat(fact.Value, 64)
			at := fabric.Time(seconds) * fabric.Second
			reason := r.w.site.Facts.Item(id, fabric.DropReason, fact.Item)
			packets, _ := strconv.ParseFloat(r.w.site.Facts.Item(id, fabric.DropCount, fact.Item), 64)
			if reason != "" && at >= r.Start-dropClockSlack && at <= r.End+dropClockSlack {
				drops = append(drops, drop{id, reason, packets})
			}
		}
	}
	slices.SortStableFunc(drops, func(a, b drop) int { return cmp.Compare(b.packets, a.packets) })
	for _, d := range drops[:min(len(drops), shownDropReasons)] {
		place, packets := d.at.String(), "packets"
		if d.at.Port == "" {
			place = d.at.Device
		}
		if d.packets > 0 {
			packets = counted(d.packets, "packet")
		}
		r.note("What Just Happened says that %s dropped %s, for the reason %q.", place, packets, d.reason)
	}
	for _, p := range r.root.ends() {
		if n := r.sum(p.series(stallDrops)); n > 0 && r.count(p.watchdogActs) == 0 {
			r.note("%s dropped %s that had waited too long in their queue.", p.PortID, counted(n, "packet"))
		}
	}
}

// placesOfDrops lists both ends of the incident's links, and the root's switch for drops that name no port.
func (r *draftIncident) placesOfDrops() []fabric.PortID {
	ports := append([]*port{r.root}, r.involved...)
	for _, id := range r.Suspects {
		ports = append(ports, r.w.port(id))
	}
	var places []fabric.PortID
	for _, p := range ports {
		places = append(places, p.PortID, p.Peer)
	}
	places = append(places, fabric.PortID{Device: r.root.Device}, fabric.PortID{Device: r.root.Peer.Device})
	slices.SortFunc(places, fabric.PortID.Compare)
	return slices.Compact(places)
}
