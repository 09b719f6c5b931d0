package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"railscope/fabric"
	"railscope/sources/gnmi/dialout"
	"railscope/sources/otlp"
)

// receiversConfig has the listeners for switches that connect to the collector. Each is off until it is set.
type receiversConfig struct {
	DialOut *dialout.Config `yaml:"dial_out"`
	OTLP    *otlp.Config    `yaml:"otlp"`
}

type receivers struct {
	parts   []runner
	tunnels *dialout.Listener

	mu sync.Mutex
	// pushed has the sink of each target whose source is otlp, by its address in lower case. It is nil without a receiver.
	pushed map[string]*relay
}

func newReceivers(config Config, log *slog.Logger) (r *receivers, err error) {
	r = new(receivers)
	if listener := config.Receivers.DialOut; listener != nil {
		if r.tunnels, err = dialout.New(*listener, log); err != nil {
			return nil, fmt.Errorf("receivers.dial_out: %w", err)
		}
		r.parts = append(r.parts, r.tunnels)
	}
	if listener := config.Receivers.OTLP; listener != nil {
		receiver, err := otlp.New(*listener, r.sinkOf, log)
		if err != nil {
			return nil, fmt.Errorf("receivers.otlp: %w", err)
		}
		r.parts, r.pushed = append(r.parts, receiver), map[string]*relay{}
	}
	return r, nil
}

func (r *receivers) sinkOf(device string) (fabric.Sink, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range []string{strings.ToLower(device), fabric.DeviceKey(device)} {
		if sink := r.pushed[name]; sink != nil {
			return sink, nil
		}
	}
	return nil, fmt.Errorf("%.80q is no target; list it under targets with source: otlp", device)
}

// otlpTarget returns the source that lets a device push to sink.
func (r *receivers) otlpTarget(t target, sink fabric.Sink) (runner, error) {
	if r.pushed == nil {
		return nil, errors.New("source otlp needs a listener; set receivers.otlp.listen")
	}
	return runnerFunc(func(ctx context.Context) error {
		r.mu.Lock()
		name := strings.ToLower(t.Address)
		if r.pushed[name] == nil {
			r.pushed[name] = new(relay)
		}
		r.pushed[name].point(sink)
		r.mu.Unlock()
		<-ctx.Done()
		return nil
	}), nil
}

// A relay is a sink that outlives the feed behind it, since a receiver keeps a device's sink while a reload replaces its feed.
type relay struct {
	mu    sync.Mutex
	sink  fabric.Sink
	moves uint64
	// noticed says that the source has seen the epoch since the last move, so that its slots belong to this sink.
	noticed bool
}

func (r *relay) point(sink fabric.Sink) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sink, r.moves, r.noticed = sink, r.moves+1, false
}

func (r *relay) current() fabric.Sink {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sink
}

func (r *relay) Epoch() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noticed = true
	return r.moves<<32 + r.sink.Epoch()
}

func (r *relay) Write(stamp int64, readings []fabric.Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noticed {
		r.sink.Write(stamp, readings)
	}
}

func (r *relay) Plan(models []string) fabric.Plan     { return r.current().Plan(models) }
func (r *relay) Resolve(path fabric.Path) fabric.Slot { return r.current().Resolve(path) }
func (r *relay) Delete(path fabric.Path)              { r.current().Delete(path) }
func (r *relay) Prune(path fabric.Path)               { r.current().Prune(path) }
func (r *relay) Down(err error)                       { r.current().Down(err) }
func (r *relay) Problem(part string, err error)       { r.current().Problem(part, err) }
