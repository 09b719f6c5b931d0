//go:build servers

package gnmi

import (
	"bufio"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/net/http2"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
)

// grpcio is the argument of testdata/server.py.
type grpcio struct {
	Address     string         `json:"address"`
	Descriptors string         `json:"descriptors"`
	Options     map[string]int `json:"options"`
	Gzip        bool           `json:"gzip"`
	Pair        string         `json:"pair"`
}

func addDescriptors(set *descriptorpb.FileDescriptorSet, file protoreflect.FileDescriptor, added map[string]bool) {
	if added[file.Path()] {
		return
	}
	added[file.Path()] = true
	for i := range file.Imports().Len() {
		addDescriptors(set, file.Imports().Get(i), added)
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
}

// start runs the server until the test ends, and returns a Config that reaches it in plain text.
func (g grpcio) start(t *testing.T) (Config, *os.Process) {
	t.Helper()
	if g.Address == "" {
		g.Address = testenv.FreeAddress(t)
	}
	set := new(descriptorpb.FileDescriptorSet)
	addDescriptors(set, new(pb.SubscribeRequest).ProtoReflect().Descriptor().ParentFile(), map[string]bool{})
	g.Descriptors = filepath.Join(t.TempDir(), "descriptors")
	must(t, os.WriteFile(g.Descriptors, encoded(set), 0o600))
	settings, err := json.Marshal(g)
	must(t, err)
	server := exec.CommandContext(t.Context(), testenv.Program(t, "debian-python3"), "testdata/server.py", string(settings))
	server.Stderr = t.Output()
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it ends by being killed
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)
	return Config{Address: g.Address, Access: access.Config{Plaintext: true}}, server.Process
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectOneCall checks that no path has been subscribed twice, by the count that the server sends as its value.
func expectOneCall(t *testing.T, sink *timedRecorder, paths ...string) {
	t.Helper()
	sink.expectNoDown(t)
	sink.locked(func() {
		for _, path := range paths {
			if sink.values[path] != "1" {
				t.Errorf("%s was subscribed %q times; problems %q", path, sink.values[path], sink.problems)
			}
		}
	})
}

func TestRealGRPCCore(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"stream and poll over TLS": grpcioStreamsAndIsPolled,
		"gzip":                     grpcioCompresses,
		"large messages":           grpcioSendsLargeMessages,
		"errors":                   grpcioReportsErrors,
		"keepalive":                grpcioPings,
		"too many pings":           grpcioHangsUpOverPings,
		"graceful stop":            grpcioStopsGracefully,
		"connection age":           grpcioAgesConnections,
	})
}

func grpcioStreamsAndIsPolled(t *testing.T) {
	_, fingerprint, pair := certificate(t)
	cfg, _ := grpcio{Pair: pair}.start(t)
	cfg.Access = access.Config{TLS: access.TLS{Fingerprint: fingerprint}}
	sink := newTimedRecorder("/polled", "/streamed")
	sink.plan.Subscriptions[0].Poll = true
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 5)
	sink.awaitFresh(t, "/polled", "/streamed")
	expectOneCall(t, sink, "/polled", "/streamed")
	sink.await(t, "the models", func() bool { return len(sink.models) == 1 && sink.models[0] == "grpcio" })
	sink.logCost(t)
}

func grpcioCompresses(t *testing.T) {
	cfg, _ := grpcio{Gzip: true}.start(t)
	cfg.Gzip = true
	seen, sink := tapInto(&cfg), newTimedRecorder("/large", "/small")
	sink.plan.Subscriptions[0].Poll = true // so that polls are compressed too
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 3)
	expectOneCall(t, sink, "/large", "/small")
	if seen.received.Load() > 1<<20 {
		t.Errorf("three messages of 8 MiB of spaces took %d bytes", seen.received.Load())
	}
}

func grpcioSendsLargeMessages(t *testing.T) {
	cfg, _ := grpcio{}.start(t)
	sink := newTimedRecorder("/large", "/huge")
	sink.plan.Subscriptions[1].Origin = "apart"
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 3)
	sink.await(t, "the limit", func() bool { return strings.Contains(sink.problems["apart /huge"], "limit of 32 MiB") })
	sink.expectNoDown(t)
}

func grpcioReportsErrors(t *testing.T) {
	cfg, _ := grpcio{}.start(t)
	sink := newTimedRecorder("/a", "/lacked", "/fails")
	runAtPace(t, cfg, sink)
	sink.await(t, "one status before any message, and one after", func() bool {
		return strings.Contains(sink.problems["/lacked"], "NotFound: 100% of “lacked” is missing") &&
			strings.Contains(sink.problems["/fails"], "FailedPrecondition: the sensor broke")
	})
	sink.awaitSamples(t, 2)
	expectOneCall(t, sink, "/a")
}

// strictAboutPings hangs up on a client's third ping between two messages.
var strictAboutPings = map[string]int{"grpc.http2.max_ping_strikes": 1, "grpc.http2.min_ping_interval_without_data_ms": 3600_000}

func grpcioPings(t *testing.T) {
	options := map[string]int{"grpc.keepalive_time_ms": 200, "grpc.keepalive_timeout_ms": 5000, "grpc.http2.max_pings_without_data": 0}
	maps.Copy(options, strictAboutPings)
	cfg, _ := grpcio{Options: options}.start(t)
	seen, sink := tapInto(&cfg), newTimedRecorder("/a")
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 9)
	expectOneCall(t, sink, "/a")
	if seen.dials.Load() != 1 {
		t.Errorf("%d connections", seen.dials.Load())
	}
}

// The client sends no pings, so the test slips some into its connection.
func grpcioHangsUpOverPings(t *testing.T) {
	cfg, _ := grpcio{Options: strictAboutPings}.start(t)
	seen, sink := tapInto(&cfg), newTimedRecorder("/a")
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 6)
	pings := http2.NewFramer(*seen.latest.Load(), nil)
	for i := range byte(10) {
		_ = pings.WritePing(false, [8]byte{i}) // the later ones may find it closed
	}
	sink.await(t, "a second call", func() bool { return sink.values["/a"] == "2" })
	sink.logCost(t)
}

func grpcioStopsGracefully(t *testing.T) {
	cfg, old := grpcio{}.start(t)
	sink := newTimedRecorder("/a")
	runAtPace(t, cfg, sink)
	sink.awaitSamples(t, 4)
	grpcio{Address: cfg.Address}.start(t) // gRPC lets two servers share a port
	must(t, old.Signal(syscall.SIGTERM))
	sink.awaitSamples(t, 10) // more than the old server's grace leaves it
	sink.expectNoDown(t)
	sink.logCost(t)
}

func grpcioAgesConnections(t *testing.T) {
	cfg, _ := grpcio{Options: map[string]int{"grpc.max_connection_age_ms": 3000}}.start(t)
	seen, sink := tapInto(&cfg), newTimedRecorder("/a", "/lacked")
	runAtPace(t, cfg, sink, retryRefusedSoon)
	sink.await(t, "a third connection", func() bool { return seen.dials.Load() >= 3 })
	sink.awaitSamples(t, 2)
	expectOneCall(t, sink, "/a")
	sink.logCost(t)
}
