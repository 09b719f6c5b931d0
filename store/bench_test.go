package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
)

func switchPorts(n int) (series []*fabric.Series) {
	for i := range n {
		port := fabric.PortID{Device: fmt.Sprintf("leaf%03d", i/128), Port: fmt.Sprint("swp", i%128)}
		series = append(series, &fabric.Series{PortID: port, Index: fabric.None}, &fabric.Series{PortID: port, Scope: fabric.ScopeQueue, Index: 3})
	}
	return series
}

// busy is the size of each counter in a minute of a busy, healthy 400G port. The others are zero.
var busy = counters{
	fabric.PortRxBytes: 2e12, fabric.PortTxBytes: 2e12, fabric.PortRxPackets: 5e8, fabric.PortTxPackets: 5e8,
	fabric.PortFECCorrectedBits: 1e5, fabric.PortFECCorrectedBlocks: 1e5, fabric.PortUp: 1, fabric.PortSpeed: 4e11,
	fabric.PortRxPeak: 3e11, fabric.PortTxPeak: 3e11, fabric.PortPhyRxBits: 2.4e13, fabric.PortPreFECBER: 1e-9,
	fabric.QueueRxBytes: 2e12, fabric.QueueTxBytes: 2e12, fabric.QueueRxPackets: 5e8, fabric.QueueTxPackets: 5e8,
	fabric.QueueECNMarked: 1e6, fabric.QueuePauseRxFrames: 1e4, fabric.QueuePauseTxFrames: 1e4, fabric.QueuePauseRxSeconds: 0.5,
	fabric.QueuePauseTxSeconds: 0.5, fabric.QueueBufferPeak: 1e6, fabric.QueueHeadroomPeak: 1e4,
}

// busyMinute is a row and a saved value for each series, with every counter of the catalog present.
func busyMinute(random *rand.Rand, series []*fabric.Series, end fabric.Time) *fabric.Batch {
	return everyCounter.rows(random, series, end)
}

// portShape is what a port stores.
type portShape struct {
	name string
	// sizes are those of a minute. With sparse, counters that are not among them are absent.
	sizes  counters
	sparse bool
	// row is the length of a row, and measured how much time is stored to find the size of a day.
	row, measured fabric.Time
}

var (
	everyCounter = portShape{name: "every-counter", sizes: busy, row: minute, measured: oneDay}
	portShapes   = []portShape{
		{name: "44-counters", sizes: generatedLoad(), sparse: true, row: minute, measured: oneDay},
		everyCounter,
		{name: "all-trouble", sizes: inTrouble(), row: fabric.Second, measured: 30 * minute},
	}
)

// generatedLoad is what the load generator's 44 values a port come to. Its seven idle queues get no rows.
func generatedLoad() counters {
	sizes := counters{fabric.PortRxPeak: busy[fabric.PortRxPeak], fabric.PortTxPeak: busy[fabric.PortTxPeak]}
	for _, c := range []fabric.Counter{
		fabric.PortRxBytes, fabric.PortTxBytes, fabric.PortRxPackets, fabric.PortTxPackets, fabric.PortRxDiscards, fabric.PortTxDiscards,
		fabric.PortRxErrors, fabric.PortTxErrors, fabric.PortFCSErrors, fabric.PortLinkDowns,
		fabric.QueueTxBytes, fabric.QueueTxPackets, fabric.QueueECNMarked, fabric.QueueTxDrops,
	} {
		sizes[c] = 60 * float64(loadgen.PerTick(c))
	}
	return sizes
}

// inTrouble is a busy port that is also paused, drops packets and has errors.
func inTrouble() counters {
	sizes := maps.Clone(busy)
	maps.Copy(sizes, counters{
		fabric.PortRxErrors: 6e3, fabric.PortFCSErrors: 6e3, fabric.PortFECUncorrectableBlocks: 6e3, fabric.PortRxDiscards: 6e4, fabric.QueueRxDrops: 6e4,
		fabric.QueuePauseRxFrames: 1e6, fabric.QueuePauseTxFrames: 1e6, fabric.QueuePauseRxSeconds: 20, fabric.QueuePauseTxSeconds: 20,
	})
	return sizes
}

// rows varies each value at random by a quarter either way, whatever the one before was.
func (p portShape) rows(random *rand.Rand, series []*fabric.Series, end fabric.Time) *fabric.Batch {
	var b fabric.Batch
	for _, s := range series {
		r, saved := fabric.Row{Series: s, Interval: span(end-p.row, end)}, fabric.Saved{Series: s, Time: t0 + end}
		for _, c := range s.Scope.Counters() {
			x, reported := p.sizes[c]
			if p.sparse && !reported {
				continue
			}
			if c.Spec().Kind == fabric.Increase {
				x *= p.row.Seconds() / 60
			}
			if c != fabric.PortUp && c != fabric.PortSpeed {
				x *= 0.75 + random.Float64()/2
			}
			if isWhole(c) {
				x = float64(int64(x))
			}
			r.Values.Set(c, x)
			if c.Spec().Kind == fabric.Increase {
				saved.Counters = append(saved.Counters, fabric.SavedCounter{Origin: uint32(c) * 2654435761, Raw: uint64(x * 1e4)})
			}
		}
		b.Rows, b.Saved = append(b.Rows, r), append(b.Saved, saved)
	}
	return &b
}

// cpuTime is this process's own, so that other load on the machine does not blur a figure.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (h *history) storeAll() {
	h.must(untilIdle(func() (bool, error) { return h.storeChunk(h.ctx) }))
}

// benchmarkRows stores minutes of 320 switches of 128 ports, then rolls them up.
func benchmarkRows(b *testing.B, cfg Config) {
	h := openHistory(b, cfg)
	batch := busyMinute(rand.New(rand.NewPCG(1, 1)), switchPorts(320*128), minute)
	h.must(h.Append(batch))
	h.storeAll()
	var spooling, storing time.Duration
	var spooled int64
	b.ReportAllocs()
	for b.Loop() {
		for i := range batch.Rows {
			batch.Rows[i].Start, batch.Rows[i].End = batch.Rows[i].End, batch.Rows[i].End+minute
		}
		start := cpuTime()
		h.must(h.Append(batch))
		middle := cpuTime()
		spooled += h.Stats().SpoolBytes
		h.storeAll()
		spooling, storing = spooling+middle-start, storing+cpuTime()-middle
	}
	start := cpuTime()
	h.put()
	rolling, n := cpuTime()-start, float64(b.N*len(batch.Rows))
	b.ReportMetric(float64(spooling)/n, "spool-cpu-ns/row")
	b.ReportMetric(float64(storing)/n, "store-cpu-ns/row")
	b.ReportMetric(float64(rolling)/(n+float64(len(batch.Rows))), "rollup-cpu-ns/row")
	b.ReportMetric(float64(spooled)/n, "spool-B/row")
	b.ReportMetric(float64(b.N)*60/b.Elapsed().Seconds(), "drain/fill")
}

// benchmarkPorts is enough that the size of empty tables and indexes is small beside theirs.
const benchmarkPorts = 512

// fill stores ports of a shape, and returns the size of the database before them.
func (h *history) fill(shape portShape) (before float64) {
	h.put()
	before = h.size()
	random, series := rand.New(rand.NewPCG(1, 1)), switchPorts(benchmarkPorts)
	for end := fabric.Time(0); end < shape.measured; end += shape.row { // as a day's chunk holds them
		h.must(h.Append(shape.rows(random, series, end)))
	}
	h.put()
	return before
}

func (h *history) size() (bytes float64) {
	h.must(querier{h.db, h.db.DB}.get(h.ctx, h.db.choose("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
		"SELECT pg_database_size(current_database())"), nil, &bytes))
	return bytes
}

// benchmarkPortDay measures each shape, after finish has had its way with the stored rows.
func benchmarkPortDay(b *testing.B, config func(testing.TB) Config, finish func(*history)) {
	for _, shape := range portShapes {
		b.Run(shape.name, func(b *testing.B) {
			for b.Loop() {
				h := openHistory(b, config(b))
				before := h.fill(shape)
				if finish != nil {
					finish(h)
				}
				b.ReportMetric((h.size()-before)/benchmarkPorts/1e6*float64(oneDay/shape.measured), "MB/port-day")
			}
		})
	}
}

func BenchmarkRowsSQLite(b *testing.B) { benchmarkRows(b, Config{}) }

func BenchmarkPortDaySQLite(b *testing.B) {
	benchmarkPortDay(b, func(testing.TB) Config { return Config{} }, nil)
}

// BenchmarkReads reads a day of one port, and 30 days of a job on 8 rails.
func BenchmarkReads(b *testing.B) {
	h := openHistory(b, Config{})
	h.fill(everyCounter)
	var batch fabric.Batch
	for end := minute; end <= 30*oneDay; end += minute {
		for rail := range fabric.Index(8) {
			batch.JobSamples = append(batch.JobSamples, fabric.JobSample{RunID: "a", Rail: rail, Interval: span(end-minute, end), Ports: 32, TxBytes: 1e12})
		}
		if end%oneDay == 0 {
			h.must(h.Append(&batch))
			batch = fabric.Batch{}
		}
	}
	h.storeAll()
	b.Run("port day", func(b *testing.B) {
		for b.Loop() {
			_, err := h.reader.Rows(h.ctx, RowQuery{Ports: []fabric.PortID{{Device: "leaf000", Port: "swp7"}}})
			h.must(err)
		}
	})
	for name, step := range map[string]fabric.Time{"job month by hour": hour, "job month by 10 minutes": 10 * minute} {
		b.Run(name, func(b *testing.B) {
			start := cpuTime()
			for b.Loop() {
				_, err := h.reader.JobSamples(h.ctx, "a", fabric.Interval{}, step)
				h.must(err)
			}
			b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

// BenchmarkStormRows reads 96 ports over four minutes in which each has a row a second, on its own clock.
func BenchmarkStormRows(b *testing.B) {
	h := openHistory(b, Config{})
	random, series := rand.New(rand.NewPCG(1, 1)), switchPorts(96)
	var q RowQuery
	for i := 0; i < len(series); i += 2 {
		q.Ports = append(q.Ports, series[i].PortID)
		for end := fabric.Second; end <= 4*minute; end += fabric.Second {
			h.must(h.Append(portShapes[2].rows(random, series[i:i+1], end+fabric.Time(i))))
		}
	}
	h.storeAll()
	start := cpuTime()
	for b.Loop() {
		_, err := h.reader.Rows(h.ctx, q)
		h.must(err)
	}
	b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
}
