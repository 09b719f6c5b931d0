package gnmi

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// savePassword gives cfg an account, or changes its password.
func savePassword(t *testing.T, cfg *Config, password string) {
	t.Helper()
	if cfg.Access.PasswordFile == "" {
		cfg.Access.Username, cfg.Access.PasswordFile = "user", filepath.Join(t.TempDir(), "password")
	}
	draft := cfg.Access.PasswordFile + ".new"
	err := errors.Join(os.WriteFile(draft, []byte(password), 0o600), os.Rename(draft, cfg.Access.PasswordFile))
	if err != nil {
		t.Fatal(err)
	}
}

// A guarded target checks the password at the start of each call, and lacks the path /lacked.
type guarded struct {
	code codes.Code
	// openOffer answers Capabilities to anyone, and noOffer to nobody.
	openOffer, noOffer bool
	forbidden          []string

	password atomic.Value
	// away is how many more calls are refused whatever their password.
	away, failures, served atomic.Int32
	// era ends the calls that began in another.
	era atomic.Int32
}

func (g *guarded) login(ctx context.Context) error {
	isAway := g.away.Add(-1) >= 0
	if isAway || metadata.ValueFromIncomingContext(ctx, "password")[0] != g.password.Load() {
		g.failures.Add(1)
		return status.Error(g.code, "no")
	}
	return nil
}

func (g *guarded) serve(t *testing.T) Config {
	g.password.Store("right")
	cfg := serve(t, &target{
		capabilities: func(ctx context.Context) (*pb.CapabilityResponse, error) {
			switch {
			case g.noOffer:
				return nil, status.Error(codes.PermissionDenied, "not this call")
			case g.openOffer:
				return &pb.CapabilityResponse{}, nil
			}
			return &pb.CapabilityResponse{SupportedModels: []*pb.ModelData{{Name: "m"}}}, g.login(ctx)
		},
		subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
			era, err := g.era.Load(), g.login(call.Context())
			switch paths := pathsOf(list); {
			case err != nil:
				return err
			case slices.Contains(paths, "/lacked"):
				return status.Error(codes.NotFound, "no such path")
			case slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(g.forbidden, path) }):
				return status.Error(codes.PermissionDenied, "not this path")
			}
			g.served.Add(1)
			return sampleWhile(call, list, func() error {
				if g.era.Load() != era {
					return status.Error(codes.Unavailable, "restarting")
				}
				return nil
			})
		},
	})
	savePassword(t, &cfg, "right")
	return cfg
}

func eachGuard(t *testing.T, test func(*testing.T, *guarded)) {
	for name, g := range map[string]*guarded{
		"unauthenticated":           {code: codes.Unauthenticated},
		"denied":                    {code: codes.PermissionDenied},
		"denied, open Capabilities": {code: codes.PermissionDenied, openOffer: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, g)
		})
	}
}

// manyTries is long enough for dozens of calls at the tests' pace.
const manyTries = 300 * time.Millisecond

// staleLogins has an accepted login count as old at once, as it is when a fault comes hours later.
func staleLogins(c *Client) { c.pace.freshLogin = 0 }

func TestAShortOutageOfTheAuthenticatorIsRiddenOut(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guarded) {
		sink := newRecorder("/a", "/b")
		run(t, g.serve(t), sink, staleLogins)
		for range 2 {
			sink.awaitFresh(t, "/a", "/b")
			served := g.served.Load()
			g.away.Store(2)
			g.era.Add(1)
			sink.await(t, "a new subscription", func() bool { return g.served.Load() > served && g.away.Load() < 0 })
			sink.awaitFresh(t, "/a", "/b")
		}
		sink.awaitDown(t, "has worked before", "authenticator")
	})
}

func TestAChangedPasswordFailsThreeTimes(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guarded) {
		cfg, sink := g.serve(t), newRecorder("/a", "/b", "/c", "/d", "/e")
		for i := range 3 {
			sink.plan.Subscriptions[i].Origin = strings.Repeat("o", i+1)
		}
		run(t, cfg, sink, staleLogins)
		sink.awaitFresh(t, "/a", "/b", "/c", "/d", "/e")
		g.password.Store("new")
		g.era.Add(1)
		sink.awaitDown(t, "the next try waits 16m0s")
		time.Sleep(manyTries)
		savePassword(t, &cfg, "new")
		sink.awaitFresh(t, "/a", "/b", "/c", "/d", "/e")
		if g.failures.Load() != 3 {
			t.Errorf("%d failed logins", g.failures.Load())
		}
	})
}

func TestAPasswordThatNeverWorkedCannotLockAnAccount(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guarded) {
		cfg, sink := g.serve(t), newRecorder("/a", "/b", "/c", "/d", "/e")
		cfg.MaxFailedLogins = 2
		savePassword(t, &cfg, "wrong")
		run(t, cfg, sink)
		sink.awaitDown(t, `password of user "user" is wrong`)
		time.Sleep(manyTries)
		if g.failures.Load() > 2 {
			t.Errorf("%d failed logins", g.failures.Load())
		}
	})
}

func TestARefusedLoginEndsNoOtherStream(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guarded) {
		cfg, sink := g.serve(t), newRecorder("/a", "/lacked")
		run(t, cfg, sink, staleLogins)
		sink.await(t, "the refusal", func() bool { return sink.problems["/lacked"] != "" && sink.writes > 0 })
		g.password.Store("new")
		sink.await(t, "the login's problem", func() bool { return strings.Contains(sink.problems[partLogin], "has worked before") })
		time.Sleep(manyTries)
		sink.awaitFresh(t, "/a")
		savePassword(t, &cfg, "new")
		sink.await(t, "its end", func() bool { return sink.problems[partLogin] == "" })
		sink.expectNoDown(t)
		if g.served.Load() != 1 || g.failures.Load() > 2 {
			t.Errorf("/a was subscribed %d times, and %d logins failed", g.served.Load(), g.failures.Load())
		}
	})
}

func TestAForbiddenPathIsNoWrongPassword(t *testing.T) {
	for _, forbidden := range [][]string{{"/a"}, {"/c"}, {"/b", "/d"}} {
		g, all := &guarded{code: codes.Unauthenticated, forbidden: forbidden}, []string{"/a", "/b", "/c", "/d"}
		sink := newRecorder(all...)
		run(t, g.serve(t), sink)
		sink.await(t, "its problem", func() bool {
			return len(sink.problems) == len(forbidden) && strings.Contains(sink.problems[forbidden[0]], "not this path")
		})
		sink.awaitFresh(t, slices.DeleteFunc(all, func(path string) bool { return slices.Contains(forbidden, path) })...)
	}
}

func TestAnAccountThatMayOnlySubscribe(t *testing.T) {
	g, sink := &guarded{noOffer: true}, newRecorder("/a")
	run(t, g.serve(t), sink)
	sink.await(t, "the lasting subscription", func() bool { return g.served.Load() == 2 })
	sink.awaitFresh(t, "/a")
}

func TestADenialAtTheStartDoesNotCostTheModels(t *testing.T) {
	g, sink := &guarded{code: codes.PermissionDenied}, newRecorder("/a")
	g.away.Store(1)
	run(t, g.serve(t), sink)
	sink.await(t, "the models", func() bool { return slices.Equal(sink.models, []string{"m"}) })
	sink.awaitFresh(t, "/a")
}

func TestNoQuarterOfAnHourHasMoreFailedLoginsThanTheLimit(t *testing.T) {
	for limit := 1; limit <= 6; limit++ {
		l, now := logins{limit: limit, soon: defaultPace.loginSoon, later: defaultPace.loginLater}, time.Unix(1e9, 0)
		l.accept("p", now)
		var tries []time.Time
		for i := range 20 {
			tries = append(tries, now)
			if i >= limit && now.Sub(tries[i-limit]) <= 15*time.Minute {
				t.Errorf("limit %d: try %d came %s after try %d", limit, i, now.Sub(tries[i-limit]), i-limit)
			}
			l.refuse("p", true, now)
			now = l.opensAt(0)
		}
		if limit >= 3 && (tries[1].Sub(tries[0]) != 5*time.Second || tries[2].Sub(tries[0]) != 30*time.Second) {
			t.Errorf("limit %d: the first tries came at %v", limit, tries[:3])
		}
	}
}
