package gnmi

import (
	"context"
	"errors"
	"fmt"
	"io"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"
)

// An offerRight is what is known of the account's right to call Capabilities. Some may only subscribe.
type offerRight int

const (
	rightUnknown offerRight = iota
	rightGranted
	// rightDoubted follows a denial, which may have been a failed login. So as to spend
	// no second one on that try, it is the next session that finds out, by subscribing.
	rightDoubted
	rightDenied
)

// negotiate settles the plan and the encoding. A target need not answer Capabilities.
func (s *session) negotiate(ctx context.Context) error {
	offer, err := s.askForOffer(ctx)
	if err != nil {
		return err
	}
	s.answered, s.hasOffer = true, offer != nil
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

// askForOffer returns nil where the session can go on without one.
func (s *session) askForOffer(ctx context.Context) (*pb.CapabilityResponse, error) {
	switch s.offerRight {
	case rightDenied:
		return nil, nil
	case rightDoubted:
		s.offerRight, s.onTrial = rightUnknown, true
		return nil, nil
	}
	password, err := s.cfg.Access.Password()
	if err != nil {
		return nil, err
	}
	offer, err := s.capabilities(ctx, password)
	mayLackRight := s.offerRight == rightUnknown && isDenial(err) && !blamesPassword(err)
	switch {
	case err == nil:
		s.offerRight = rightGranted
		return offer, nil
	case mayLackRight && s.hasFreshLogin(password):
		s.offerRight = rightDenied
		return nil, nil
	case mayLackRight:
		s.offerRight = rightDoubted
		return nil, s.refuseLogin(password, err)
	case isDenial(err) || blamesPassword(err):
		return nil, s.refuseLogin(password, err)
	case isRefusal(err) || isBusy(err):
		return nil, nil
	}
	return nil, s.explain(err)
}

func (s *session) capabilities(ctx context.Context, password string) (*pb.CapabilityResponse, error) {
	conn, err := s.link.take(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.link.release(conn)
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	call, err := s.cfg.start(ctx, conn, request{method: pb.GNMI_Capabilities_FullMethodName, message: &pb.CapabilityRequest{}, password: password})
	if err != nil {
		return nil, err
	}
	defer call.close()
	offer := new(pb.CapabilityResponse)
	err = call.receive(func(msg []byte) { _ = proto.Unmarshal(msg, offer) }) // whatever can be read of it will do
	if errors.Is(err, io.EOF) {
		return offer, nil
	}
	return offer, s.cfg.withoutSecrets(err, password)
}
