package sim

import (
	"hash/fnv"
	"strconv"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
)

// memory is a Sink that keeps the latest value of each path.
type memory struct {
	fabric.Sink
	epoch    uint64
	paths    []string
	numbers  map[string]float64
	texts    map[string]string
	stamps   []int64
	checksum uint64
}

func (m *memory) Epoch() uint64 { return m.epoch }

func (m *memory) Resolve(p fabric.Path) fabric.Slot {
	m.paths = append(m.paths, p.String())
	return fabric.Slot(len(m.paths))
}

func (m *memory) Write(stamp int64, readings []fabric.Reading) {
	if len(m.stamps) == 0 || m.stamps[len(m.stamps)-1] != stamp {
		m.stamps = append(m.stamps, stamp)
	}
	for _, r := range readings {
		if r.Kind == fabric.Text {
			m.texts[m.paths[r.Slot-1]] = string(r.Data)
		} else {
			m.numbers[m.paths[r.Slot-1]] = float64(r.Bits)
		}
		m.checksum = m.checksum*31 + r.Bits + uint64(stamp)
	}
}

// site is a simulation seen through its readings.
type site struct {
	*Sim
	t     *testing.T
	sinks map[string]*memory
}

func watch(t *testing.T, sc Scenario) *site {
	t.Helper()
	s, err := New(sc)
	if err != nil {
		t.Fatal(err)
	}
	w := &site{Sim: s, t: t, sinks: map[string]*memory{}}
	err = s.Connect(func(d Device) (fabric.Sink, error) {
		w.sinks[d.Name] = &memory{numbers: map[string]float64{}, texts: map[string]string{}}
		return w.sinks[d.Name], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func at(name string) fabric.PortID {
	device, port, _ := strings.Cut(name, ":")
	return fabric.PortID{Device: device, Port: port}
}

func (s *site) text(name, path string) string {
	return s.sinks[at(name).Device].texts[strings.ReplaceAll(path, "$", at(name).Port)]
}

// rates runs for a while, and returns a way to ask how fast a counter rose in that time.
func (s *site) rates(d time.Duration) func(name, path string) float64 {
	s.Step(0)
	before := map[string]float64{}
	for device, sink := range s.sinks {
		for path, n := range sink.numbers {
			before[device+path] = n
		}
	}
	s.Step(d)
	return func(name, path string) float64 {
		s.t.Helper()
		id := at(name)
		path = strings.ReplaceAll(path, "$", id.Port)
		n, ok := s.sinks[id.Device].numbers[path]
		if !ok {
			s.t.Fatalf("%s did not report %s", id.Device, path)
		}
		return (n - before[id.Device+path]) / d.Seconds()
	}
}

func (s *site) checksum() uint64 {
	h := fnv.New64()
	for _, d := range s.Devices() {
		h.Write(strconv.AppendUint(nil, s.sinks[d.Name].checksum, 10))
	}
	return h.Sum64()
}

// discard is a Sink that costs nothing, for benchmarks.
type discard struct{ fabric.Sink }

func (discard) Epoch() uint64                   { return 0 }
func (discard) Resolve(fabric.Path) fabric.Slot { return 1 }
func (discard) Write(int64, []fabric.Reading)   {}

func discarded(b *testing.B, sc Scenario) *Sim {
	s, err := New(sc)
	if err == nil {
		err = s.Connect(func(Device) (fabric.Sink, error) { return discard{}, nil })
	}
	if err != nil {
		b.Fatal(err)
	}
	return s
}
