package gnmi

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"railscope/fabric"
)

// What a subscription's latest message held.
const (
	sawNothing uint32 = iota
	sawValues
	sawDelete
)

// A subscription is one path of the plan, and how its values have been coming in this session.
type subscription struct {
	fabric.Subscription
	name string
	// period is the longest that a healthy target leaves between two samples, and timeout the silence that is too long for any.
	period, timeout time.Duration

	// The goroutine of the call sets these, and the session takes saw.
	saw           atomic.Uint32
	answersInside bool

	// The rest is the session's. flowedFor runs from the first values of the present call to the latest.
	everHeard bool
	// hearings counts the looks at which the present call had values.
	hearings           int
	silence, flowedFor time.Duration
	// firstDelay is how long first values take, and gap the longest recent time between two samples.
	firstDelay, gap time.Duration
	// repeats says that values are expected again. steady says that they have repeated in the present call.
	repeats, steady bool
	stalled         bool
	stalledFor      time.Duration
}

func (c *Config) follow(batch []fabric.Subscription) []*subscription {
	subs := make([]*subscription, len(batch))
	for i, sub := range batch {
		period := sub.Interval
		if !sub.Poll {
			period = max(period, c.Heartbeat)
		}
		subs[i] = &subscription{Subscription: sub, name: nameOf(sub), period: period, timeout: max(c.Timeout, 3*period)}
	}
	return subs
}

// advance moves on by one look of the session, and reports whether values have come since the last.
func (sub *subscription) advance(step, callAge time.Duration) (heard bool) {
	const gapMemory = 256 // samples
	sub.silence += step
	if sub.stalled {
		sub.stalledFor += step
	}
	switch sub.saw.Swap(sawNothing) {
	case sawNothing:
		return false
	case sawDelete: // perhaps of all that there was, and then silence is right
		sub.repeats, sub.stalled = false, false
		return false
	}
	if sub.hearings > 0 {
		sub.flowedFor += sub.silence
		sub.gap = max(sub.silence, sub.gap-sub.gap/gapMemory)
	} else if !sub.everHeard || callAge < sub.firstDelay {
		sub.firstDelay = callAge
	}
	sub.everHeard, sub.silence = true, 0
	sub.hearings++
	// One sample may fall into two looks.
	if sub.flowedFor >= max(sub.period, 2*step) {
		sub.repeats, sub.steady, sub.stalled = true, true, false
	}
	return true
}

func (sub *subscription) endCall() {
	sub.hearings, sub.steady, sub.flowedFor = 0, false, 0
	sub.saw.CompareAndSwap(sawValues, sawNothing)
}

// silenceTimeout is how long the path may be silent: at least that long, and longer on a target that is slower than was asked.
func (sub *subscription) silenceTimeout(least time.Duration) time.Duration {
	usual := sub.firstDelay
	if sub.steady {
		usual = sub.gap
	}
	return max(least, 3*sub.period, min(2*usual, longestWaitTimeouts*sub.timeout))
}

// A subscriptionSet has bit n for the nth subscription of a call, counted from 1.
type subscriptionSet uint64

const (
	setSize = 64
	// outside stands for what is under no subscription, or under one beyond the size of a set.
	outside subscriptionSet = 1
)

// subscriptionOf gives the number of the narrowest subscription that a leaf is under, or 0.
func subscriptionOf(subscribed []fabric.Path, leaf fabric.Path) (number uint8) {
	depth := -1
	for i, path := range subscribed[:min(len(subscribed), setSize-1)] {
		if len(path) > depth && len(path) <= len(leaf) && overlap(path, leaf) {
			number, depth = uint8(i+1), len(path)
		}
	}
	return number
}

func subscriptionsTouched(subscribed []fabric.Path, deleted fabric.Path) (set subscriptionSet) {
	for i, path := range subscribed[:min(len(subscribed), setSize-1)] {
		if overlap(path, deleted) {
			set |= 1 << (i + 1)
		}
	}
	return set
}

// overlap reports whether a path that came agrees with a subscribed one for as far as both go.
func overlap(subscribed, came fabric.Path) bool {
	for i := range min(len(subscribed), len(came)) {
		want, got := subscribed[i], came[i]
		if want.Name == "..." {
			return true
		}
		if want.Name != got.Name && !fits(withoutModule(want.Name), got.Name) {
			return false
		}
		for _, key := range want.Keys {
			if slices.ContainsFunc(got.Keys, func(k fabric.Key) bool { return k.Name == key.Name && !fits(key.Value, k.Value) }) {
				return false
			}
		}
	}
	return true
}

// fits knows gNMI's wildcard, and SONiC's, which may follow a stem.
func fits(pattern, text string) bool {
	stem, wild := strings.CutSuffix(pattern, "*")
	return pattern == text || wild && strings.HasPrefix(text, stem)
}
