package nvue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"railscope/internal/support/access"
)

// The switch can lock an account after five failed logins within 15 minutes, and gNMI may use the same account.
const (
	firstLockout = 16 * time.Minute
	maxLockout   = time.Hour
)

// refusal is a response with a status other than 200.
type refusal struct {
	status int
	detail string
}

func refusalOf(status int, body []byte) *refusal {
	problem, _ := decode(body) // the proxy in front of NVUE answers in HTML, which says nothing more
	return &refusal{status, cmp.Or(textAt(problem, "detail"), textAt(problem, "title"))}
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("NVUE answered %d %s", r.status, http.StatusText(r.status))
	if r.detail != "" {
		text += fmt.Sprintf(" (%.400q)", r.detail)
	}
	switch r.status {
	case http.StatusUnauthorized:
		text += "; check username and the password, and that the account is not locked"
	case http.StatusForbidden:
		text += "; give the account an NVUE role such as nvue-monitor, and change its password if that is still the factory's"
	}
	return text
}

// statusOf is 0 unless err is a refusal.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// client makes GET requests, the only kind that railscope sends. It is not safe for concurrent use.
type client struct {
	base   string
	access access.Config
	http   *http.Client
	now    func() time.Time

	token     string
	tokenless bool // the switch issues no tokens, so each request carries the password
	lockout   lockout
}

// lockout keeps a refused password from being tried again soon. A changed one is tried at once.
type lockout struct {
	password [sha256.Size]byte
	wait     time.Duration
	until    time.Time
	err      error
}

func newClient(base string, cfg Config) *client {
	transport := &http.Transport{
		MaxConnsPerHost: 1,
		IdleConnTimeout: time.Minute,
		DialContext:     cfg.Access.Dial,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
			defer cancel()
			return cfg.Access.DialTLS(ctx, network, address)
		},
	}
	return &client{base: base, access: cfg.Access, now: time.Now, http: &http.Client{
		Transport: transport, Timeout: cfg.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *client) get(ctx context.Context, resource string) (tree, error) {
	if c.access.Username == "" {
		return c.send(ctx, resource, func(*http.Request) {})
	}
	if c.token != "" {
		t, err := c.withToken(ctx, resource)
		if statusOf(err) != http.StatusUnauthorized {
			return t, err
		}
		c.token = "" // expired, or void after a restart
	}
	if !c.tokenless {
		answer, err := c.withPassword(ctx, "/api-token")
		if status := statusOf(err); err != nil && (status == http.StatusUnauthorized || isTransient(err)) {
			return nil, err
		}
		c.token = textAt(answer, "token")
		if c.token != "" {
			t, err := c.withToken(ctx, resource)
			if statusOf(err) != http.StatusUnauthorized {
				return t, err
			}
		}
		c.token, c.tokenless = "", true
	}
	return c.withPassword(ctx, resource)
}

// isTransient reports whether the switch as a whole is in trouble, and not one resource.
func isTransient(err error) bool {
	status := statusOf(err)
	return status == 0 || status == http.StatusTooManyRequests || status > http.StatusInternalServerError
}

// reset closes the connection, and has the next request ask for a token if it has none.
func (c *client) reset() {
	c.http.CloseIdleConnections()
	c.tokenless = false
}

func (c *client) withToken(ctx context.Context, resource string) (tree, error) {
	return c.send(ctx, resource, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+c.token) })
}

func (c *client) withPassword(ctx context.Context, resource string) (tree, error) {
	password, err := c.access.Password()
	if err != nil {
		return nil, err
	}
	if digest := sha256.Sum256([]byte(password)); digest != c.lockout.password {
		c.lockout = lockout{password: digest}
	}
	if c.now().Before(c.lockout.until) {
		return nil, c.lockout.err
	}
	t, err := c.send(ctx, resource, func(r *http.Request) { r.SetBasicAuth(c.access.Username, password) })
	switch l := &c.lockout; {
	case statusOf(err) == http.StatusUnauthorized:
		l.wait = min(max(firstLockout, 2*l.wait), maxLockout)
		l.until = c.now().Add(l.wait)
		l.err = fmt.Errorf("%w. So as not to lock it, the next try is in %.0f minutes, or when the password changes", err, l.wait.Minutes())
		return nil, l.err
	case err == nil:
		l.wait = 0
	}
	return t, err
}

func (c *client) send(ctx context.Context, resource string, authorize func(*http.Request)) (tree, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+resource, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	authorize(request)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.explain(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, c.explain(err)
	case len(body) > maxBody:
		return nil, errTooLarge
	case response.StatusCode == http.StatusBadRequest && c.access.Plaintext && strings.Contains(string(body), "HTTPS"):
		return nil, errors.New("the switch expects HTTPS; remove plaintext, and set tls")
	case response.StatusCode != http.StatusOK:
		return nil, refusalOf(response.StatusCode, body)
	}
	t, err := decode(body)
	if err != nil {
		return nil, fmt.Errorf("the response is not NVUE's JSON (%w); check that the address is that of the NVUE API, by default port %s", err, defaultPort)
	}
	return t, checkSize(t)
}

func (c *client) explain(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("no answer within timeout=%s; check that the switch can be reached, raise that setting, or move the counters to gNMI: %w", c.http.Timeout, err)
	}
	return access.Explain(err)
}
