package gnmi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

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
	if sub.Optional && !errors.Is(st.err, errOversize) {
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
	if s.guessed {
		s.encodingTurn++
	}
	return fmt.Errorf("no path of profile %q can be read: %w", s.plan.Profile, st.refusal)
}
