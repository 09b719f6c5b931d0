package diagnose

import "math"

// tick numbers the steps of time: tick n ends n steps after the Unix epoch.
type tick int64

// depth is how many ticks the window holds. It is also the width of a mask of ticks.
const depth = 64

func (t tick) bit() uint64 { return 1 << (t & (depth - 1)) }

// signal is one thing that the window remembers of a port. Loads are shares of the link's speed,
// pauses are shares of time, and events are counts in a tick.
type signal uint8

const (
	txLoad signal = iota
	rxLoad
	pauseRx
	pauseTx
	linkPauseRx // the part of the two above that is link-level pause
	linkPauseTx
	watchdogHolds
	markShare
	queueDepth
	roceTxLoad
	roceRxLoad
	rdmaTxLoad
	txBytes
	txBytesRest // what rounding took from txBytes: the two ends of a link are compared to a millionth
	rxBytes
	rxBytesRest
	cnpSent
	cnpHandled
	cnpQueued
	linkDown
	unrouted
	slowLink

	// The signals from here on are events.
	linkDowns
	fcsErrors
	fecFailures
	symbolErrors
	queueDrops
	discards
	watchdogs
	stormEvents
	pcieStalls
	stallDrops
	trims
	retransmits
	ackTimeouts
	sequenceErrors
	retriesExceeded
	reordered

	signalCount
)

// half is a number that is not negative, cut to 6 bits of exponent and 10 of fraction.
// It halves the memory of the window, and reaches from a millionth to 10^13.
type half uint16

const (
	halfShift = 13
	halfBias  = (127 - 20) << 10
)

func toHalf(x float64) half {
	if !(x > 0) {
		return 0
	}
	return half(min(max(int(math.Float32bits(float32(x))>>halfShift)-halfBias, 0), math.MaxUint16))
}

func (h half) value() float64 {
	if h == 0 {
		return 0
	}
	return float64(math.Float32frombits((uint32(h) + halfBias) << halfShift))
}

// track is the recent values of a signal. One that has been zero throughout has no ring.
type track struct {
	ring  *[depth]half
	known uint64
}

func (k *track) set(t tick, x float64) {
	k.known |= t.bit()
	h := toHalf(x)
	if k.ring == nil {
		if h == 0 {
			return
		}
		k.ring = new([depth]half)
	}
	k.ring[t&(depth-1)] = h
}

// unknown is the value of a tick that was not measured. Every comparison with it is false.
var unknown = math.NaN()

func known(x float64) bool { return !math.IsNaN(x) }

func orZero(x float64) float64 {
	if known(x) {
		return x
	}
	return 0
}

// tickValues gives a value for each tick, or unknown.
type tickValues func(tick) float64

func (v tickValues) atLeast(limit float64) func(tick) bool {
	return func(t tick) bool { return v(t) >= limit }
}

func (v tickValues) positive(t tick) bool { return v(t) > 0 }
