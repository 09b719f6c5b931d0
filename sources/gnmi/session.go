package gnmi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/access"
)

// A session lasts from connecting until the target is lost or the plan changes. Each subscription
// of the plan is in exactly one stream at all times. Only the goroutine in run changes a session.
type session struct {
	*Client
	password string
	conn     connection
	models   []string
	epoch    uint64
	plan     fabric.Plan
	encoding pb.Encoding
	// setUp is held by the stream that a serial device is setting up.
	setUp chan struct{}

	streams []*stream
	ended   chan *stream
	running sync.WaitGroup

	// answered says that the target speaks gRPC, loggedIn that it took our credentials.
	answered, loggedIn, delivered bool
	lastData                      time.Time
}

func newSession(c *Client) *session {
	return &session{Client: c, setUp: make(chan struct{}, 1), ended: make(chan *stream)}
}

func (s *session) run(ctx context.Context) (err error) {
	if s.password, err = s.cfg.Access.Password(); err != nil {
		return err
	}
	if s.conn, err = s.connect(ctx); err != nil {
		return err
	}
	defer s.conn.close()
	defer s.running.Wait()
	ctx, cancel := context.WithCancel(withLogin(ctx, s.cfg.Access.Username, s.password))
	defer cancel()
	if err := s.negotiate(ctx); err != nil {
		return err
	}
	s.lastData = time.Now()
	for _, batch := range batches(s.plan.Subscriptions, s.refused) {
		s.add(ctx, batch)
	}
	return s.supervise(ctx)
}

// negotiate settles the plan and the encoding. A target need not answer Capabilities.
func (s *session) negotiate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	offer, err := pb.NewGNMIClient(s.conn).Capabilities(ctx, &pb.CapabilityRequest{})
	if err != nil && !isRefusal(err) && !isBusy(err) {
		return s.lost(s.withoutSecrets(err))
	}
	s.answered, s.loggedIn = true, err == nil
	s.models, s.epoch = modelNames(offer), s.sink.Epoch()
	s.plan = s.sink.Plan(s.models)
	if len(s.plan.Subscriptions) == 0 {
		return fmt.Errorf("profile %q subscribes to nothing; set the target's profile to one for gNMI, such as openconfig", s.plan.Profile)
	}
	choices := encodings(s.plan.Encoding, offer.GetSupportedEncodings())
	s.encoding = choices[s.encodingTurn%len(choices)]
	s.forgetUnplanned()
	return nil
}

// forgetUnplanned withdraws the problems of subscriptions that an earlier plan had.
func (s *session) forgetUnplanned() {
	for name := range s.refused {
		if !slices.ContainsFunc(s.plan.Subscriptions, func(sub fabric.Subscription) bool { return nameOf(sub) == name }) {
			s.accept(name)
		}
	}
}

func (s *session) accept(name string) {
	if _, ok := s.refused[name]; ok {
		delete(s.refused, name)
		s.sink.Problem(name, nil)
	}
}

func (s *session) add(ctx context.Context, batch []fabric.Subscription) {
	st := &stream{subs: batch, busy: s.pace.busy, again: s.pace.again}
	s.streams = append(s.streams, st)
	s.start(ctx, st, nil)
}

// start runs a stream, after a wait if there is one, and reports its end.
func (s *session) start(ctx context.Context, st *stream, wait *access.Backoff) {
	call, cancel := context.WithCancel(ctx)
	st.reset(cancel)
	var release func()
	if wait == nil {
		release = s.takeTurn(call) // here, so that a serial device is asked in the plan's order
	}
	s.running.Go(func() {
		if wait != nil {
			wait.Wait(call)
			release = s.takeTurn(call)
		}
		st.err = s.withoutSecrets(st.run(call, s, release))
		release()
		cancel()
		select {
		case s.ended <- st:
		case <-ctx.Done():
		}
	})
}

func (s *session) supervise(ctx context.Context) (err error) {
	ticker := time.NewTicker(s.pace.watch)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case st := <-s.ended:
			s.observe(time.Now())
			err = s.recover(ctx, st)
		case <-ticker.C:
			err = s.watch(time.Now())
		}
	}
	return err
}

// observe notes which streams have received data since the last look.
func (s *session) observe(now time.Time) {
	for _, st := range s.streams {
		if st.gotData.Swap(false) {
			st.lastData, s.lastData = now, now
			s.delivered, s.loggedIn = true, true
		}
	}
}

func (s *session) watch(now time.Time) error {
	s.observe(now)
	for _, st := range s.streams {
		if st.accepted.Swap(false) {
			st.refusal = nil
			for _, sub := range st.subs {
				s.accept(nameOf(sub))
			}
		}
	}
	if limit, _ := s.cfg.patience(s.plan.Subscriptions); limit > 0 && now.Sub(s.lastData) > limit {
		return s.silence(limit)
	}
	for _, st := range s.streams {
		if _, limit := s.cfg.patience(st.subs); limit > 0 && !st.lastData.IsZero() && now.Sub(st.lastData) > limit {
			st.stalled = true
			st.cancel()
		}
	}
	if epoch := s.sink.Epoch(); epoch != s.epoch {
		if s.epoch = epoch; !reflect.DeepEqual(s.plan, s.sink.Plan(s.models)) {
			return errPlanChanged
		}
	}
	return nil
}

func (s *session) silence(limit time.Duration) error {
	for _, st := range s.streams {
		if st.turnedAway != nil {
			return fmt.Errorf("the target takes no subscription (%s); close those of other collectors, or raise its limits", said(st.turnedAway))
		}
	}
	if s.delivered {
		return fmt.Errorf("the stream is open, but has been silent for %s; check the target's gNMI server, or raise timeout", limit)
	}
	return fmt.Errorf("subscribed, but no data came in %s; check that profile %q fits the device, or raise timeout", limit, s.plan.Profile)
}

// recover replaces a stream that has ended, or returns why the session cannot go on.
func (s *session) recover(ctx context.Context, st *stream) error {
	switch err := st.err; {
	case st.stalled || errors.Is(err, io.EOF) && len(s.streams) > 1:
		s.start(ctx, st, &st.busy)
	case isBusy(err):
		s.start(ctx, st, &st.busy)
		st.turnedAway = err
	case !isRefusal(err) || status.Code(err) == codes.PermissionDenied && !s.loggedIn:
		return s.lost(err)
	case !s.delivered && mentions(err, "encoding"):
		s.encodingTurn++
		return fmt.Errorf("the target refused encoding %s (%s), so another is tried next; set the right one in the profile", s.encoding, said(err))
	case len(st.subs) > 1:
		s.streams = slices.DeleteFunc(s.streams, func(other *stream) bool { return other == st })
		s.add(ctx, st.subs[:len(st.subs)/2])
		s.add(ctx, st.subs[len(st.subs)/2:])
	default:
		return s.refuse(ctx, st)
	}
	return nil
}

// refuse sets aside the one subscription of a stream, to be tried again later.
func (s *session) refuse(ctx context.Context, st *stream) error {
	sub := st.subs[0]
	st.refusal, s.refused[nameOf(sub)] = refusal(st.err), true
	if sub.Optional && !isOversize(st.err) {
		s.log.Debug("optional path refused", "address", s.cfg.Address, "path", nameOf(sub), "error", st.refusal)
	} else {
		s.sink.Problem(nameOf(sub), st.refusal)
	}
	if slices.ContainsFunc(s.streams, func(other *stream) bool { return other.refusal == nil }) {
		s.start(ctx, st, &st.again)
		return nil
	}
	// The fault is in no one path.
	for name := range s.refused {
		s.accept(name)
	}
	s.encodingTurn++
	return fmt.Errorf("no path of profile %q can be read: %w", s.plan.Profile, st.refusal)
}
