package gnmi

import (
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"
	"time"
)

// partMessages is the part of the data under which unreadable messages are reported.
const partMessages = "gnmi messages"

// A receiver decodes the messages of one call. One that cannot be read costs only itself.
type receiver struct {
	call    *attempt
	subs    []*subscription
	decoder *decoder
	// poller is nil unless the call polls.
	poller   *poller
	reported error
	// skipped counts the messages not read in full since the problem was raised.
	skipped          int
	lastSkip, toldAt time.Time
}

func newReceiver(call *attempt, subs []*subscription, d *decoder) *receiver {
	for _, sub := range subs {
		d.subscribed = append(d.subscribed, sub.Path)
	}
	if carriesEvents(subs[0].Subscription) {
		d.cacheLimit = maxEventCacheBytes
	}
	return &receiver{call: call, subs: subs, decoder: d}
}

func (r *receiver) take(msg []byte) {
	values, err := r.decoder.decode(msg)
	note := &r.decoder.note
	if note.emptied != 0 {
		r.mark(note.emptied&^outside, sawDelete)
	}
	if values > 0 {
		raise(&r.call.gotValues)
		raise(&r.call.heard)
		r.mark(note.filled, sawValues)
	}
	if note.synced && r.poller != nil {
		raise(&r.call.heard)
		r.poller.answered()
	}
	if err != nil {
		r.skip(err)
	} else if r.skipped > 0 && time.Since(r.lastSkip) > 5*time.Minute {
		r.withdrawProblem()
	}
}

// raise reads first, which costs less than to write for each message.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

// mark tells the session what a message held for some subscriptions. Junos answers outside the
// subscribed paths; such values count for the first subscription, until that has values of its own.
func (r *receiver) mark(set subscriptionSet, saw uint32) {
	for ; set != 0; set &= set - 1 {
		number := bits.TrailingZeros64(uint64(set))
		sub := r.subs[max(number, 1)-1]
		if number != 0 {
			sub.answersInside = true
		} else if sub.answersInside {
			continue
		}
		if sub.saw.Load() != saw {
			sub.saw.Store(saw)
		}
	}
}

func (r *receiver) skip(err error) {
	if reported, ok := errors.AsType[reportedError](err); ok {
		r.reported = reported.error
		return
	}
	r.skipped, r.lastSkip = r.skipped+1, time.Now()
	if r.lastSkip.Sub(r.toldAt) > time.Minute {
		r.toldAt = r.lastSkip
		r.decoder.sink.Problem(partMessages, fmt.Errorf("%d skipped in whole or in part, the last because %w; "+
			"try another encoding in the profile", r.skipped, err))
	}
}

func (r *receiver) withdrawProblem() {
	if r.skipped > 0 {
		r.skipped = 0
		r.decoder.sink.Problem(partMessages, nil)
	}
}
