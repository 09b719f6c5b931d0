package gnmi

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/internal/support/wait"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// recorder is a Sink that writes down what it is told.
type recorder struct {
	epoch atomic.Uint64

	mu       sync.Mutex
	plan     fabric.Plan
	models   []string
	paths    []string
	events   []string
	values   map[string]string
	writes   int
	downs    []string
	problems map[string]string
}

func newRecorder(paths ...string) *recorder {
	r := &recorder{values: map[string]string{}, problems: map[string]string{}}
	for _, path := range paths {
		r.plan.Subscriptions = append(r.plan.Subscriptions, fabric.Subscription{Path: mustParse(path), Interval: 10 * time.Millisecond})
	}
	return r
}

func (r *recorder) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *recorder) Plan(models []string) (plan fabric.Plan) {
	r.locked(func() { r.models, plan = models, r.plan })
	return plan
}

func (r *recorder) Epoch() uint64 { return r.epoch.Load() }

func (r *recorder) Resolve(path fabric.Path) (slot fabric.Slot) {
	r.locked(func() {
		if !slices.Contains(r.paths, path.String()) {
			r.paths = append(r.paths, path.String())
		}
		slot = fabric.Slot(slices.Index(r.paths, path.String()) + 1)
	})
	return slot
}

func spell(r fabric.Reading) string {
	switch r.Kind {
	case fabric.Text:
		return fmt.Sprintf("%q", r.Data)
	case fabric.Binary:
		return fmt.Sprintf("0x%x", r.Data)
	}
	return string(appendText(nil, r))
}

func (r *recorder) Write(stamp int64, readings []fabric.Reading) {
	r.locked(func() {
		r.writes++
		for _, reading := range readings {
			if reading.Slot != fabric.NoSlot {
				r.values[r.paths[reading.Slot-1]] = spell(reading)
				r.events = append(r.events, fmt.Sprintf("%d %s %s", stamp, r.paths[reading.Slot-1], spell(reading)))
			}
		}
	})
}

func (r *recorder) Delete(p fabric.Path) {
	r.locked(func() { r.events = append(r.events, "delete "+p.String()) })
}
func (r *recorder) Prune(p fabric.Path) {
	r.locked(func() { r.events = append(r.events, "prune "+p.String()) })
}
func (r *recorder) Down(err error) { r.locked(func() { r.downs = append(r.downs, err.Error()) }) }

func (r *recorder) Problem(part string, err error) {
	r.locked(func() {
		delete(r.problems, part)
		if err != nil {
			r.problems[part] = err.Error()
		}
	})
}

// await waits until done, which may read the recorder's fields.
func (r *recorder) await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, ok := time.Now().Add(30*time.Second), false; ; time.Sleep(2 * time.Millisecond) {
		var state string
		r.locked(func() {
			ok = done()
			if !ok && time.Now().After(deadline) {
				state = fmt.Sprint("values ", r.values, ", downs ", r.downs[:min(3, len(r.downs))], ", problems ", r.problems)
			}
		})
		if ok {
			return
		}
		if state != "" {
			t.Fatalf("waited in vain for %s: %s", what, state)
		}
	}
}

// awaitFresh waits for new values at exactly these paths.
func (r *recorder) awaitFresh(t *testing.T, paths ...string) {
	t.Helper()
	r.locked(func() { clear(r.values) })
	r.await(t, fmt.Sprint(paths), func() bool { return slices.Equal(slices.Sorted(maps.Keys(r.values)), paths) })
}

// expectNoDown fails the test if the target has been reported down.
func (r *recorder) expectNoDown(t *testing.T) {
	t.Helper()
	r.locked(func() {
		if len(r.downs) > 0 {
			t.Errorf("the target was down: %q", r.downs)
		}
	})
}

func (r *recorder) awaitDown(t *testing.T, words ...string) {
	t.Helper()
	r.await(t, fmt.Sprint("an error with ", words), func() bool {
		return slices.ContainsFunc(r.downs, func(down string) bool {
			return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(down, word) })
		})
	})
}

func mustParse(text string) fabric.Path {
	path, err := fabric.ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}

func at(text string) *pb.Path { return toProto(mustParse(text)) }

func count(path string, n uint64) *pb.Update {
	return &pb.Update{Path: at(path), Val: &pb.TypedValue{Value: &pb.TypedValue_UintVal{UintVal: n}}}
}

func subtree(path, text string) *pb.Update {
	return &pb.Update{Path: at(path), Val: &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: []byte(text)}}}
}

func carrying(updates ...*pb.Update) *pb.SubscribeResponse {
	return &pb.SubscribeResponse{Response: &pb.SubscribeResponse_Update{Update: &pb.Notification{Update: updates}}}
}

func encoded(m proto.Message) []byte {
	b, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return b
}

// target is a gNMI server whose behaviour a test supplies.
type target struct {
	pb.UnimplementedGNMIServer
	capabilities func(context.Context) (*pb.CapabilityResponse, error)
	subscribe    func(pb.GNMI_SubscribeServer, *pb.SubscriptionList) error
}

func (s *target) Capabilities(ctx context.Context, r *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	if s.capabilities == nil {
		return s.UnimplementedGNMIServer.Capabilities(ctx, r)
	}
	return s.capabilities(ctx)
}

func (s *target) Subscribe(call pb.GNMI_SubscribeServer) error {
	request, err := call.Recv()
	if err != nil {
		return err
	}
	return s.subscribe(call, request.GetSubscribe())
}

func pathsOf(list *pb.SubscriptionList) (paths []string) {
	for _, sub := range list.GetSubscription() {
		path, _ := fromProto(sub.GetPath())
		paths = append(paths, path.String())
	}
	return paths
}

// sampleWhile sends a value at each subscribed path, again and again until check fails.
func sampleWhile(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList, check func() error) error {
	for ; ; time.Sleep(5 * time.Millisecond) {
		err := check()
		if err != nil {
			return err
		}
		for _, path := range pathsOf(list) {
			err := call.Send(carrying(count(path, 1)))
			if err != nil {
				return err
			}
		}
	}
}

func sample(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
	return sampleWhile(call, list, call.Context().Err)
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serveOn(t *testing.T, listener net.Listener, service pb.GNMIServer, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	pb.RegisterGNMIServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return server
}

// serve starts a server, and returns a Config that reaches it in plain text.
func serve(t *testing.T, service pb.GNMIServer, options ...grpc.ServerOption) Config {
	listener := listen(t, "127.0.0.1:0")
	serveOn(t, listener, service, options...)
	return Config{Address: listener.Addr().String(), Access: access.Config{Plaintext: true}}
}

// run runs a Client in a hurry until the test ends.
func run(t *testing.T, cfg Config, sink fabric.Sink, changes ...func(*Client)) {
	t.Helper()
	runAtPace(t, cfg, sink, append([]func(*Client){hurry}, changes...)...)
}

func hurry(c *Client) {
	quick := wait.Backoff{Min: 5 * time.Millisecond, Max: 50 * time.Millisecond}
	c.pace.watch, c.pace.setUp, c.pace.proven = 5*time.Millisecond, time.Minute, time.Minute
	c.pace.reconnect, c.pace.retry, c.pace.again = quick, quick, quick
	c.pace.loginSoon = []time.Duration{10 * time.Millisecond, 20 * time.Millisecond, 30 * time.Millisecond}
}

// runAtPace runs a Client until the test ends.
func runAtPace(t *testing.T, cfg Config, sink fabric.Sink, changes ...func(*Client)) {
	t.Helper()
	c, err := New(cfg, sink, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range changes {
		change(c)
	}
	done := make(chan error)
	go func() { done <- c.Run(t.Context()) }()
	t.Cleanup(func() {
		err := <-done
		if err != nil {
			t.Error(err)
		}
	})
}
