// Package loadgen plays OpenConfig switches on loopback, in plain-text gNMI, for benchmarks and
// soak tests. Their counters grow by known amounts, so a collector's totals can be checked as
// well as its cost. Ports are swp1 and up; each has 12 counters, and 8 queues of 4.
package loadgen

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
)

// Form is how a sample is cut into notifications.
type Form string

// The forms.
const (
	// Grouped gives a port's counters one notification, and each queue another.
	Grouped Form = "grouped"
	// Single sends one update a notification.
	Single Form = "single"
	// JSON sends two JSON_IETF subtrees a port: its counters, and its list of queues.
	JSON Form = "json"
)

// Config is the size and shape of the load. The defaults are one switch of 128 ports, grouped, each second.
type Config struct {
	Switches, Ports int
	Form            Form
	// Interval is the time between ticks, whatever a subscription asks for.
	Interval time.Duration
	// Counters stand still for Delay ticks, grow for Ticks (0: for ever), then stand still again.
	Delay, Ticks int
	// BasePort is the first switch's TCP port, and the others follow it. With 0, free ports are taken.
	BasePort int
	// Lean serves with net/http in place of gRPC's server. The frames are the same, for a fraction of the CPU.
	Lean bool
}

// Load is a set of switches.
type Load struct {
	Switches []*Switch
	cfg      Config
	layout   []message
	start    time.Time
	// encoded keeps the latest even and odd tick, which most switches share.
	encoded [2]atomic.Pointer[encodedTick]
}

type encodedTick struct {
	ticks  uint64
	bodies [][]byte
}

// Listen opens the switches' ports and starts their clocks. Run serves them, and closes them.
func Listen(cfg Config) (*Load, error) {
	cfg.Switches, cfg.Ports = cmp.Or(cfg.Switches, 1), cmp.Or(cfg.Ports, 128)
	cfg.Form, cfg.Interval = cmp.Or(cfg.Form, Grouped), cmp.Or(cfg.Interval, time.Second)
	if cfg.Form != Grouped && cfg.Form != Single && cfg.Form != JSON {
		return nil, fmt.Errorf("there is no form %q; use %s, %s or %s", cfg.Form, Grouped, Single, JSON)
	}
	if min(cfg.Switches, cfg.Ports, cfg.Delay, cfg.Ticks) < 0 || cfg.Interval < 0 {
		return nil, fmt.Errorf("%+v has a negative number; use 0 for a default", cfg)
	}
	l := &Load{cfg: cfg, layout: layOut(cfg.Form, cfg.Ports), start: time.Now()}
	for i := range cfg.Switches {
		port := 0
		if cfg.BasePort != 0 {
			port = cfg.BasePort + i
		}
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			for _, s := range l.Switches {
				_ = s.listener.Close()
			}
			return nil, err
		}
		// Real switches do not tick together.
		phase := cfg.Interval * time.Duration(i) / time.Duration(cfg.Switches)
		l.Switches = append(l.Switches, newSwitch(l, listener, l.start.Add(-phase)))
	}
	return l, nil
}

// Run serves until ctx ends.
func (l *Load) Run(ctx context.Context) error {
	var servers sync.WaitGroup
	serve := (*Switch).serve
	if l.cfg.Lean {
		serve = (*Switch).serveLean
	}
	for _, s := range l.Switches {
		servers.Go(func() { serve(s, ctx) })
	}
	servers.Wait()
	return nil
}

// Sent is the number of counter values sent so far.
func (l *Load) Sent() (n uint64) {
	for _, s := range l.Switches {
		n += s.sent.Load()
	}
	return n
}

// Settled is when every switch has begun the tick of its final values. It needs Config.Ticks.
func (l *Load) Settled() time.Time {
	return l.start.Add(time.Duration(l.cfg.Delay+l.cfg.Ticks) * l.cfg.Interval)
}

// wantedBy gives the places in the layout of the messages that a subscription asks for.
func (l *Load) wantedBy(list *pb.SubscriptionList) (wanted []int) {
	for i := range l.layout {
		if slices.ContainsFunc(list.GetSubscription(), func(sub *pb.Subscription) bool {
			return l.layout[i].wantedBy(slices.Concat(list.GetPrefix().GetElem(), sub.GetPath().GetElem()))
		}) {
			wanted = append(wanted, i)
		}
	}
	return wanted
}

// bodiesAt is encodeBodies of the layout, done once for all the switches that are at a tick.
func (l *Load) bodiesAt(ticks uint64) [][]byte {
	kept := &l.encoded[ticks%2]
	if tick := kept.Load(); tick != nil && tick.ticks == ticks {
		return tick.bodies
	}
	bodies := encodeBodies(l.layout, ticks)
	kept.Store(&encodedTick{ticks, bodies})
	return bodies
}

// growth is the number of ticks, up to this one, in which counters grew.
func (c Config) growth(tick int) int {
	grown := max(0, tick-c.Delay)
	if c.Ticks > 0 {
		return min(grown, c.Ticks)
	}
	return grown
}
