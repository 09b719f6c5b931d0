package shard

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"railscope/fabric"
	"railscope/normalize"
	"railscope/store"
)

// maxFrameBytes is some ten times what the first frame of a collector of 10,000 GPUs takes.
const maxFrameBytes = 512 << 20

// A frame is what one collector tells another after a sweep. Gob lets versions differ in its fields.
type frame struct {
	Epoch store.Epoch
	// Members are the epochs in the roster that the sender read at SeenAt.
	Members []store.Epoch
	SeenAt  fabric.Time
	// Devices are those that have changed; in a stream's first frame, all.
	Devices []normalize.Description
	// Runs are those that only the leader was told of.
	Runs   []fabric.Run
	Status *status

	// The rest is for the leader. Series continues the stream's numbering, or with Renumber starts it again.
	Renumber bool
	Series   []fabric.Series
	Samples  table
	Live     *table
}

type status struct {
	Targets []fabric.TargetState
	// Incidents come from the leader.
	Leads     bool
	Incidents []fabric.Incident
}

// A table is samples or live states in flat lists, which gob handles several times faster than structs.
type table struct {
	Series []uint32
	// Known has a bit for each counter of a set that is in Numbers.
	Known   []uint64
	Numbers []float64
	Times   []int64
}

var errMalformed = errors.New("its stream is malformed; check that it is a railscope collector of a similar version")

func writeFrame(w io.Writer, f *frame) error {
	buffer := bytes.NewBuffer(make([]byte, 4))
	err := gob.NewEncoder(buffer).Encode(f)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(buffer.Bytes(), uint32(min(buffer.Len()-4, maxFrameBytes+1)))
	_, err = w.Write(buffer.Bytes())
	return err
}

func readFrame(r io.Reader) (*frame, error) {
	var size uint32
	err := binary.Read(r, binary.BigEndian, &size)
	if err != nil {
		return nil, err
	}
	if size > maxFrameBytes {
		return nil, fmt.Errorf("it sends more than the limit of %d MiB at once; add collectors, so that each reads less", maxFrameBytes>>20)
	}
	f := new(frame)
	return f, gob.NewDecoder(io.LimitReader(r, int64(size))).Decode(f)
}

func (t *table) addValues(scope fabric.Scope, v *fabric.Values) {
	var known uint64
	for i, c := range scope.Counters() {
		if x, ok := v.Get(c); ok {
			known, t.Numbers = known|1<<i, append(t.Numbers, x)
		}
	}
	t.Known = append(t.Known, known)
}

func (t *table) addSample(series uint32, row *fabric.Row) {
	t.Series, t.Times = append(t.Series, series), append(t.Times, int64(row.End), int64(row.End-row.Start))
	t.addValues(row.Series.Scope, &row.Values)
}

func (t *table) addLive(series uint32, live *fabric.Live) {
	t.Series = append(t.Series, series)
	t.addValues(live.Series.Scope, &live.Totals)
	t.addValues(live.Series.Scope, &live.Recent)
	t.Numbers = append(t.Numbers, live.RecentSeconds, live.PausePeak[0], live.PausePeak[1])
}

// fits reports whether the lists are as long as their entries need, each with so many sets, further numbers and times.
func (t *table) fits(series []*fabric.Series, sets, numbers, times int) bool {
	if len(t.Known) != sets*len(t.Series) || len(t.Times) != times*len(t.Series) {
		return false
	}
	total := numbers * len(t.Series)
	for i, known := range t.Known {
		number := t.Series[i/sets]
		if int64(number) >= int64(len(series)) || bits.Len64(known) > len(series[number].Scope.Counters()) {
			return false
		}
		total += bits.OnesCount64(known)
	}
	return total == len(t.Numbers)
}

// takeValues removes the first set from the table.
func (t *table) takeValues(scope fabric.Scope, v *fabric.Values) {
	counters := scope.Counters()
	for known := t.Known[0]; known != 0; known &= known - 1 {
		v.Set(counters[bits.TrailingZeros64(known)], t.Numbers[0])
		t.Numbers = t.Numbers[1:]
	}
	t.Known = t.Known[1:]
}

// samples appends the entries of a table that fits.
func (t table) samples(series []*fabric.Series, rows []fabric.Row) []fabric.Row {
	for i, number := range t.Series {
		end := fabric.Time(t.Times[2*i])
		rows = append(rows, fabric.Row{Series: series[number], Interval: fabric.Interval{Start: end - fabric.Time(t.Times[2*i+1]), End: end}})
		t.takeValues(series[number].Scope, &rows[len(rows)-1].Values)
	}
	return rows
}

// visitLive gives the entries of a table that fits, a device at a time.
func (t table) visitLive(series []*fabric.Series, visit func([]fabric.Live)) {
	var device []fabric.Live
	for i, number := range t.Series {
		device = append(device, fabric.Live{Series: series[number]})
		live := &device[len(device)-1]
		t.takeValues(live.Series.Scope, &live.Totals)
		t.takeValues(live.Series.Scope, &live.Recent)
		live.RecentSeconds, live.PausePeak, t.Numbers = t.Numbers[0], [2]float64(t.Numbers[1:3]), t.Numbers[3:]
		if i+1 == len(t.Series) || series[t.Series[i+1]].Device != live.Series.Device {
			visit(device)
			device = device[:0]
		}
	}
}

// numbering is the sender's side of a stream's series.
type numbering map[*fabric.Series]uint32

func (n numbering) of(s *fabric.Series, f *frame) uint32 {
	number, ok := n[s]
	if !ok {
		number, f.Series = uint32(len(n)), append(f.Series, *s)
		n[s] = number
	}
	return number
}

// dictionary is the receiver's side. A series keeps its pointer across a renumbering, since diagnosis caches by it.
type dictionary struct {
	series []*fabric.Series
	before map[fabric.Series]*fabric.Series
}

// take adds the series of a frame, and checks its tables against them.
func (d *dictionary) take(f *frame) error {
	if f.Renumber {
		d.before = make(map[fabric.Series]*fabric.Series, len(d.series))
		for _, s := range d.series {
			d.before[*s] = s
		}
		d.series = nil
	}
	for _, s := range f.Series {
		if s.Scope > fabric.ScopeOptic {
			return errMalformed
		}
		d.series = append(d.series, cmp.Or(d.before[s], &s))
		delete(d.before, s)
	}
	if !f.Samples.fits(d.series, 1, 0, 2) || f.Live != nil && !f.Live.fits(d.series, 2, 3, 0) {
		return errMalformed
	}
	return nil
}
