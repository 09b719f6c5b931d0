package sim

import (
	"slices"
	"time"
)

// Around a fault, FastForward samples each second from this long before until this long after.
const (
	leadIn  = time.Minute
	leadOut = 30 * time.Second
)

// FastForward makes history up to a time after the start. Readings come in the first second of
// each minute, but every second around faults and in the last minute. It calls swept after each
// second that had readings, and stops at the first error.
func (s *Sim) FastForward(to time.Duration, swept func() error) error {
	defer s.SetInterval(time.Second)
	for s.now < to {
		interval := time.Minute
		if s.now+leadIn >= to || slices.ContainsFunc(s.faults, func(f Fault) bool { return f.near(s.now) }) {
			interval = time.Second
		}
		s.SetInterval(interval)
		round := (s.now + interval - time.Second).Truncate(interval)
		s.Step(min(to, round+time.Second) - s.now)
		err := swept()
		if err != nil {
			return err
		}
	}
	return nil
}

func (f Fault) near(now time.Duration) bool {
	return now >= f.Start-leadIn && (f.End == 0 || now < f.End+leadOut)
}
