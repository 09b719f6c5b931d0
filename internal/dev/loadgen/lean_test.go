package loadgen

import (
	"bytes"
	"context"
	"net"
	"slices"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/net/http2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

func TestBothServersSendTheWholeSample(t *testing.T) {
	const ports = 128 // more than a flow-control window
	for _, lean := range []bool{false, true} {
		s := start(t, Config{Ports: ports, Interval: time.Hour, Lean: lean}).Switches[0]
		var got []*pb.Notification
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := subscribe(ctx, s.Address, &pb.Path{}, func(r *pb.SubscribeResponse) {
			if r.GetSyncResponse() {
				s.Reboot(time.Hour)
			} else {
				got = append(got, r.GetUpdate())
			}
		})
		again := DecodeOnly(ctx, s.Address)
		if status.Code(err) != codes.Unavailable || status.Code(again) != codes.Unavailable {
			t.Errorf("lean %v: a reboot gave %v, and then %v", lean, err, again)
		}
		cancel()
		if !slices.EqualFunc(got, Sample(Grouped, ports, ticksBeforeStart), func(note *pb.Notification, encoded []byte) bool {
			var want pb.SubscribeResponse
			note.Timestamp = ticksBeforeStart * 1e9
			return proto.Unmarshal(encoded, &want) == nil && proto.Equal(note, want.GetUpdate())
		}) {
			t.Errorf("lean %v: the %d notifications are not the sample", lean, len(got))
		}
	}
}

type recorder struct {
	net.Conn
	to *bytes.Buffer
}

func (r recorder) Write(p []byte) (int, error) { return r.to.Write(p) }

func TestAFrameEndsWithEachMessage(t *testing.T) {
	first, second := appendFramed(nil, 1, []byte("first")), appendFramed(nil, 2, []byte("the second"))
	block := slices.Concat(first, second, framedSync)
	for window := 1; window < len(block); window++ {
		var joined, cut bytes.Buffer
		for _, payload := range [][]byte{block[:window], block[window:]} {
			err := http2.NewFramer(&joined, nil).WriteData(1, false, payload)
			if err != nil {
				t.Fatal(err)
			}
		}
		socket := &cuttingSocket{Conn: recorder{to: &cut}, streams: map[uint32]*progress{}}
		for piece := range slices.Chunk(joined.Bytes(), 7) {
			_, err := socket.Write(piece)
			if err != nil {
				t.Fatal(err)
			}
		}
		var data []byte
		var ends []int
		for framer := http2.NewFramer(nil, &cut); cut.Len() > 0; ends = append(ends, len(data)) {
			frame, err := framer.ReadFrame()
			if err != nil {
				t.Fatal(err)
			}
			data = append(data, frame.(*http2.DataFrame).Data()...)
		}
		want := slices.Compact(slices.Sorted(slices.Values([]int{window, len(first), len(first) + len(second), len(block)})))
		if !bytes.Equal(data, block) || !slices.Equal(ends, want) {
			t.Errorf("frames end at %v with %x, want %v with %x", ends, data, want, block)
		}
	}
}
