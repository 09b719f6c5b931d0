package fabric

// Direction is seen from the port's own side.
type Direction uint8

// The directions.
const (
	Rx Direction = iota
	Tx
)

func (d Direction) String() string { return [...]string{"rx", "tx"}[d] }

// Shares of time paused.
const (
	// TroubleShare lies above the 1 to 2% that many ports of a busy, healthy fabric show.
	TroubleShare = 0.05
	// StormShare is a queue that hardly moves.
	StormShare = 0.8
)

const (
	longestPauseBits = 65535 * 512 // the most quanta that a frame can ask for, of 512 bit times each
	// AssumedSpeed stands in for a link speed that is not known, in bits a second.
	AssumedSpeed = 400e9
	// ResentBytes is what one retransmit may send again: all that is in flight at that speed with a round trip of 8 µs.
	ResentBytes = 400e3
)

// PausedShare is the share of seconds for which a queue was paused. Where the device gives no
// duration it is the most that the frames could have covered at speed bit/s (0 if unknown).
// It can pass 1 in the rows of earlier releases.
func PausedShare(queue *Values, d Direction, seconds, speed float64) (share float64, ok bool) {
	return pausedShare(queue, QueuePauseRxSeconds+Counter(d), QueuePauseRxFrames+Counter(d), seconds, speed)
}

// LinkPausedShare is PausedShare for a port's link-level (802.3x) pause, which stops all of its queues.
func LinkPausedShare(port *Values, d Direction, seconds, speed float64) (share float64, ok bool) {
	return pausedShare(port, PortLinkPauseRxSeconds+Counter(d), PortLinkPauseRxFrames+Counter(d), seconds, speed)
}

func pausedShare(v *Values, duration, frames Counter, seconds, speed float64) (share float64, ok bool) {
	if seconds <= 0 {
		return 0, false
	}
	if paused, ok := v.Get(duration); ok {
		return paused / seconds, true
	}
	if speed <= 0 {
		speed = AssumedSpeed
	}
	n, ok := v.Get(frames)
	return min(1, n*longestPauseBits/speed/seconds), ok
}
