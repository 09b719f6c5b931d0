package normalize

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"railscope/fabric"
	"railscope/internal/dev/testenv/property"
)

// rates gives the lowest and highest rate a second of the measured rows.
func (r *rig) rates(c fabric.Counter) (lowest, highest float64) {
	var all []float64
	for _, row := range r.rows(c) {
		if !row.Estimated {
			all = append(all, row.Values.OrZero(c)/row.Seconds())
		}
	}
	if len(all) == 0 {
		r.t.Fatalf("no row of %v is measured: %s", c, r.spans(c))
	}
	return slices.Min(all), slices.Max(all)
}

// expectAtMost checks rows, estimated ones too, and the samples that diagnosis was given.
func (r *rig) expectAtMost(c fabric.Counter, rate float64) {
	r.t.Helper()
	r.flush()
	for _, row := range slices.Concat(r.got.Rows, r.samples) {
		if got := row.Values.OrZero(c) / row.Seconds(); row.Series.Scope == c.Scope() && got > rate*1.001 {
			r.t.Fatalf("%v is %.4g a second until %v s, above %.4g; rows %s", c, got, (row.End - start).Seconds(), rate, r.spans(c))
		}
	}
}

// However late the readings are and however they are stamped, nothing outruns the link and nothing is lost.
func TestNoRateOutrunsTheLink(t *testing.T) {
	const bytesPerMillisecond = 50e6
	property.Check(t, func(t *rapid.T) {
		r := newRig(t, rapid.SampledFrom([]Resolution{Adaptive, Full}).Draw(t, "resolution"))
		load := rapid.SampledFrom([]uint64{10, 60, 99, 100}).Draw(t, "load")
		readAt, first := r.now-10*fabric.Second, fabric.Time(0)
		for range rapid.IntRange(5, 60).Draw(t, "readings") {
			late := rapid.SampledFrom([]fabric.Time{0, 0, 0, 0, 30, 300, 900, 2500, 9000}).Draw(t, "late")
			readAt = max(readAt, r.now-late)
			if first == 0 {
				first = readAt
			}
			stamp := rapid.SampledFrom([]fabric.Time{readAt, r.now}).Draw(t, "stamp")
			busy := uint64(readAt-start+fabric.Hour) * load
			bytes := busy * bytesPerMillisecond / 100
			r.sendAt("sw", stamp, fmt.Sprintf("a/speed=400G a/rx=%d a/q/3/tx=%d a/words=%d a/q/3/pause=%d", bytes, bytes, bytes/4, busy*10))
			r.keep(r.Sweep(r.now))
			r.now += rapid.SampledFrom([]fabric.Time{1000, 1000, 1000, 1000, 5, 400, 1700}).Draw(t, "wait")
		}
		for _, c := range []fabric.Counter{fabric.PortRxBytes, fabric.QueueTxBytes, fabric.RDMATxBytes} {
			r.expectAtMost(c, 1000*bytesPerMillisecond)
			r.expectSum(c, float64(uint64(readAt-first)*load*bytesPerMillisecond/100))
		}
		r.expectAtMost(fabric.QueuePauseRxSeconds, 1)
	})
}

func TestAFullLinkStaysMeasuredThroughJitter(t *testing.T) {
	r := newRig(t, Full)
	for i, late := range slices.Repeat([]int{0, 40, 0, 0, 70, 10, 10, 0}, 5) {
		r.play(fmt.Sprintf("a/speed=8000 a/rx=%d a/q/3/pause=%d", 1000*i+late, 1000*(1000*i+late)))
	}
	r.expectAtMost(fabric.PortRxBytes, 1000)
	r.expectAtMost(fabric.QueuePauseRxSeconds, 1)
	if spans := r.spans(fabric.PortRxBytes) + r.spans(fabric.QueuePauseRxSeconds); strings.Contains(spans, "~") {
		t.Errorf("rows cover %s", spans)
	}
}

func TestRatesAreBoundByTheSpeedOfTheirTime(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/speed=8000 a/rx=0", "a/rx=900", "a/rx=1800", "a/rx=2000 a/speed=2000", "a/rx=2200")
	r.expect(fabric.PortRxBytes, 900, 900, 200, 200)
	r.expect(fabric.PortRxPeak, 7200, 7200, 1600, 1600)
}

func TestAPortOfUnknownSpeedIsBoundByTheFastestLink(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/rx=0", "a/rx=1000", "a/rx=750000001000", "a/rx=750000002000", "a/rx=750000003000")
	r.expectAtMost(fabric.PortRxBytes, fastestLink/8)
	r.expectSum(fabric.PortRxBytes, 750000003000)
}

func TestGarbageThatCouldBeALateReadingIsNotCounted(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/speed=8000 a/rx=100", "a/rx=200", "a/rx=9000", "a/rx=400", "a/rx=500")
	r.expect(fabric.PortRxBytes, 100, 100, 100, 100)
}

func TestASharedRDMADeviceIsBoundByAllItsPorts(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/speed=8000 a/shared=on a/device=d b/speed=8000 b/shared=on b/device=d a/words=0", "a/words=450", "a/words=900")
	r.expect(fabric.RDMATxBytes, 1800, 1800)
	r.expectSpans(fabric.RDMATxBytes, "0-1 1-2")
}

func TestAWrongSpeedCostsOnlyItsCounterAndIsReported(t *testing.T) {
	r := newRig(t, Adaptive)
	for i := range 151 {
		r.play(fmt.Sprintf("a/speed=8000 a/up=UP a/rx=%d a/tx=%d", 4000*i, 10*i))
	}
	if problems := r.Targets(r.now)[0].Problems; len(problems) != 1 || !strings.Contains(problems[0], "port.rx_bytes of a") {
		t.Errorf("problems = %q", problems)
	}
	for i := range 610 {
		r.play(fmt.Sprintf("a/rx=600000 a/tx=%d", 1510+10*i))
	}
	if problems := r.Targets(r.now)[0].Problems; len(problems) != 0 {
		t.Errorf("problems = %q after ten good minutes", problems)
	}
	r.expectAtMost(fabric.PortRxBytes, 1000)
	r.expectSum(fabric.PortRxBytes, 600000)
	if spans := r.spans(fabric.PortTxBytes); strings.Contains(spans, "~") {
		t.Errorf("the other counter's rows cover %s", spans)
	}
}

// The first stamp is taken for a slow clock's, so the readings behind it are placed a few milliseconds apart.
func TestABacklogAtConnectingMakesNoBurst(t *testing.T) {
	r := newRig(t, Full)
	line := func(stamp fabric.Time) string {
		return fmt.Sprintf("a/speed=400G a/rx=%d", (stamp-start+fabric.Hour)*1e6)
	}
	for stamp := start - 40*fabric.Second; stamp < start; stamp += fabric.Second {
		r.sendAt("sw", stamp, line(stamp))
		r.now += 20
	}
	for range 10 {
		r.play(line(r.now))
	}
	r.expectSum(fabric.PortRxBytes, 49.8e9)
	if _, highest := r.rates(fabric.PortRxBytes); highest > 1.01e9 {
		t.Errorf("a steady 1e9 B/s shows as %.3g in %s", highest, r.spans(fabric.PortRxBytes))
	}
}

// Some devices refresh their counters every few seconds, and stamp them with that time however often they send them.
func TestStampsOfTheLastChangeGiveRightRatesFromTheStart(t *testing.T) {
	for _, refresh := range []fabric.Time{2 * fabric.Second, 10 * fabric.Second} {
		for age := fabric.Time(100); age < refresh; age += 700 {
			for _, timed := range []bool{false, true} {
				r := newRig(t, Full)
				for range 45 {
					read := r.now - (r.now-start+age)%refresh
					line := fmt.Sprintf("a/speed=400G a/rx=%d", (read-start+fabric.Hour)*15e6)
					if timed {
						r.send("sw", fmt.Sprintf("%s a/read=%d", line, int64(read)))
					} else {
						r.sendAt("sw", read, line)
					}
					r.wait(1)
				}
				r.flush()
				if _, highest := r.rates(fabric.PortRxBytes); highest > 1.1*15e9 {
					t.Errorf("refresh %v, age %v, timed %v: 120 Gb/s shows as %.0f in %s", int64(refresh), int64(age), timed, highest*8/1e9, r.spans(fabric.PortRxBytes))
				}
			}
		}
	}
}

// The device polls its chip each second, and sends every 1.12 s, or each second with jitter.
func TestTwoRefreshesInOneSampleAreNoSpike(t *testing.T) {
	for _, waits := range [][]fabric.Time{{1120}, {990, 1000, 1020, 980, 1000, 1000, 1000, 1010}} {
		r := newRig(t, Full)
		for i := range 63 { // a spike in the very last sample cannot be told from a burst
			r.send("sw", fmt.Sprintf("a/speed=400G a/polled=%d", (r.now-start)/fabric.Second*15e9))
			r.keep(r.Sweep(r.now))
			r.now += waits[i%len(waits)]
		}
		r.flush()
		if _, highest := r.rates(fabric.PortRxBytes); highest > 1.2*15e9 {
			t.Errorf("waits of %d: 120 Gb/s shows as %.0f", waits, highest*8/1e9)
		}
	}
}

func TestByteTimesBecomeSeconds(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/wait=7", "a/wait=9", "a/speed=400G a/wait=100", "a/wait=25000000100", "a/speed=100G a/wait=31250000100")
	r.expect(fabric.PortTxWaitSeconds, 0.5, 0.5)
}

func TestImpossibleLevelsAreSkipped(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/speed=400G a/ber=1e-9", "a/speed=4294967295000000 a/ber=15", "a/speed=-1 a/ber=-1")
	r.play("a/rx=0 a/speed=400G")
	r.expect(fabric.PortSpeed, 400e9)
	r.expect(fabric.PortPreFECBER, 1e-9)
	if skipped := r.Targets(r.now)[0].Skipped; skipped != 4 {
		t.Errorf("%d readings skipped, want 4", skipped)
	}
}

func TestBurstsOfARefreshedCounterKeepTheirShape(t *testing.T) {
	r := newRig(t, Full)
	r.play("a/polled=0", "a/polled=5000", "a/polled=25000", "a/polled=27000", "a/polled=31000", "a/polled=35000")
	r.expect(fabric.PortRxBytes, 5000, 20000, 2000, 4000, 4000)
}
