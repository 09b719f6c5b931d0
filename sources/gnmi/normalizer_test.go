package gnmi

import (
	"sync"
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/normalize/profile"
)

// bench joins a decoder to the real Normalizer, on a clock of its own.
type bench struct {
	*normalize.Normalizer
	t       *testing.T
	decoder *decoder
	now     fabric.Time
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, now: 1793696400000}
	b.Normalizer = normalize.New(normalize.Config{Profiles: profile.Builtin(), Now: func() fabric.Time { return b.now }})
	feed, err := b.Feed(normalize.FeedConfig{Device: "leaf01", Source: "gnmi"})
	if err != nil {
		t.Fatal(err)
	}
	b.decoder = newDecoder(feed, new(sync.Mutex))
	return b
}

func (b *bench) send(n *pb.Notification) {
	n.Timestamp = int64(b.now) * 1e6
	_, err := b.decoder.decode(encoded(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_Update{Update: n}}))
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) update(updates ...*pb.Update) { b.send(&pb.Notification{Update: updates}) }

// expectTotal checks that one port, and no other, has rows of a counter.
func (b *bench) expectTotal(port string, counter fabric.Counter, want float64) {
	b.t.Helper()
	totals := map[string]float64{}
	for _, row := range b.Flush(b.now + fabric.Second).Batch.Rows {
		if row.Series.Scope != counter.Scope() {
			continue
		}
		if value, ok := row.Values.Get(counter); ok {
			totals[row.Series.Port] += value
		}
	}
	if len(totals) != 1 || totals[port] != want {
		b.t.Errorf("%s: got %v, want %v on %s", counter, totals, want, port)
	}
}

func TestAMovingPrefixIsOneSeries(t *testing.T) {
	b := newBench(t)
	b.update(count("/interfaces/interface[name=swp3]/state/counters/in-octets", 4000))
	b.now += 10 * fabric.Second
	b.send(&pb.Notification{Prefix: at("/interfaces/interface[name=swp3]"), Update: []*pb.Update{count("/state/counters/in-octets", 9000)}})
	b.expectTotal("swp3", fabric.PortRxBytes, 5000)
}

func TestSONiCCountersGoToThePortOfTheirAlias(t *testing.T) {
	b := newBench(t)
	b.update(subtree("/PORT_TABLE", `{"Ethernet40": {"alias": "etp10", "oper_status": "up"}, "PortInitDone": {"lanes": "0"}}`))
	for _, total := range []string{"100", "100", "350"} {
		b.update(subtree("/COUNTERS/Ethernet*/Queues", `{"etp10:3": {"SAI_QUEUE_STAT_BYTES": "`+total+`"}}`))
		b.now += fabric.Second
	}
	b.expectTotal("Ethernet40", fabric.QueueTxBytes, 250)
}

func TestADeletedNeighbourLeaves(t *testing.T) {
	const neighbour = "/lldp/interfaces/interface[name=swp1]/neighbors/neighbor[id=1]"
	b := newBench(t)
	peer := func() string {
		b.now += fabric.Second
		return b.Sweep(b.now).Site.Facts.Item(fabric.PortID{Device: "leaf01", Port: "swp1"}, fabric.LLDPSystem, "1")
	}
	b.update(subtree(neighbour, `{"state": {"system-name": "gpu01"}}`))
	before := peer()
	b.send(&pb.Notification{Delete: []*pb.Path{at(neighbour)}})
	if after := peer(); before != "gpu01" || after != "" {
		t.Errorf("the neighbour was %q, then %q", before, after)
	}
}

func TestAShortBinaryFloatIsSkippedAndCounted(t *testing.T) {
	const lane = "/interfaces/interface[name=et-0/0/0]/optics/lanediags/lane[lane_number=0]/lane_laser_bias_current"
	b := newBench(t)
	for _, float := range []string{"\x43\x7a\x00\x00", "\x43\x7a\x00"} {
		b.update(&pb.Update{Path: at(lane), Val: &pb.TypedValue{Value: &pb.TypedValue_BytesVal{BytesVal: []byte(float)}}})
		b.now += fabric.Second
	}
	if skipped := b.Targets(b.now)[0].Skipped; skipped != 1 {
		t.Errorf("%d values were skipped, want 1", skipped)
	}
	b.expectTotal("et-0/0/0", fabric.OpticBias, 250)
}
