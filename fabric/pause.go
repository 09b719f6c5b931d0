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
	assumedSpeed     = 400e9
)

// PausedShare is the share of seconds for which a queue was paused. Where the device gives no
// duration it is the most that the frames could have covered at speed bit/s (0 if unknown).
// It can pass 1 when readings jitter or a profile has the wrong unit.
func PausedShare(queue *Values, d Direction, seconds, speed float64) (share float64, ok bool) {
	if seconds <= 0 {
		return 0, false
	}
	if paused, ok := queue.Get(QueuePauseRxSeconds + Counter(d)); ok {
		return paused / seconds, true
	}
	if speed <= 0 {
		speed = assumedSpeed
	}
	frames, ok := queue.Get(QueuePauseRxFrames + Counter(d))
	return min(1, frames*longestPauseBits/speed/seconds), ok
}
