//go:build servers

package gnmi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
	"railscope/internal/support/wait"
	"railscope/normalize"
	"railscope/normalize/profile"
)

const nginxConfig = `daemon off;
master_process off;
pid {dir}/pid;
error_log stderr info;
events {}
http {
  access_log off;
  client_body_temp_path {dir}; proxy_temp_path {dir}; fastcgi_temp_path {dir}; uwsgi_temp_path {dir}; scgi_temp_path {dir};
  server { listen {ready}; return 200; }
  server {
    listen {address} ssl http2;
    ssl_certificate {pair};
    ssl_certificate_key {pair};
    {settings}
    location / { auth_request /login; grpc_pass grpc://{switch}; }
    location = /login { internal; proxy_pass {authenticator}; proxy_pass_request_body off; proxy_set_header Content-Length ""; }
    location @denied { return 403; }
  }
}
`

// denyWhenAway answers as Envoy does while it cannot reach its authenticator. nginx's own answer is 500.
const denyWhenAway = "error_page 500 = @denied;"

// A proxiedSwitch is a gNMI server behind nginx, which asks a separate authenticator about each call.
type proxiedSwitch struct {
	firstDelay time.Duration

	// awayUntil is when the authenticator returns, in Unix nanoseconds.
	awayUntil                  atomic.Int64
	passwordChanged            atomic.Bool
	failedLogins, calls, epoch atomic.Int32
	// stalledUpTo stops the fast paths of the calls up to that number.
	stalledUpTo atomic.Int32
}

func (p *proxiedSwitch) authenticate(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch {
	case time.Now().UnixNano() < p.awayUntil.Load():
		panic(http.ErrAbortHandler)
	case password != "right" || p.passwordChanged.Load():
		p.failedLogins.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (p *proxiedSwitch) subscribe(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
	paths := pathsOf(list)
	if slices.Contains(paths, "/lacked") {
		return status.Error(codes.NotFound, "no such path")
	}
	number, epoch := p.calls.Add(1), p.epoch.Load()
	for second, wait := 0, p.firstDelay; ; second, wait = second+1, time.Second {
		select {
		case <-call.Context().Done():
			return nil
		case <-time.After(wait):
		}
		if p.epoch.Load() != epoch {
			return status.Error(codes.Unavailable, "restarting")
		}
		for i, sub := range list.Subscription {
			every := int(time.Duration(sub.SampleInterval) / time.Second)
			stalled := every == 1 && number <= p.stalledUpTo.Load()
			if second%every == 0 && !stalled {
				_ = call.Send(carrying(count(strings.ReplaceAll(paths[i], "*", "swp1"), uint64(time.Now().Unix()))))
			}
		}
	}
}

func (p *proxiedSwitch) start(t *testing.T, settings string) Config {
	authenticator := httptest.NewServer(http.HandlerFunc(p.authenticate))
	t.Cleanup(authenticator.Close)
	_, fingerprint, pair := certificate(t)
	dir, address, ready := t.TempDir(), testenv.FreeAddress(t), testenv.FreeAddress(t)
	config := strings.NewReplacer("{dir}", dir, "{address}", address, "{ready}", ready, "{pair}", pair, "{settings}", settings,
		"{switch}", serve(t, &target{subscribe: p.subscribe}).Address, "{authenticator}", authenticator.URL).Replace(nginxConfig)
	file := filepath.Join(dir, "nginx.conf")
	must(t, os.WriteFile(file, []byte(config), 0o600))
	testenv.Serve(t, "http://"+ready, testenv.Program(t, "nginx"), "-e", "stderr", "-p", dir, "-c", file)
	cfg := Config{Address: address, Access: access.Config{TLS: access.TLS{Fingerprint: fingerprint}}}
	savePassword(t, &cfg, "right")
	return cfg
}

// retryRefusedSoon makes a call each second for a path that the target lacks.
func retryRefusedSoon(c *Client) { c.pace.again = wait.Backoff{Min: time.Second, Max: time.Second} }

func TestRealNginx(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"keepalive_time":                   nginxSendsGoAway("keepalive_time 2s;"),
		"keepalive_requests":               nginxSendsGoAway("keepalive_requests 1;"),
		"grpc_read_timeout":                nginxCutsAQuietCall,
		"authenticator away 4 s, 500":      nginxLosesItsAuthenticator("", 4*time.Second, "HTTP 500"),
		"authenticator away 4 s, 403":      nginxLosesItsAuthenticator(denyWhenAway, 4*time.Second, "has worked before"),
		"authenticator away 20 s, 403":     nginxLosesItsAuthenticator(denyWhenAway, 20*time.Second, "has worked before"),
		"authenticator away beside stream": nginxRefusesOnlyNewCalls,
		"changed password":                 nginxRefusesThePassword,
		"stall":                            nginxPassesAStall,
		"lasting stall":                    nginxPassesALastingStall,
		"slow first sample":                nginxPassesASlowFirstSample,
	})
}

func nginxSendsGoAway(settings string) func(*testing.T) {
	return func(t *testing.T) {
		device := new(proxiedSwitch)
		cfg := device.start(t, settings)
		seen, sink := tapInto(&cfg), newTimedRecorder("/a", "/lacked")
		runAtPace(t, cfg, sink, retryRefusedSoon)
		sink.await(t, "a fifth connection", func() bool { return seen.dials.Load() >= 5 })
		sink.awaitSamples(t, 3)
		sink.expectNoDown(t)
		if device.calls.Load() != 1 {
			t.Errorf("the healthy path was subscribed %d times", device.calls.Load())
		}
		sink.logCost(t)
	}
}

// nginx ends a call that has been silent, by default for a minute. That must cost the counters nothing.
func nginxCutsAQuietCall(t *testing.T) {
	device, sink := new(proxiedSwitch), newTimedRecorder("/a", "/quiet")
	sink.plan.Subscriptions[1].Origin, sink.plan.Subscriptions[1].Interval = "native", time.Minute
	cfg := device.start(t, "grpc_read_timeout 5s;")
	seen := tapInto(&cfg)
	runAtPace(t, cfg, sink)
	sink.await(t, "the quiet path's third call", func() bool { return device.calls.Load() >= 4 })
	sink.awaitSamples(t, 2)
	sink.expectNoDown(t)
	if seen.dials.Load() != 1 {
		t.Errorf("%d connections", seen.dials.Load())
	}
	sink.logCost(t)
}

func nginxLosesItsAuthenticator(settings string, outage time.Duration, explanation string) func(*testing.T) {
	return func(t *testing.T) {
		device, sink := new(proxiedSwitch), newTimedRecorder("/a")
		runAtPace(t, device.start(t, settings), sink)
		sink.awaitSamples(t, 12)
		device.awayUntil.Store(time.Now().Add(outage).UnixNano())
		device.epoch.Add(1)
		sink.awaitDown(t, explanation)
		sink.awaitSamples(t, 2)
		sink.logCost(t)
	}
}

func nginxRefusesOnlyNewCalls(t *testing.T) {
	device, sink := new(proxiedSwitch), newTimedRecorder("/a", "/lacked")
	runAtPace(t, device.start(t, denyWhenAway), sink, retryRefusedSoon, staleLogins)
	sink.awaitSamples(t, 2)
	device.awayUntil.Store(time.Now().Add(time.Hour).UnixNano())
	sink.await(t, "the problem", func() bool { return strings.Contains(sink.problems[partLogin], "HTTP 403") })
	device.awayUntil.Store(0)
	sink.await(t, "its end", func() bool { return sink.problems[partLogin] == "" })
	sink.expectNoDown(t)
	sink.logCost(t)
}

func nginxRefusesThePassword(t *testing.T) {
	device, sink := new(proxiedSwitch), newTimedRecorder("/a", "/b", "/c")
	sink.plan.Subscriptions[2].Origin = "native"
	runAtPace(t, device.start(t, ""), sink)
	sink.awaitSamples(t, 4)
	device.passwordChanged.Store(true)
	device.epoch.Add(1)
	sink.awaitDown(t, "HTTP 401")
	testenv.Eventually(t, func() (err error) {
		sink.locked(func() {
			last := sink.downs[len(sink.downs)-1]
			if !strings.Contains(last, "the next try waits 15m") {
				err = fmt.Errorf("the last error is %q", last)
			}
		})
		return err
	})
	if device.failedLogins.Load() != defaultFailedLogins {
		t.Errorf("%d failed logins", device.failedLogins.Load())
	}
}

func nginxPassesAStall(t *testing.T) {
	device, sink := new(proxiedSwitch), newTimedRecorder("/counters", "/bgp")
	sink.plan.Subscriptions[1].Interval = 10 * time.Second
	runAtPace(t, device.start(t, ""), sink)
	sink.awaitSamples(t, 10)
	device.stalledUpTo.Store(1)
	sink.await(t, "a second call", func() bool { return device.calls.Load() == 2 })
	sink.awaitSamples(t, 3)
	sink.expectNoDown(t)
	sink.logCost(t)
}

// plannedFeed is the collector's own sink with a short plan.
type plannedFeed struct {
	*normalize.Feed
	plan fabric.Plan
}

func (f plannedFeed) Plan([]string) fabric.Plan { return f.plan }

// BGP state goes on coming each 10 s. The target must go down once, and stay so until its counters return.
func nginxPassesALastingStall(t *testing.T) {
	normalizer := normalize.New(normalize.Config{Interval: time.Second, Profiles: profile.Builtin()})
	feed, err := normalizer.Feed(normalize.FeedConfig{Device: "leaf01", Source: "gnmi", Profile: "openconfig"})
	must(t, err)
	plan := newTimedRecorder("/interfaces/interface[name=*]/state/counters/in-octets", "/bgp").plan
	plan.Subscriptions[1].Interval = 10 * time.Second
	device := new(proxiedSwitch)
	runAtPace(t, device.start(t, ""), plannedFeed{feed, plan})
	isUp := func() bool {
		normalizer.Sweep(fabric.Now())
		return normalizer.OwnTargets(fabric.Now())[0].Up
	}
	waiter := newRecorder()
	waiter.await(t, "counters", isUp)
	time.Sleep(8 * time.Second)
	device.stalledUpTo.Store(1000)
	stalled := time.Now()
	waiter.await(t, "the stall's problem", func() bool {
		return !isUp() && len(normalizer.OwnTargets(fabric.Now())[0].Problems) > 0
	})
	t.Logf("%s: held down %.1f s after the counters stopped", t.Name(), time.Since(stalled).Seconds())
	for ; time.Since(stalled) < 40*time.Second; time.Sleep(100 * time.Millisecond) {
		if isUp() {
			t.Fatalf("the target was up %s after its counters stopped", time.Since(stalled))
		}
	}
	device.stalledUpTo.Store(0)
	returned := time.Now()
	waiter.await(t, "the target's return", isUp)
	t.Logf("%s: %d calls; up %.1f s after the counters returned", t.Name(), device.calls.Load(), time.Since(returned).Seconds())
}

func nginxPassesASlowFirstSample(t *testing.T) {
	device, sink := &proxiedSwitch{firstDelay: 20 * time.Second}, newTimedRecorder("/a")
	runAtPace(t, device.start(t, ""), sink)
	sink.awaitSamples(t, 3)
	if device.calls.Load() != 1 {
		t.Errorf("%d calls", device.calls.Load())
	}
}
