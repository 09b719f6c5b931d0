package gnmi

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/fabric"
	"railscope/internal/access"
)

// partMessages is the part of the data under which unreadable messages are reported.
const partMessages = "gnmi messages"

// A stream is a batch of subscriptions, and the Subscribe call that carries them.
type stream struct {
	subs        []fabric.Subscription
	busy, again access.Backoff

	// The call sets these, and the session takes them: err once the call has ended.
	accepted, gotData atomic.Bool
	err               error

	// These are the session's.
	cancel              context.CancelFunc
	lastData            time.Time
	stalled             bool
	refusal, turnedAway error
}

func (st *stream) reset(cancel context.CancelFunc) {
	st.cancel, st.lastData, st.stalled, st.turnedAway, st.err = cancel, time.Time{}, false, nil, nil
	st.accepted.Store(false)
}

// run makes the call and receives until it fails. It ends its turn at the first answer.
func (st *stream) run(ctx context.Context, s *session, release func()) (err error) {
	conn := s.conn
	if st.subs[0].Target != "" {
		// SONiC ends a subscription when another starts on the same connection.
		if conn, err = s.connect(ctx); err != nil {
			return err
		}
		defer conn.Close()
	}
	call, err := conn.start(ctx, pb.GNMI_Subscribe_FullMethodName, s.cfg.request(st.subs, s.encoding), true)
	if err != nil {
		return err
	}
	defer call.close()
	r := &receiver{stream: st, decoder: newDecoder(s.sink, &s.commit)}
	defer r.withdrawProblem()
	for first := true; ; first = false {
		if err := call.receive(r.take); err != nil {
			return err
		}
		if r.reported != nil {
			return r.reported
		}
		if first {
			st.accepted.Store(true)
			release()
		}
	}
}

// takeTurn waits until a serial device is setting up no other subscription.
func (s *session) takeTurn(ctx context.Context) (release func()) {
	if !s.plan.Serial {
		return func() {}
	}
	select {
	case s.setUp <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	free := sync.OnceFunc(func() { <-s.setUp })
	timer := time.AfterFunc(s.pace.setUp, free)
	return func() {
		timer.Stop()
		free()
	}
}

// A receiver decodes the messages of one call. One that cannot be read costs only itself.
type receiver struct {
	*stream
	decoder  *decoder
	reported error
	// skipped counts the messages not read in full since the problem was raised.
	skipped          int
	lastSkip, toldAt time.Time
}

func (r *receiver) take(msg []byte) {
	values, err := r.decoder.decode(msg)
	if values > 0 && !r.gotData.Load() {
		r.gotData.Store(true)
	}
	if err != nil {
		r.skip(err)
	} else if r.skipped > 0 && time.Since(r.lastSkip) > 5*time.Minute {
		r.withdrawProblem()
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
