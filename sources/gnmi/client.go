package gnmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/internal/support/wait"
)

// Config says how to reach one target. What to ask of it comes from the sink's Plan.
type Config struct {
	// Address is host:port. The port defaults to 9339.
	Address string        `yaml:"address"`
	Access  access.Config `yaml:",inline"`
	// SuppressRedundant asks the target to leave out unchanged values, except once a Heartbeat.
	SuppressRedundant bool `yaml:"suppress_redundant"`
	// Heartbeat defaults to 10 seconds.
	Heartbeat time.Duration `yaml:"heartbeat"`
	// Timeout bounds connecting, and is how long the target may stay silent. It defaults to 15 seconds, and then
	// a path that has been streaming is subscribed again after 4. Silence is never judged on less than three
	// sample intervals or heartbeats.
	Timeout time.Duration `yaml:"timeout"`
	// Gzip asks the target to compress what it sends. Messages in gzip are read without it too.
	Gzip bool `yaml:"gzip"`
	// MaxFailedLogins is how often one password may be refused within 15 minutes. It defaults to 3.
	MaxFailedLogins int `yaml:"max_failed_logins"`
	// Dial replaces TCP, as Tunnel.Dial does. Address is then passed to it as it is.
	Dial func(ctx context.Context, address string) (net.Conn, error) `yaml:"-"`

	// stall is the shortest silence in which a streaming path counts as stalled.
	stall time.Duration
}

func (c *Config) complete() error {
	switch {
	case c.Address == "":
		return errors.New("address is missing; set it to the target's host:port")
	case c.Heartbeat < 0 || c.Timeout < 0:
		return errors.New("heartbeat and timeout cannot be negative; leave them out for the defaults")
	case c.MaxFailedLogins < 0:
		return errors.New("max_failed_logins cannot be negative; leave it out for the default")
	case c.Dial != nil && c.Access.Proxy != access.Proxy{}:
		return errors.New("a target that dials out is reached through its own tunnel; remove proxy")
	case c.Heartbeat != 0 && !c.SuppressRedundant:
		return errors.New("heartbeat has no effect without suppress_redundant: true; set that, or remove it")
	case c.Access.Username == "" && c.Access.PasswordFile+c.Access.PasswordEnv != "":
		return errors.New("a password is set without a user; set username")
	}
	if c.SuppressRedundant && c.Heartbeat == 0 {
		c.Heartbeat = 10 * time.Second
	}
	c.stall = cmp.Or(c.Timeout, 4*time.Second)
	c.Timeout = cmp.Or(c.Timeout, 15*time.Second)
	c.MaxFailedLogins = cmp.Or(c.MaxFailedLogins, defaultFailedLogins)
	if c.Dial == nil {
		err := c.useTCP()
		if err != nil {
			return err
		}
	}
	return c.Access.Validate()
}

func (c *Config) useTCP() error {
	host, port, err := net.SplitHostPort(c.Address)
	if err != nil {
		host, port = strings.Trim(c.Address, "[]"), "9339"
	}
	_, err = net.LookupPort("tcp", port)
	if err != nil || port == "" || strings.ContainsAny(host, "/@ ") {
		return errors.New("address is not host:port; write it like leaf01.example.com:9339, with no scheme")
	}
	c.Address = net.JoinHostPort(host, port)
	c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		return c.Access.Dial(ctx, "tcp", address)
	}
	return nil
}

// pace holds the waits that no setting changes.
type pace struct {
	// watch is how often silence and the epoch are looked at.
	watch time.Duration
	// setUp is how long a subscription that has not answered holds up the next.
	setUp time.Duration
	// proven is how long a call must have worked for its end to be no failure.
	proven time.Duration
	// freshLogin is how long an accepted login shows that a denial is about a path and not about the password.
	freshLogin time.Duration
	// reconnect spaces sessions, retry the failed calls of a stream, and again those for a refused path.
	reconnect, retry, again wait.Backoff
	// loginSoon has the first waits after a refused login, and loginLater the rest.
	loginSoon  []time.Duration
	loginLater wait.Backoff
}

var defaultPace = pace{
	watch:      time.Second,
	setUp:      3 * time.Second,
	proven:     2 * time.Second,
	freshLogin: 10 * time.Second,
	reconnect:  wait.Backoff{Min: 500 * time.Millisecond, Max: 15 * time.Second},
	retry:      wait.Backoff{Min: 500 * time.Millisecond, Max: 30 * time.Second},
	again:      wait.Backoff{Min: 10 * time.Second, Max: 30 * time.Minute},
	loginSoon:  []time.Duration{5 * time.Second, 25 * time.Second, 90 * time.Second},
	loginLater: wait.Backoff{Min: 10 * time.Minute, Max: time.Hour},
}

// Client streams from one target.
type Client struct {
	cfg    Config
	sink   fabric.Sink
	log    *slog.Logger
	pace   pace
	commit sync.Mutex

	// refused names the subscriptions that the target turned down, so that the
	// next session can ask for all the others at once.
	refused map[string]bool
	// encodingTurn counts the encodings that have been tried in vain.
	encodingTurn int
	logins       logins
	offerRight   offerRight
	// probeFirst has the next session begin with one path alone, to tell a denied path from a denied login.
	probeFirst bool
	// firstSampleWait is how long the next session waits for its first sample; 0 until one has waited.
	firstSampleWait time.Duration
	// reported has the parts with a problem other than a refusal.
	reported map[string]bool
}

// New checks cfg. It opens no connection.
func New(cfg Config, sink fabric.Sink, log *slog.Logger) (*Client, error) {
	err := cfg.complete()
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.Default()
	}
	return &Client{cfg: cfg, sink: sink, log: log, pace: defaultPace, refused: map[string]bool{}, reported: map[string]bool{}}, nil
}

// Run streams until ctx ends. Every failure goes to Sink.Down and is retried, so it returns nil.
func (c *Client) Run(ctx context.Context) error {
	reconnect := c.pace.reconnect
	c.logins = logins{limit: c.cfg.MaxFailedLogins, soon: c.pace.loginSoon, later: c.pace.loginLater}
	for c.awaitLogin(ctx) {
		s := newSession(c)
		err := s.run(ctx)
		if s.delivered {
			reconnect.Reset()
		}
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errPlanChanged):
			c.log.Debug("subscribing again to a new plan", "address", c.cfg.Address)
		default:
			c.down(err)
			if !errors.As(err, new(silenceError)) {
				c.report(fabric.PartCounters, nil) // this error says more
			}
			if !errors.Is(err, errLogin) {
				reconnect.Wait(ctx)
			}
		}
	}
	return nil
}

// awaitLogin waits until a login may be tried, and reports false if ctx ended first.
func (c *Client) awaitLogin(ctx context.Context) bool {
	for ctx.Err() == nil {
		c.noticeNewPassword()
		left := time.Until(c.logins.opensAt(0))
		if left <= 0 {
			return true
		}
		wait.For(ctx, min(left, c.pace.watch))
	}
	return false
}

// report raises a problem, or with a nil err withdraws it.
func (c *Client) report(part string, err error) {
	if err != nil {
		c.reported[part] = true
		c.sink.Problem(part, err)
	} else if c.reported[part] {
		delete(c.reported, part)
		c.sink.Problem(part, nil)
	}
}

func (c *Client) down(err error) { c.sink.Down(fmt.Errorf("gNMI at %s: %w", c.cfg.Address, err)) }
