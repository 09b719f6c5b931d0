package gnmi

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/internal/access"
)

var (
	errPlanChanged = errors.New("the plan changed")
	errLogin       = errors.New("login refused")
)

func mentions(err error, words ...string) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, strings.ToLower(word)) })
}

// isBusy is for a subscription that may succeed a moment later: Cumulus setting up another, or a rate limit.
func isBusy(err error) bool {
	return mentions(err, "system is busy") || status.Code(err) == codes.ResourceExhausted && !isOversize(err)
}

func isOversize(err error) bool {
	return status.Code(err) == codes.ResourceExhausted && mentions(err, "larger than max")
}

// isRefusal is for an error that one path may have caused. Devices disagree on the code,
// and a wrong guess costs only one more subscription.
func isRefusal(err error) bool {
	s, ok := status.FromError(err)
	switch s.Code() {
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Unauthenticated:
		return false
	}
	return ok && !mentions(err, "RST_STREAM", "unknown service", "HTTP status code")
}

// said gives an error in the device's words, cut to a length that suits a log line.
func said(err error) string {
	s, _ := status.FromError(err)
	return fmt.Sprintf("%s: %.300s", s.Code(), s.Message())
}

func (c *Client) noAnswer() error {
	return fmt.Errorf("connected, but no answer came within timeout=%s; check that this is the gNMI port and that its server is healthy", c.cfg.Timeout)
}

// lost explains an error that ends the session.
func (s *session) lost(err error) error {
	code := status.Code(err)
	switch _, isStatus := status.FromError(err); {
	case errors.Is(err, io.EOF):
		return errors.New("the target ended the subscription; if it keeps doing so, check the log of its gNMI server")
	case !isStatus:
		return err
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		return s.loginRefused(err)
	case code == codes.DeadlineExceeded:
		return s.noAnswer()
	case mentions(err, "tls:"):
		return access.Explain(errors.New(said(err)))
	case mentions(err, "unknown service", "HTTP status code 404", "status code received from server: 404"):
		return fmt.Errorf("something other than gNMI answers here (%s); check the port", said(err))
	case !s.answered && s.cfg.Access.Plaintext && mentions(err, hangUps...):
		return fmt.Errorf("the target did not answer in plain text (%s); it probably wants TLS: "+
			"remove plaintext: true, and set tls.ca_file or tls.fingerprint", said(err))
	case !s.answered && mentions(err, hangUps...):
		return fmt.Errorf("the target hung up after the TLS handshake (%s); check that this is the gNMI port, "+
			"and whether it wants a client certificate in tls.cert_file and tls.key_file", said(err))
	}
	return fmt.Errorf("the connection was lost (%s); if it does not return, check the target's gNMI server and the management network", said(err))
}

// hangUps are gRPC's words for a peer that would not start HTTP/2.
var hangUps = []string{"preface", "connection reset", "broken pipe", "initial settings", "closed network connection"}

func (s *session) loginRefused(err error) error {
	remedy := fmt.Sprintf("the password of user %q is wrong, or the account is locked or may not use gNMI: "+
		"correct username and password_file", s.cfg.Access.Username)
	if s.cfg.Access.Username == "" {
		remedy = "the target wants credentials: set username and password_file"
	}
	return fmt.Errorf("%w (%s); %s. So as not to lock the account, the next try waits %s or more, or until the password changes",
		errLogin, said(err), remedy, s.pace.login.Min/2)
}

func refusal(err error) error {
	if isOversize(err) {
		return fmt.Errorf("a message is over the limit of %d MiB; subscribe to smaller subtrees in the profile", maxMessageBytes>>20)
	}
	return fmt.Errorf("the target refused the subscription (%s); check that its release has the path, "+
		"that the user may read it, and that the target's profile fits the device", said(err))
}

// withoutSecrets guards against a server that repeats credentials in its errors.
func (s *session) withoutSecrets(err error) error {
	if s.password == "" {
		return err
	}
	hide := strings.NewReplacer(basicToken(s.cfg.Access.Username, s.password), "***", s.password, "***")
	if st, ok := status.FromError(err); ok && err != nil {
		return status.Error(st.Code(), hide.Replace(st.Message()))
	}
	return err
}
