// Package jobtraffic holds the one rule for what a host's cable adds to a job. Live job samples, those
// worked out for a job that became known late, and explain's hosts all follow it.
//
// One end of each cable is counted, as the host sees it: the host's own, or else the leaf's.
package jobtraffic

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

// Counters are all that the rule looks at.
var Counters = []fabric.Counter{
	fabric.PortRxBytes, fabric.PortTxBytes, fabric.PortSpeed,
	fabric.QueuePauseRxSeconds, fabric.QueuePauseTxSeconds, fabric.QueuePauseRxFrames, fabric.QueuePauseTxFrames,
	fabric.QueueRxDrops, fabric.QueueTxDrops, fabric.QueueECNMarked,
	fabric.RDMARxBytes, fabric.RDMATxBytes, fabric.RDMAECNReceived, fabric.RDMACNPSent, fabric.RDMACNPHandled,
	fabric.RDMARetransmits, fabric.RDMAAckTimeouts, fabric.RDMASequenceErrors,
}

// Scopes are those of Counters.
var Scopes = [...]fabric.Scope{fabric.ScopePort, fabric.ScopeQueue, fabric.ScopeRDMA}

// Functions tells what the RDMA functions of a port count.
type Functions interface {
	// Counts reports whether one function has a counter, and AllCount whether none that is read lacks it.
	Counts(function string, counter fabric.Counter) bool
	AllCount(counter fabric.Counter) bool
}

// End is one end of a host's cable.
type End struct {
	// FacesHost marks the leaf's end.
	FacesHost bool
	// SharesRDMA says that the port's RDMA counters are those of several ports.
	SharesRDMA bool
	RoCEQueue  fabric.Index
	Speed      float64
	Functions  Functions
}

// HostSide turns a direction of one end of a cable into that of its host, and back.
func HostSide(d fabric.Direction, facesHost bool) fabric.Direction {
	if facesHost {
		return fabric.Tx - d
	}
	return d
}

// Hold is how a run holds a port.
type Hold struct {
	// Function is the VF that it holds, or empty for the whole port.
	Function string
	// Sole says that no other run is on the port.
	Sole bool
}

// HoldOf says how the ith of a port's holdings takes part in a sample of a series, and for which part of its time.
// A run that holds a port twice, as two pods may, counts what they share once.
func HoldOf(holdings []fabric.Holding, i int, series *fabric.Series, over fabric.Interval) (hold Hold, within fabric.Interval, takesPart bool) {
	covers := func(h fabric.Holding) bool { return series.Scope != fabric.ScopeRDMA || h.Covers(series.Function) }
	h := holdings[i]
	if !h.Overlaps(over) || !covers(h) {
		return hold, within, false
	}
	within = fabric.Interval{Start: max(over.Start, h.Start), End: min(over.End, cmp.Or(h.End, over.End))}
	repeated := slices.ContainsFunc(holdings[:i], func(o fabric.Holding) bool { return o.Run == h.Run && o.Overlaps(within) && covers(o) })
	shared := slices.ContainsFunc(holdings, func(o fabric.Holding) bool { return o.Run != h.Run && o.Overlaps(within) })
	return Hold{Function: h.Function, Sole: !shared}, within, !repeated
}

// Adds says what a sample of one of the end's series adds to a job. A port that the job shares adds its trouble, but not its traffic.
func (e *End) Adds(series *fabric.Series, v *fabric.Values, seconds float64, hold Hold) (f Figures, adds bool) {
	f = Unknown()
	switch {
	case series.Scope == fabric.ScopePort && !e.trafficByRDMA(hold):
		f.take(RxBytes, v, fabric.PortRxBytes+fabric.Counter(HostSide(fabric.Rx, e.FacesHost)))
		f.take(TxBytes, v, fabric.PortRxBytes+fabric.Counter(HostSide(fabric.Tx, e.FacesHost)))
	case series.Scope == fabric.ScopeQueue && series.Index == e.RoCEQueue:
		e.addQueue(&f, v, seconds)
	case series.Scope == fabric.ScopeRDMA && (hold.Sole || hold.Function == series.Function):
		e.addRDMA(&f, series.Function, v, hold)
	default:
		return f, false
	}
	// The VFs of a port that is held whole add their bytes, but no further measured time.
	ownFunction := series.Scope != fabric.ScopeRDMA || series.Function == cmp.Or(hold.Function, fabric.PhysicalFunction)
	if !math.IsNaN(f[TxBytes]) && ownFunction {
		f[MeasuredSeconds] = seconds
	}
	return f, true
}

// trafficByRDMA reports whether a holder's traffic is taken from RDMA counters, and not from the port's own.
// Those have all that crosses the cable, so they serve only a sole holder, where RDMA's would miss some or mix planes.
func (e *End) trafficByRDMA(hold Hold) bool {
	switch {
	case !hold.Sole:
		return true
	case e.FacesHost || e.SharesRDMA:
		return false
	case hold.Function != "":
		return e.Functions.Counts(hold.Function, fabric.RDMATxBytes)
	}
	return e.Functions.Counts(fabric.PhysicalFunction, fabric.RDMATxBytes) && e.Functions.AllCount(fabric.RDMATxBytes)
}

func (e *End) addQueue(f *Figures, v *fabric.Values, seconds float64) {
	for d, figure := range [...]Figure{fabric.Rx: PauseRxSeconds, fabric.Tx: PauseTxSeconds} {
		share, ok := fabric.PausedShare(v, HostSide(fabric.Direction(d), e.FacesHost), seconds, e.Speed)
		if ok {
			f[figure] = share * seconds
		}
	}
	f.take(Drops, v, fabric.QueueRxDrops)
	f.take(Drops, v, fabric.QueueTxDrops)
	if e.FacesHost {
		f.take(ECNReceived, v, fabric.QueueECNMarked)
	}
}

// congestionFigures are what a NIC may count only for its whole port.
var congestionFigures = [...]struct {
	figure  Figure
	counter fabric.Counter
}{{ECNReceived, fabric.RDMAECNReceived}, {CNPSent, fabric.RDMACNPSent}, {CNPHandled, fabric.RDMACNPHandled}}

func (e *End) addRDMA(f *Figures, function string, v *fabric.Values, hold Hold) {
	for _, c := range congestionFigures {
		if e.countsCongestion(function, hold, c.counter) {
			f.take(c.figure, v, c.counter)
		}
	}
	if hold.Function != "" && hold.Function != function {
		return // the rest is the host's own traffic
	}
	if e.trafficByRDMA(hold) {
		f.take(RxBytes, v, fabric.RDMARxBytes)
		f.take(TxBytes, v, fabric.RDMATxBytes)
	}
	f.take(Retransmits, v, fabric.RDMARetransmits)
	f.take(AckTimeouts, v, fabric.RDMAAckTimeouts)
	f.take(SequenceErrors, v, fabric.RDMASequenceErrors)
}

// countsCongestion reports whether a holder takes a counter of congestion from a function. A VF's may be
// a copy of the port's, so the two are never added: the function that is held counts if it can.
func (e *End) countsCongestion(function string, hold Hold, counter fabric.Counter) bool {
	held := cmp.Or(hold.Function, fabric.PhysicalFunction)
	if function == held {
		return hold.Sole || hold.Function != ""
	}
	return hold.Sole && !e.Functions.Counts(held, counter)
}
