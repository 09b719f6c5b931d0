package gnmi

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // for the server
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
)

// shrinkage tells of each message that a server has sent smaller than it is.
type shrinkage chan struct{}

func (s shrinkage) HandleRPC(_ context.Context, event stats.RPCStats) {
	sent, ok := event.(*stats.OutPayload)
	if ok && sent.CompressedLength < sent.Length && len(s) == 0 {
		s <- struct{}{}
	}
}
func (shrinkage) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (shrinkage) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (shrinkage) HandleConn(context.Context, stats.ConnStats)                       {}

func TestAServerInGoCompressesOnlyWhenAsked(t *testing.T) {
	for _, asked := range []bool{true, false} {
		shrunk, sink := make(shrinkage, 2), newRecorder("/a")
		cfg := serve(t, &target{subscribe: func(call pb.GNMI_SubscribeServer, list *pb.SubscriptionList) error {
			_ = call.Send(carrying(subtree("/large", strings.Repeat(" ", 1<<20)+"2")))
			return sample(call, list)
		}}, grpc.StatsHandler(shrunk))
		cfg.Gzip = asked
		run(t, cfg, sink)
		sink.await(t, "both values", func() bool { return sink.values["/large"] == "2" && sink.values["/a"] == "1" })
		if asked != (len(shrunk) > 0) {
			t.Errorf("asked: %v; %d compressed", asked, len(shrunk))
		}
	}
}

func TestAServerWithoutGzip(t *testing.T) {
	sink := newRecorder("/a", "/b")
	cfg := serve(t, &target{subscribe: func(pb.GNMI_SubscribeServer, *pb.SubscriptionList) error {
		return status.Error(codes.Unimplemented, `grpc: Decompressor is not installed for grpc-encoding "gzip"`)
	}})
	cfg.Gzip = true
	run(t, cfg, sink)
	sink.awaitDown(t, "remove gzip: true")
}

func TestInflating(t *testing.T) {
	unused := func([]byte) { t.Error("a bad message was used") }
	err := inflate(deflate(make([]byte, maxMessageBytes+1)), unused)
	if !errors.Is(err, errOversize) {
		t.Errorf("a message over the limit gave %v", err)
	}
	packed := deflate([]byte("counters"))
	for cut := range packed {
		err := inflate(packed[:cut], unused)
		if err == nil || !strings.Contains(err.Error(), "cannot be read") {
			t.Errorf("%d bytes gave %v", cut, err)
		}
	}
	var got []byte
	err = inflate(packed, func(msg []byte) { got = bytes.Clone(msg) })
	if err != nil || string(got) != "counters" {
		t.Errorf("got %q, %v", got, err)
	}
}
