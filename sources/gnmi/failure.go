package gnmi

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/internal/support/access"
)

var errPlanChanged = errors.New("the plan changed")

func mentions(err error, words ...string) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, strings.ToLower(word)) })
}

// isBusy is for a subscription that may succeed a moment later: Cumulus setting up another, or a rate limit.
func isBusy(err error) bool {
	return mentions(err, "system is busy") || status.Code(err) == codes.ResourceExhausted
}

// isRefusal is for an error that one path may have caused. Devices disagree on the code,
// and a wrong guess costs only one more subscription.
func isRefusal(err error) bool {
	s, ok := status.FromError(err)
	switch s.Code() {
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Unauthenticated:
		return false
	}
	return ok && !mentions(err, "unknown service")
}

// statusText gives an error in the device's words, cut to a length that suits a log line.
func statusText(err error) string {
	s, _ := status.FromError(err)
	return fmt.Sprintf("%s: %.300s", s.Code(), s.Message())
}

func (c *Client) noAnswer() error {
	return fmt.Errorf("connected, but no answer came within timeout=%s; check that this is the gNMI port and that its server is healthy", c.cfg.Timeout)
}

const checkServer = "if it does not return, check the target's gNMI server and the management network"

// explain gives the cause and the remedy of a call's failure.
func (s *session) explain(err error) error {
	switch st, isStatus := status.FromError(err); {
	case errors.Is(err, errBroken):
		return s.explainBreak(err)
	case err == io.EOF: //nolint:errorlint // One that is wrapped has been explained.
		return errors.New("the target ended the subscription; if it keeps doing so, check the log of its gNMI server")
	case !isStatus:
		return err
	case isBusy(err):
		return fmt.Errorf("the target takes no subscription (%s); close those of other collectors, or raise its limits", statusText(err))
	case st.Code() == codes.DeadlineExceeded:
		return s.noAnswer()
	case mentions(err, "unknown service"):
		return fmt.Errorf("something other than gNMI answered (%s); check the port", statusText(err))
	}
	return fmt.Errorf("the target is not serving (%s); %s", statusText(err), checkServer)
}

func (s *session) explainBreak(err error) error {
	switch {
	case s.answered:
		return fmt.Errorf("%w; %s", err, checkServer)
	case s.cfg.Access.Plaintext:
		return fmt.Errorf("%w before any answer in plain text; the target probably wants TLS: "+
			"remove plaintext: true, and set tls.ca_file or tls.fingerprint", err)
	}
	return fmt.Errorf("%w just after the TLS handshake; check that this is the gNMI port, "+
		"and that tls.cert_file and tls.key_file hold a client certificate that the target trusts, if it wants one", err)
}

func refusal(sub *subscription, err error) error {
	if errors.Is(err, errOversize) {
		return errors.New(status.Convert(err).Message() + "; subscribe to smaller subtrees in the profile")
	}
	if sub.Poll {
		return fmt.Errorf("the target refused to be polled (%s); check that its release has the path and gNMI's POLL mode, "+
			"that the user may read it, and that the target's profile fits the device", statusText(err))
	}
	return fmt.Errorf("the target refused the subscription (%s); check that its release has the path, "+
		"that the user may read it, and that the target's profile fits the device", statusText(err))
}

// withoutSecrets guards against a server that repeats credentials in its errors.
func (c *Config) withoutSecrets(err error, password string) error {
	st, isStatus := status.FromError(err)
	if err == nil || password == "" || !isStatus || errors.Is(err, errOversize) {
		return err
	}
	hide := strings.NewReplacer(access.BasicToken(c.Access.Username, password), "***", password, "***")
	return status.Error(st.Code(), hide.Replace(st.Message()))
}
