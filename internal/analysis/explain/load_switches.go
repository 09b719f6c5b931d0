package explain

import (
	"context"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/spans"
	"railscope/store"
)

const (
	// maxProbes is how many switches are checked; the history finds that many series without reading all.
	maxProbes = 200
	// longestSampled is the most time over which their samples are read.
	longestSampled = 3 * fabric.Hour
)

// readSwitches finds for how much of the run each switch was read, from the rows of one port of each.
// A long run is read in hourly rollups, and in samples only for hours that have a gap or no rollup yet.
func (l *loader) readSwitches(ctx context.Context, run fabric.Interval) error {
	probe := switchProbe{history: l.history, read: map[string][]fabric.Interval{}}
	for _, name := range l.footprint.switches() {
		ports := l.Topology.Device(name)
		i := slices.IndexFunc(ports, func(p fabric.Port) bool { return p.Measured && !p.Virtual && l.footprint.affectedBy(p.PortID) })
		if i >= 0 && len(probe.ports) < maxProbes {
			probe.ports = append(probe.ports, ports[i].PortID)
		}
	}
	if len(probe.ports) == 0 {
		return nil
	}
	rows := fabric.Time(wholeRunRows / len(probe.ports))
	budget, expired := min(longestSampled, rows*fabric.Minute), len(l.Hosts) == 0
	run.Start = max(run.Start, run.End-rows*fabric.Hour)
	if run.End-run.Start > budget || expired {
		err := probe.add(ctx, run, fabric.Hour)
		if err != nil {
			return err
		}
	}
	for _, hole := range slices.Backward(probe.holes(run)) {
		hole.Start = max(hole.Start, hole.End-budget)
		if hole.Start == hole.End || expired {
			break
		}
		err := probe.add(ctx, hole, fabric.Minute)
		if err != nil {
			return err
		}
		budget -= hole.End - hole.Start
	}
	l.Switches = probe.shares()
	return nil
}

// switchProbe gathers the times for which some ports have rows that are no estimates.
type switchProbe struct {
	history *store.Reader
	ports   []fabric.PortID
	read    map[string][]fabric.Interval
	// examined is the time about which something is known.
	examined []fabric.Interval
}

// add reads rows of up to length: samples for a minute, and rollups for an hour.
func (p *switchProbe) add(ctx context.Context, during fabric.Interval, length fabric.Time) error {
	hourly := length == fabric.Hour
	rows, err := p.history.Rows(ctx, store.RowQuery{
		Scope: fabric.ScopePort, Ports: p.ports, During: fabric.Interval{Start: during.Start, End: during.End + length}, Hourly: hourly, Measured: true,
		Only: []fabric.Counter{fabric.PortUp}, // no value is used
	})
	for _, row := range rows {
		within := spans.Set{row.Interval}.Within(during)
		p.read[row.Series.Device], p.examined = append(p.read[row.Series.Device], within...), append(p.examined, within...)
	}
	if !hourly {
		p.examined = append(p.examined, during)
	}
	return err
}

// holes is the time in which any port lacks rows.
func (p *switchProbe) holes(run fabric.Interval) spans.Set {
	var holes []fabric.Interval
	for _, port := range p.ports {
		rest := spans.Set{run}.Without(spans.Union(p.read[port.Device])...)
		holes = append(holes, rest...)
	}
	return spans.Union(holes)
}

func (p *switchProbe) shares() map[string]float64 {
	shares := map[string]float64{}
	if examined := spans.Union(p.examined).Seconds(); examined > 0 {
		for _, port := range p.ports {
			shares[port.Device] = spans.Union(p.read[port.Device]).Seconds() / examined
		}
	}
	return shares
}
