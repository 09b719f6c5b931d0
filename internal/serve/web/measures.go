package web

import (
	"math"

	"railscope/fabric"
	"railscope/internal/support/figure"
)

// idleLoad is the share of its speed below which a port carries only control traffic.
const idleLoad = 1e-4

var unknown = figure.Figure(math.NaN())

// measures is what the heat map can show of a port, as means over a short time.
type measures struct {
	Down bool `json:"down"`
	// Pause is the share of time paused, in the worse direction of the worst queue.
	Pause figure.Figure `json:"pause"`
	// ECN, CNP and Retransmits are a second: packets marked, notifications that slowed the sender, and retransmissions.
	ECN         figure.Figure `json:"ecn"`
	CNP         figure.Figure `json:"cnp"`
	Retransmits figure.Figure `json:"retransmits"`
	// Load is the share of the link's speed, in the busier direction.
	Load figure.Figure `json:"load"`
}

// measuresNeed are the counters that measures are made of.
var measuresNeed = []fabric.Counter{
	fabric.PortUp, fabric.PortSpeed, fabric.PortRxBytes, fabric.PortTxBytes,
	fabric.QueuePauseRxSeconds, fabric.QueuePauseTxSeconds, fabric.QueuePauseRxFrames, fabric.QueuePauseTxFrames, fabric.QueueECNMarked,
	fabric.RDMAECNReceived, fabric.RDMACNPHandled, fabric.RDMARetransmits,
}

var unmeasured = measures{Pause: unknown, ECN: unknown, CNP: unknown, Retransmits: unknown, Load: unknown}

func (m *measures) figures() [5]*figure.Figure {
	return [...]*figure.Figure{&m.Pause, &m.ECN, &m.CNP, &m.Retransmits, &m.Load}
}

// addPort takes the increases of a port over seconds, and its levels.
func (m *measures) addPort(increases, levels *fabric.Values, seconds float64) {
	up, known := levels.Get(fabric.PortUp)
	m.Down = known && up == 0
	speed := levels.OrZero(fabric.PortSpeed)
	for _, c := range [...]fabric.Counter{fabric.PortRxBytes, fabric.PortTxBytes} {
		if bytes, ok := increases.Get(c); ok && speed > 0 && seconds > 0 {
			raise(&m.Load, figure.Figure(min(1, bytes*8/seconds/speed)))
		}
	}
}

func (m *measures) addQueue(increases *fabric.Values, seconds, speed float64) {
	raise(&m.Pause, pausedShare(increases, fabric.Rx, seconds, speed))
	raise(&m.Pause, pausedShare(increases, fabric.Tx, seconds, speed))
	addRate(&m.ECN, increases, fabric.QueueECNMarked, seconds)
}

func (m *measures) addFunction(increases *fabric.Values, seconds float64) {
	addRate(&m.ECN, increases, fabric.RDMAECNReceived, seconds)
	addRate(&m.CNP, increases, fabric.RDMACNPHandled, seconds)
	addRate(&m.Retransmits, increases, fabric.RDMARetransmits, seconds)
}

// worst is the higher of each figure, to three digits.
func (m measures) worst(other measures) measures {
	m.Down = m.Down || other.Down
	for i, target := range m.figures() {
		raise(target, *other.figures()[i])
		*target = rounded(*target)
	}
	return m
}

func pausedShare(queue *fabric.Values, d fabric.Direction, seconds, speed float64) figure.Figure {
	if share, ok := fabric.PausedShare(queue, d, seconds, speed); ok {
		return figure.Figure(min(1, share))
	}
	return unknown
}

func raise(target *figure.Figure, x figure.Figure) {
	if !target.Known() || x > *target {
		*target = x
	}
}

func addRate(target *figure.Figure, increases *fabric.Values, c fabric.Counter, seconds float64) {
	if x, ok := increases.Get(c); ok && seconds > 0 {
		if !target.Known() {
			*target = 0
		}
		*target += figure.Figure(x / seconds)
	}
}

func rounded(x figure.Figure) figure.Figure {
	if !(x > 0) {
		return x
	}
	scale := math.Pow10(max(0, 2-int(math.Floor(math.Log10(float64(x))))))
	return figure.Figure(math.Round(float64(x)*scale) / scale)
}
