package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/store"
)

const (
	// longestFocus bounds the time over which every port of a job is read.
	longestFocus = 2 * fabric.Minute
	// storeLag is how long a quiet port's row stays open, and then some.
	storeLag = 90 * fabric.Second
)

// readPorts adds what needs the rows of single ports. Those are many, so it reads them where the job lost most.
func (l *loader) readPorts(ctx context.Context) error {
	l.judge = newJudge(l.Evidence)
	stored := l.span
	if stored.Contains(l.Now) || (l.Now > stored.End && l.Now < stored.End+storeLag) {
		stored = ended(stored, (l.Now-storeLag+fabric.Minute)/fabric.Minute*fabric.Minute)
	}
	if stored.End == stored.Start {
		return nil
	}
	l.HostsDuring = focus(l.judge.slowPeriods(), stored)
	if err := l.readHosts(ctx); err != nil {
		return err
	}
	return l.readSwitches(ctx, lessGrace(stored))
}

// focus is in whole minutes, where the rows of all ports end.
func focus(slow []SlowPeriod, run fabric.Interval) fabric.Interval {
	i := fabric.Interval{Start: run.End - longestFocus, End: run.End}
	if len(slow) > 0 {
		worst := slices.MaxFunc(slow, func(a, b SlowPeriod) int { return cmp.Compare(a.TimeLostSeconds, b.TimeLostSeconds) })
		if worst.Start < run.End {
			i = fabric.Interval{Start: worst.Start, End: min(worst.End, worst.Start+longestFocus)}
		}
	}
	return fabric.Interval{
		Start: max(run.Start, i.Start/fabric.Minute*fabric.Minute), End: min(run.End, (i.End+fabric.Minute-1)/fabric.Minute*fabric.Minute),
	}
}

// hostEnd is the end of a cable that speaks for a host port: its own, or else the switch's.
type hostEnd struct {
	node     string
	port     *fabric.Port
	mirrored bool
}

func (l *loader) hostEnds() map[fabric.PortID]hostEnd {
	ends := map[fabric.PortID]hostEnd{}
	for _, a := range l.Run.Allocations {
		port := l.Topology.Port(fabric.PortID{Device: a.Node, Port: a.Port})
		if port == nil || !a.Overlaps(l.HostsDuring) {
			continue
		}
		if port.Measured {
			ends[port.PortID] = hostEnd{a.Node, port, false}
		} else if peer := l.Topology.Port(port.Peer); peer != nil {
			ends[peer.PortID] = hostEnd{a.Node, peer, true}
		}
	}
	return ends
}

func (l *loader) readHosts(ctx context.Context) error {
	ends := l.hostEnds()
	if len(ends) == 0 {
		return nil
	}
	hosts, speeds := map[string]*Host{}, map[fabric.PortID]float64{}
	for _, scope := range []fabric.Scope{fabric.ScopePort, fabric.ScopeQueue, fabric.ScopeRDMA} {
		rows, err := l.history.Rows(ctx, store.RowQuery{
			Scope: scope, Ports: slices.Collect(maps.Keys(ends)), During: l.HostsDuring, Total: true, Only: hostCounters,
		})
		if err != nil {
			return err
		}
		for _, row := range rows {
			end := ends[row.Series.PortID]
			if hosts[end.node] == nil {
				hosts[end.node] = &Host{Name: end.node, TxBytes: unknown, PauseRxSeconds: unknown, PauseTxSeconds: unknown,
					Retransmits: unknown, AckTimeouts: unknown, SequenceErrors: unknown}
			}
			hosts[end.node].add(&row, end, speeds[row.Series.PortID])
			if scope == fabric.ScopePort {
				speeds[row.Series.PortID] = row.Values.OrZero(fabric.PortSpeed)
			}
		}
	}
	for _, name := range sortedNames(maps.Keys(hosts)) {
		l.Hosts = append(l.Hosts, *hosts[name])
	}
	return nil
}

// hostCounters are all that add looks at.
var hostCounters = []fabric.Counter{
	fabric.PortRxBytes, fabric.PortTxBytes, fabric.PortSpeed,
	fabric.QueuePauseRxSeconds, fabric.QueuePauseTxSeconds, fabric.QueuePauseRxFrames, fabric.QueuePauseTxFrames,
	fabric.RDMARetransmits, fabric.RDMAAckTimeouts, fabric.RDMASequenceErrors,
}

func (h *Host) add(row *fabric.Row, end hostEnd, speed float64) {
	addTo := func(total *float64, x float64, ok bool) {
		if ok {
			*total = orZero(*total) + x
		}
	}
	sent, paused := fabric.PortTxBytes, [...]*float64{fabric.Rx: &h.PauseRxSeconds, fabric.Tx: &h.PauseTxSeconds}
	if end.mirrored {
		sent, paused[fabric.Rx], paused[fabric.Tx] = fabric.PortRxBytes, paused[fabric.Tx], paused[fabric.Rx]
	}
	switch series := row.Series; {
	case series.Scope == fabric.ScopePort:
		h.Seconds += row.Seconds()
		bytes, ok := row.Values.Get(sent)
		addTo(&h.TxBytes, bytes, ok)
	case series.Scope == fabric.ScopeQueue && series.Index == end.port.RoCEQueue:
		for direction, total := range paused {
			share, ok := fabric.PausedShare(&row.Values, fabric.Direction(direction), row.Seconds(), speed)
			addTo(total, share*row.Seconds(), ok)
		}
	case series.Scope == fabric.ScopeRDMA:
		for c, total := range map[fabric.Counter]*float64{
			fabric.RDMARetransmits: &h.Retransmits, fabric.RDMAAckTimeouts: &h.AckTimeouts, fabric.RDMASequenceErrors: &h.SequenceErrors,
		} {
			events, ok := row.Values.Get(c)
			addTo(total, events, ok)
		}
	}
}
