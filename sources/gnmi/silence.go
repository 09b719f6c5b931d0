package gnmi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"railscope/fabric"
)

// Silence is judged on the fast paths, those that are sampled most often: a switch may stop sending counters while
// slower paths go on. It is counted in the session's looks and not by the clock, so that a collector
// which was itself held up does not blame its targets.

// Waits for a first sample, in timeouts: for a target that has sent none yet, and the longest.
const (
	firstWaitTimeouts   = 4
	longestWaitTimeouts = 8
)

// hearingsForPace is how many samples show a path's pace. The second may follow the first at any time.
const hearingsForPace = 4

// failuresToReport is how many calls of a stream fail in a row before that is a problem.
const failuresToReport = 3

// A silenceError ends a session whose fast paths are silent.
type silenceError struct{ error }

var (
	errStalled = errors.New("its values have stopped, and subscribing again has not brought them back; " +
		"check the telemetry service of the device, and its load")
	errNoCounters = errors.New("no counters are coming, though the target is subscribed to them; " +
		"check its telemetry service, its load, the management network, and that its profile fits")
)

// fastPaths are those of the shortest interval, of all that the target has not refused.
func (s *session) fastPaths() (fast []*subscription) {
	for _, st := range s.streams {
		for _, sub := range st.subs {
			switch {
			case st.refusal != nil || sub.OnChange:
			case len(fast) == 0 || sub.Interval == fast[0].Interval:
				fast = append(fast, sub)
			case sub.Interval < fast[0].Interval:
				fast = append(fast[:0], sub)
			}
		}
	}
	return fast
}

func (s *session) hasFastPath(st *stream) bool {
	return slices.ContainsFunc(s.fastPaths(), func(sub *subscription) bool { return slices.Contains(st.subs, sub) })
}

func (s *session) watchSilence() error {
	fast := s.fastPaths()
	s.advance(fast)
	if len(fast) > 0 {
		err := s.judgeSession(fast)
		if err != nil {
			return err
		}
	}
	for _, sub := range fast {
		s.judgePath(sub)
	}
	for _, st := range s.streams {
		s.judgeStream(st)
		s.reportPaths(st)
	}
	s.reportCounters(fast)
	return nil
}

// advance moves every measure of time on by one look.
func (s *session) advance(fast []*subscription) {
	step := s.pace.watch
	s.silence += step
	for _, st := range s.streams {
		call := st.call
		var age time.Duration
		if call != nil {
			call.advance(step)
			age = call.age
		}
		for _, sub := range st.subs {
			heard := sub.advance(step, age)
			if !heard || !slices.Contains(fast, sub) {
				continue
			}
			if !s.sampled {
				s.firstSampleWait = sub.silenceTimeout(sub.timeout)
			}
			s.sampled, s.silence = true, 0
		}
		if st.isLive() && call.liveFor >= s.pace.proven {
			st.failures = 0
			st.retry.Reset()
		}
	}
}

func (a *attempt) advance(step time.Duration) {
	a.age += step
	a.silence += step
	if a.accepted {
		a.liveFor += step
	}
	heard := a.heard.Swap(false)
	if heard {
		a.everHeard, a.silence = true, 0
	}
}

// judgeSession returns an error if the fast paths have all been silent for too long. A target that is late with
// its first sample is reported as soon, but waited for: it would begin that work afresh for a new subscription.
func (s *session) judgeSession(fast []*subscription) error {
	var limit time.Duration
	for _, sub := range fast {
		if sub.everHeard {
			silenceTimeout := sub.silenceTimeout(sub.timeout)
			limit = min(cmp.Or(limit, silenceTimeout), silenceTimeout)
		}
	}
	limit = cmp.Or(limit, fast[0].timeout)
	if s.silence < limit {
		return nil
	}
	for _, st := range s.streams {
		if st.failure != nil && s.hasFastPath(st) {
			return st.failure
		}
	}
	if s.delivered {
		s.report(fabric.PartCounters, errNoCounters)
	}
	if s.sampled {
		return silenceError{fmt.Errorf("the stream is open, but its counters have been silent for %s; check the target's gNMI server, or raise timeout", limit)}
	}
	late := fmt.Errorf("subscribed, but no counters came in %s; check that profile %q fits the device, or raise timeout", s.silence, s.plan.Profile)
	wait := cmp.Or(s.firstSampleWait, firstWaitTimeouts*limit)
	if s.silence >= wait {
		s.firstSampleWait = max(wait, min(2*wait, longestWaitTimeouts*limit))
		return silenceError{late}
	}
	justLate := s.silence-s.pace.watch < limit
	if justLate {
		s.down(late)
	}
	return nil
}

// judgePath notices that a fast path has stalled.
func (s *session) judgePath(sub *subscription) {
	if sub.stalled || !sub.repeats {
		return
	}
	// A slow poll is waited for, since the target would go on with it beside the next subscription's.
	least := sub.timeout
	if sub.steady && sub.hearings >= hearingsForPace && !sub.Poll {
		least = s.cfg.stall
	}
	limit := sub.silenceTimeout(least)
	if sub.silence < limit {
		return
	}
	if sub.silence < sub.timeout && isOverloaded() {
		return // the values may be waiting here
	}
	sub.stalled, sub.stalledFor = true, 0
	if sub.steady && sub.flowedFor < 2*limit {
		// So short a flow may have been one long sample. The next call is given the time to show its pace.
		sub.gap = max(sub.gap, min(limit, sub.timeout/2))
	}
}

// judgeStream ends a call that has a stalled path, or is silent as a whole, so that it is made again.
func (s *session) judgeStream(st *stream) {
	call := st.call
	if call == nil || call.stalled {
		return
	}
	var timeout, silenceTimeout time.Duration
	hasStalled, stillSilent := false, false
	for _, sub := range st.subs {
		if !sub.OnChange {
			timeout, silenceTimeout = max(timeout, sub.timeout), max(silenceTimeout, sub.silenceTimeout(sub.timeout))
		}
		hasStalled = hasStalled || sub.stalled
		stillSilent = stillSilent || sub.stalled && sub.silence > 0
	}
	if !hasStalled {
		st.stallWait = 0
	}
	silent := call.everHeard && silenceTimeout > 0 && call.silence >= silenceTimeout
	unanswered := st.subs[0].Poll && !call.everHeard && call.silence >= longestWaitTimeouts*timeout
	if !stillSilent && !silent && !unanswered {
		return
	}
	canSubscribe := !s.logins.opensAt(0).After(time.Now())
	if canSubscribe && call.age >= st.stallWait {
		s.log.Info("values have stopped; subscribing again", "address", s.cfg.Address, "paths", len(st.subs))
		call.stalled = true
		s.link.retire() // the fault may be the connection's
		call.cancel()
	}
}

func (s *session) hasStopped(sub *subscription) bool {
	return sub.stalled && sub.stalledFor >= s.cfg.stall
}

func (s *session) reportPaths(st *stream) {
	if st.refusal != nil {
		return
	}
	for _, sub := range st.subs {
		var problem error
		switch {
		case st.failure != nil && st.failures >= failuresToReport && !sub.Optional:
			problem = st.failure
		case s.hasStopped(sub):
			problem = errStalled
		}
		s.report(sub.name, problem)
	}
}

// reportCounters keeps a target down from when its last fast path stops until one repeats again. Without
// that, each value of a slow path, and the first sample of each new subscription, would bring it up for a moment.
func (s *session) reportCounters(fast []*subscription) {
	flowing := slices.ContainsFunc(fast, func(sub *subscription) bool { return sub.repeats && !sub.stalled })
	switch {
	case flowing || len(fast) == 0:
		s.report(fabric.PartCounters, nil)
	case slices.ContainsFunc(fast, s.hasStopped):
		s.report(fabric.PartCounters, errNoCounters)
	}
}
