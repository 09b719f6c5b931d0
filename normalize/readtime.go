package normalize

import (
	"slices"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// A readTime is when the device says that it read a port's counters. It holds for the write that brought it.
type readTime struct {
	// readAge is how long before the write that was, and oldestAge the most that it has been.
	readAge, oldestAge fabric.Time
	readFeed           *Feed
	readWrite          uint64
}

// A readTimeSource is a path that a profile maps to fabric.LinkReadTime.
type readTimeSource struct {
	port *port
	rule *profile.Rule
}

func (f *Feed) resolveReadTime(match profile.Match) fabric.Slot {
	source := readTimeSource{f.device.port(match.Port), match.Rule}
	if source.port == nil {
		return fabric.NoSlot
	}
	i := slices.Index(f.readTimes, source)
	if i < 0 {
		i, f.readTimes = len(f.readTimes), append(f.readTimes, source)
	}
	return firstReadTimeSlot + fabric.Slot(i)
}

// takeReadTimes runs before the counters of a write, since a device may send the time after them.
func (f *Feed) takeReadTimes(readings []fabric.Reading) {
	for i := range readings {
		index := readings[i].Slot - firstReadTimeSlot
		if index >= fabric.Slot(len(f.readTimes)) {
			continue
		}
		source := f.readTimes[index]
		seconds, err := source.rule.Level(&readings[i])
		age := f.clock.stamp - fabric.Time(seconds*float64(fabric.Second))
		// Any other time is of a port that is not polled, or is not what the profile takes it for.
		if err == nil && age >= 0 && age <= longestRefresh {
			source.port.readTime = readTime{readAge: age, oldestAge: max(age, source.port.oldestAge), readFeed: f, readWrite: f.writes}
		}
	}
}

// readAt is the placed time of the reading at hand, and whether the device gave it for this very counter.
func (c *counter) readAt() (t fabric.Time, timed bool) {
	f, k := c.feed, c.track
	if f.readTimes == nil || k.series.Scope != fabric.ScopePort || k.port.readFeed != f || k.port.readWrite != f.writes {
		return f.clock.at, false
	}
	return f.clock.at - k.port.readAge, true
}

// oldestRead is how much longer a track's samples must stay open for counters that come with their read time.
func (p *port) oldestRead(tr *track) fabric.Time {
	if tr.series.Scope != fabric.ScopePort {
		return 0
	}
	return p.oldestAge
}

// awaitsReadTime reports whether the device has yet to read a counter for the end of a sample.
func (tr *track) awaitsReadTime(c *counter, s *sample) bool {
	return tr.port.oldestRead(tr) > 0 && c.through < s.End && s.End-c.through <= tr.port.oldestAge+c.feed.clock.pace()
}
