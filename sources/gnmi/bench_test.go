package gnmi

import (
	"sync"
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
)

// tally is a Sink that costs next to nothing.
type tally struct {
	fabric.Sink
	slots fabric.Slot
	sum   uint64
}

func (*tally) Epoch() uint64                     { return 0 }
func (s *tally) Resolve(fabric.Path) fabric.Slot { s.slots++; return s.slots }

func (s *tally) Write(_ int64, readings []fabric.Reading) {
	for _, r := range readings {
		s.sum += r.Bits
	}
}

var forms = []loadgen.Form{loadgen.Grouped, loadgen.Single, loadgen.JSON}

func decodeAll(t testing.TB, d *decoder, sample [][]byte) {
	for _, msg := range sample {
		_, err := d.decode(msg)
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestKnownPathsAreDecodedWithoutAllocating(t *testing.T) {
	for _, form := range forms {
		sink, sample := new(tally), loadgen.Sample(form, 4, 5000)
		d := newDecoder(sink, new(sync.Mutex))
		decodeAll(t, d, sample)
		resolved := sink.slots
		if n := testing.AllocsPerRun(5, func() { decodeAll(t, d, sample) }); n > 0 || sink.slots != resolved {
			t.Errorf("%s: %v allocations and %d more paths resolved in a sample", form, n, sink.slots-resolved)
		}
	}
}

const benchPorts = 128

func perUpdate(b *testing.B, form loadgen.Form, each func(sample [][]byte)) {
	sample := loadgen.Sample(form, benchPorts, 5000)
	b.ReportAllocs()
	for b.Loop() {
		each(sample)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchPorts*loadgen.UpdatesPerPort), "ns/update")
}

// BenchmarkDecode takes 64 switches in turn, so that their caches are as cold as a collector's.
func BenchmarkDecode(b *testing.B) {
	for _, form := range forms {
		b.Run(string(form), func(b *testing.B) {
			decoders, first, turn := make([]*decoder, 64), loadgen.Sample(form, benchPorts, 1), 0
			for i := range decoders {
				decoders[i] = newDecoder(new(tally), new(sync.Mutex))
				decodeAll(b, decoders[i], first)
			}
			perUpdate(b, form, func(sample [][]byte) {
				turn++
				decodeAll(b, decoders[turn%len(decoders)], sample)
			})
		})
	}
}

func BenchmarkFirstSample(b *testing.B) {
	for _, form := range forms {
		b.Run(string(form), func(b *testing.B) {
			perUpdate(b, form, func(sample [][]byte) { decodeAll(b, newDecoder(new(tally), new(sync.Mutex)), sample) })
		})
	}
}

func BenchmarkGeneratedDecoder(b *testing.B) {
	for _, form := range forms {
		b.Run(string(form), func(b *testing.B) {
			perUpdate(b, form, func(sample [][]byte) {
				for _, msg := range sample {
					err := proto.Unmarshal(msg, new(pb.SubscribeResponse))
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
