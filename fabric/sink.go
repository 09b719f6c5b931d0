package fabric

import "time"

// Sink takes what one source reads from one device. It is safe for concurrent use and never blocks on I/O.
type Sink interface {
	// Plan says what to ask of a device that offers these YANG models (nil where the protocol has none).
	Plan(models []string) Plan
	// Resolve gives a path its slot: the same each time within an epoch. It does not keep the path.
	Resolve(Path) Slot
	// Epoch changes when paths take on another meaning, or the Plan changes. The source then
	// resolves its paths again; readings for slots of an earlier epoch are ignored. It is cheap.
	Epoch() uint64
	// Write takes readings that the device stamped with one time, in Unix nanoseconds;
	// 0 if it gave none. Readings with NoSlot are only counted.
	Write(stamp int64, readings []Reading)
	// Delete forgets everything under a path. An empty path deletes nothing.
	Delete(Path)
	// Prune forgets the facts under a path that the last Write did not repeat:
	// for a source that reads whole snapshots.
	Prune(Path)
	// Down says that the source has lost the device; err names the cause and the remedy.
	// The next Write ends that.
	Down(err error)
	// Problem says that one part of the data cannot be had, or with a nil err that it can again.
	Problem(part string, err error)
}

// PartCounters is the part under which a source reports that the device's counters have stopped. The
// device counts as down until that Problem is withdrawn, whatever else it still sends.
const PartCounters = "counters"

// Plan is what a profile wants from a device.
type Plan struct {
	Profile string
	// Encoding is the preferred gNMI encoding, in lower case, or empty for the best on offer.
	Encoding string
	// Serial says that the device can set up only one subscription at a time.
	Serial        bool
	Subscriptions []Subscription
}

// Subscription is a subtree to stream or poll.
type Subscription struct {
	Path Path
	// Origin and Target are gNMI's.
	Origin, Target string
	// Interval is never below the shortest that is safe on the device. It is unused with OnChange.
	Interval time.Duration
	OnChange bool
	// Optional marks a path that some releases lack, so that a refusal is no problem.
	Optional bool
	// Poll has the source ask for each sample (gNMI's POLL mode), for a device on which that costs
	// less than a stream. It excludes OnChange.
	Poll bool
}
