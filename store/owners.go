package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/spans"
)

// holding is a run's hold on a port, or on one function of it, through a host port.
type holding struct {
	port     portKey
	function string
	fabric.Interval
	run  runKey
	host portKey
}

func (h *holding) targets() args {
	return args{&h.port, &h.function, &h.Start, &h.End, &h.run, &h.host}
}

const ownerColumns = "port_id function start_ms end_ms run host_port_id"

func (d *chunkWrite) reassignFrom(port portKey, since fabric.Time) {
	if earlier, ok := d.reassign[port]; port != 0 && (!ok || since < earlier) {
		d.reassign[port] = since
	}
}

// reassignOwners works out again who owned the marked ports. No row of history is touched:
// the views join the owners when they are queried.
func (d *chunkWrite) reassignOwners(ctx context.Context) error {
	if len(d.reassign) == 0 {
		return nil
	}
	err := d.lockShared(ctx)
	if err != nil {
		return err
	}
	ports := slices.SortedFunc(maps.Keys(d.reassign), func(a, b portKey) int { return cmp.Compare(d.reassign[a], d.reassign[b]) })
	for part := range slices.Chunk(ports, perStatement) {
		err := d.reassignPorts(ctx, part, d.reassign[part[0]])
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *chunkWrite) reassignPorts(ctx context.Context, ports []portKey, since fabric.Time) error {
	in := numbers(ports)
	// Owners that reach since are kept up to there, so that they can be joined to what follows.
	earlier, err := list(ctx, d.querier, fmt.Sprintf("DELETE FROM owners WHERE port_id IN %s AND end_ms >= %d RETURNING %s",
		in, since, commas(ownerColumns)), nil, (*holding).targets)
	if err != nil {
		return err
	}
	holdings, err := list(ctx, d.querier, fmt.Sprintf(`
		SELECT port_id, function, start_ms, end_ms, run, port_id FROM claims WHERE port_id IN %[1]s AND end_ms > %[2]d
		UNION ALL
		SELECT p.peer_id, c.function, %[3]s(c.start_ms, p.start_ms), %[4]s(c.end_ms, p.end_ms), c.run, c.port_id
		FROM port_history p JOIN claims c ON c.port_id = p.port_id WHERE p.peer_id IN %[1]s AND c.end_ms > %[2]d`,
		in, since, d.choose("max", "greatest"), d.choose("min", "least")), nil, (*holding).targets)
	if err != nil {
		return err
	}
	units, err := list(ctx, d.querier, "SELECT id, '' FROM port_names WHERE id IN "+in+
		" UNION SELECT port_id, function FROM series WHERE port_id IN "+in, nil,
		func(h *holding) args { return args{&h.port, &h.function} })
	if err != nil {
		return err
	}
	portOf := func(h *holding) portKey { return h.port }
	_, earlierOf := groupBy(earlier, portOf)
	_, holdingsOf := groupBy(holdings, portOf)
	var rows []args
	for _, unit := range units {
		for _, o := range soleOwners(holdersOf(unit.function, earlierOf[unit.port], holdingsOf[unit.port], since)) {
			rows = append(rows, args{int64(unit.port), unit.function, int64(o.Start), int64(o.End), int64(o.run), int64(o.host)})
		}
	}
	return d.loadAll(ctx, "owners", ownerColumns, rows)
}

// holdersOf lists who held a function, or the port itself if that is empty: the earlier owners
// up to since, and from then on the runs that held that function or the whole port. The physical
// function counts for the whole port: in switchdev mode only it has the CNPs of the VFs' traffic.
func holdersOf(function string, earlier, holdings []*holding, since fabric.Time) []holding {
	var holders []holding
	add := func(h holding, during fabric.Interval) {
		var ok bool
		h.Interval, ok = spans.Overlap(h.Interval, during)
		if ok {
			holders = append(holders, h)
		}
	}
	for _, h := range earlier {
		if h.function == function {
			add(*h, fabric.Interval{End: since})
		}
	}
	for _, h := range holdings {
		if function == "" || function == fabric.PhysicalFunction || h.function == "" || h.function == function {
			add(*h, fabric.Interval{Start: since, End: forever})
		}
	}
	return holders
}

// soleOwners returns the longest intervals in which the holders are all of one run.
func soleOwners(holders []holding) []holding {
	var edges []fabric.Time
	for _, h := range holders {
		edges = append(edges, h.Start, h.End)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	slices.SortFunc(holders, func(a, b holding) int { return cmp.Compare(a.Start, b.Start) })
	var owners, active []holding
	for i := 0; i+1 < len(edges); i++ {
		for len(holders) > 0 && holders[0].Start == edges[i] {
			active, holders = append(active, holders[0]), holders[1:]
		}
		active = slices.DeleteFunc(active, func(h holding) bool { return h.End <= edges[i] })
		if len(active) == 0 || slices.ContainsFunc(active, func(h holding) bool { return h.run != active[0].run }) {
			continue
		}
		owner := active[0]
		if n := len(owners) - 1; n >= 0 && owners[n].End == edges[i] && owners[n].run == owner.run && owners[n].host == owner.host {
			owners[n].End = edges[i+1]
			continue
		}
		owner.Interval = fabric.Interval{Start: edges[i], End: edges[i+1]}
		owners = append(owners, owner)
	}
	return owners
}
