package gnmi

import (
	"context"
	"sync/atomic"
	"time"

	"railscope/internal/support/wait"

	pb "github.com/openconfig/gnmi/proto/gnmi"
)

// A stream is a batch of subscriptions, which one Subscribe call after another carries. Its fields are the session's.
type stream struct {
	subs []*subscription
	// call is nil while the stream waits to start, which it does no sooner than due.
	call         *attempt
	due          time.Time
	retry, again wait.Backoff
	// resumes says that the next call replaces one that worked.
	resumes bool

	// refusal sets the stream's one path aside. failure is why else its last call ended, and failures counts such calls.
	refusal, failure error
	failures         int
	// denied says that a path of the stream is forbidden, and loginRefused that its last call was taken for a failed login.
	denied, loginRefused bool
	// stallWait is how long a call that follows a stall is given to end it.
	stallWait time.Duration
}

func (s *session) newStream(subs []*subscription) *stream {
	return &stream{subs: subs, retry: s.pace.retry, again: s.pace.again}
}

func (st *stream) isLive() bool { return st.call != nil && st.call.accepted }

// An attempt is one call of a stream.
type attempt struct {
	cancel   context.CancelFunc
	password string
	// turn is how long the call holds up the next while it has no answer.
	turn time.Duration
	// checksLogin has Capabilities asked first. loggedIn says that a denial of the call will not be about the login.
	checksLogin, loggedIn bool
	resumes               bool

	// The call's goroutine sets these, and the session reads them: err once the call has ended.
	turnOver, answered, gotValues atomic.Bool
	// heard says that values, or the answer to a poll, have come since the session last cleared it.
	heard atomic.Bool
	err   error

	// These are the session's.
	accepted, everHeard, stalled bool
	age, liveFor, silence        time.Duration
}

// run makes the call and receives until it fails.
func (a *attempt) run(ctx context.Context, s *session, subs []*subscription) error {
	err := a.prepare(ctx, s)
	if err != nil {
		return err
	}
	alone := subs[0].Target != "" // SONiC ends a subscription when another starts on the same connection
	conn, err := s.link.take(ctx, alone)
	if err != nil {
		return err
	}
	defer s.link.release(conn)
	endTurn := func() {
		a.turnOver.Store(true)
		select {
		case s.news <- struct{}{}:
		default:
		}
	}
	defer time.AfterFunc(a.turn, endTurn).Stop()

	r := newReceiver(a, subs, newDecoder(s.sink, &s.commit))
	defer r.withdrawProblem()
	subscribe := request{method: pb.GNMI_Subscribe_FullMethodName, message: s.cfg.request(subs, s.encoding), password: a.password, staysOpen: true}
	if subs[0].Poll {
		r.poller = newPoller(subs[0].Interval, s.cfg.Timeout*2/3)
		defer r.poller.due.Stop()
		subscribe.polls = r.poller.due.C
	}
	call, err := s.cfg.start(ctx, conn, subscribe)
	if err != nil {
		return err
	}
	defer call.close()
	for first := true; ; first = false {
		err := call.receive(r.take)
		if err == nil {
			err = r.reported
		}
		if err != nil {
			return s.cfg.withoutSecrets(err, a.password)
		}
		if first {
			a.answered.Store(true)
			endTurn()
		}
	}
}

func (a *attempt) prepare(ctx context.Context, s *session) error {
	if a.checksLogin {
		_, err := s.capabilities(ctx, a.password)
		if err != nil {
			a.loggedIn = false
			return err
		}
	}
	if a.resumes {
		return admit(ctx)
	}
	return nil
}
