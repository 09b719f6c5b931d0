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
	"google.golang.org/protobuf/proto"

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
	// guessed says that the target named no encodings.
	guessed bool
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
		return s.lost(err)
	}
	defer s.conn.Close()
	defer s.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.negotiate(ctx); err != nil {
		return err
	}
	if err := admit(ctx); err != nil {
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
	offer, err := s.capabilities(ctx)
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
	s.encoding, s.guessed = choices[s.encodingTurn%len(choices)], len(offer.GetSupportedEncodings()) == 0
	s.forgetUnplanned()
	return nil
}

func (s *session) capabilities(ctx context.Context) (*pb.CapabilityResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	call, err := s.conn.start(ctx, pb.GNMI_Capabilities_FullMethodName, &pb.CapabilityRequest{}, false)
	if err != nil {
		return nil, err
	}
	defer call.close()
	offer := new(pb.CapabilityResponse)
	err = call.receive(func(msg []byte) { _ = proto.Unmarshal(msg, offer) }) // whatever can be read of it will do
	if errors.Is(err, io.EOF) {
		return offer, nil
	}
	return offer, err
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
