package gnmi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/internal/access"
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
	// Timeout bounds connecting, and is how long the target may stay silent. It defaults to
	// 15 seconds. Silence is never judged on less than three sample intervals or heartbeats.
	Timeout time.Duration `yaml:"timeout"`
	// Dial replaces TCP, as Tunnel.Dial does. Address is then passed to it as it is.
	Dial func(ctx context.Context, address string) (net.Conn, error) `yaml:"-"`
}

func (c *Config) complete() error {
	switch {
	case c.Address == "":
		return errors.New("address is missing; set it to the target's host:port")
	case c.Heartbeat < 0 || c.Timeout < 0:
		return errors.New("heartbeat and timeout cannot be negative; leave them out for the defaults")
	case c.Heartbeat != 0 && !c.SuppressRedundant:
		return errors.New("heartbeat has no effect without suppress_redundant: true; set that, or remove it")
	case c.Access.Username == "" && c.Access.PasswordFile+c.Access.PasswordEnv != "":
		return errors.New("a password is set without a user; set username")
	}
	if c.SuppressRedundant && c.Heartbeat == 0 {
		c.Heartbeat = 10 * time.Second
	}
	if c.Timeout == 0 {
		c.Timeout = 15 * time.Second
	}
	if c.Dial == nil {
		if err := c.useTCP(); err != nil {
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
	if _, err := net.LookupPort("tcp", port); err != nil || port == "" || strings.ContainsAny(host, "/@ ") {
		return errors.New("address is not host:port; write it like leaf01.example.com:9339, with no scheme")
	}
	c.Address = net.JoinHostPort(host, port)
	c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return nil
}

// pace holds the waits that no setting changes.
type pace struct {
	// watch is how often silence and the epoch are looked at.
	watch time.Duration
	// setUp is how long a subscription that has not answered holds up the next, on a serial device.
	setUp                         time.Duration
	reconnect, login, busy, again access.Backoff
}

var defaultPace = pace{
	watch:     time.Second,
	setUp:     3 * time.Second,
	reconnect: access.Backoff{Min: 500 * time.Millisecond, Max: 15 * time.Second},
	login:     access.Backoff{Min: 10 * time.Minute, Max: time.Hour},
	busy:      access.Backoff{Min: 500 * time.Millisecond, Max: 30 * time.Second},
	again:     access.Backoff{Min: 10 * time.Second, Max: 30 * time.Minute},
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
}

// New checks cfg. It opens no connection.
func New(cfg Config, sink fabric.Sink, log *slog.Logger) (*Client, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.Default()
	}
	return &Client{cfg: cfg, sink: sink, log: log, pace: defaultPace, refused: map[string]bool{}}, nil
}

// Run streams until ctx ends. Every failure goes to Sink.Down and is retried, so it returns nil.
func (c *Client) Run(ctx context.Context) error {
	reconnect, login := c.pace.reconnect, c.pace.login
	for ctx.Err() == nil {
		s := newSession(c)
		err := s.run(ctx)
		if s.delivered {
			reconnect.Reset()
			login.Reset()
		}
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errPlanChanged):
			c.log.Debug("subscribing again to a new plan", "address", c.cfg.Address)
		case errors.Is(err, errLogin):
			c.down(err)
			c.awaitNewPassword(ctx, &login, s.password)
		default:
			c.down(err)
			reconnect.Wait(ctx)
		}
	}
	return nil
}

// awaitNewPassword waits long, because failed logins lock accounts, unless the password is corrected first.
func (c *Client) awaitNewPassword(ctx context.Context, backoff *access.Backoff, wrong string) {
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for poll := (access.Backoff{Min: c.pace.watch, Max: 5 * c.pace.watch}); poll.Wait(ctx); {
			if password, err := c.cfg.Access.Password(); err == nil && password != wrong {
				stop()
			}
		}
	})
	backoff.Wait(ctx)
	stop()
	watcher.Wait()
}

func (c *Client) down(err error) { c.sink.Down(fmt.Errorf("gNMI at %s: %w", c.cfg.Address, err)) }
