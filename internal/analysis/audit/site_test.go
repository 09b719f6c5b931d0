package audit_test

import (
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/internal/sim"
	"railscope/internal/support/strictyaml"
	"railscope/normalize"
	"railscope/store"
)

// start is on the hour.
const start = fabric.Time(1_793_700_000_000)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func port(name string) fabric.PortID {
	device, port, _ := strings.Cut(name, ":")
	return fabric.PortID{Device: device, Port: port}
}

// A pod is a small simulated site whose readings can be changed on their way to the real profiles and normalizer.
// gpu0N:ethR goes to leaf0(R+1):swpN, and each leaf's swp5 to swp8 go to two spines.
type pod struct {
	t        testing.TB
	scenario sim.Scenario
	edits    []edit
	// nvue holds what each switch's NVUE says, by device and path.
	nvue       map[string]map[string]string
	gnmiSays   map[string]map[string]string
	agentSays  map[string]map[string]string
	replan     func([]fabric.Cable) []fabric.Cable
	config     string
	runs       []fabric.Run
	sim        *sim.Sim
	normalizer *normalize.Normalizer
	feeds      map[[2]string]fabric.Sink
}

// An edit changes the readings whose "device path" matches. It drops those for which it returns nothing.
type edit struct {
	where  *regexp.Regexp
	change func(old fabric.Reading) string
}

func newPod(t testing.TB) *pod {
	p := &pod{t: t, nvue: map[string]map[string]string{}, agentSays: map[string]map[string]string{}}
	p.scenario = sim.Scenario{
		Seed: 1, Start: start, Inventory: true,
		Shape: sim.Shape{Servers: 4, Rails: 3, Planes: 1, ServersPerLeaf: 4, Spines: 2, LinksPerSpine: 2, Pods: 1, Gbps: 400},
		Jobs:  []sim.Job{{ID: "1", Servers: []int{0, 1, 2, 3}, Compute: 4 * time.Second, AllReduce: 6 * time.Second}},
	}
	for _, name := range []string{"leaf01", "leaf02", "leaf03", "spine01", "spine02"} {
		p.nvue[name] = map[string]string{
			"/qos/roce/mode": "lossless", "/qos/roce/pfc/pfc-priority": "3", "/qos/roce/pfc/cable-length": "100", "/qos/roce/trust/trust-mode": "pcp,dscp",
			"/qos/roce/congestion-control/enabled-tc": "0,3", "/qos/roce/congestion-control/min-threshold": "150000",
			"/qos/roce/prio-map/3/dscp": "24,25,26,27,28,29,30,31", "/qos/roce/prio-map/6/dscp": "48", "/qos/roce/prio-map/1/dscp": "8,9,10",
			"/interface/swp1/link/fec": "rs", "/router/adaptive-routing/state": "enabled", "/config/unsaved": "false",
		}
	}
	return p
}

// set replaces the readings of a device whose path holds each of the parts, in order.
func (p *pod) set(value, device string, parts ...string) {
	p.change(func(fabric.Reading) string { return value }, device, parts...)
}

func (p *pod) change(change func(fabric.Reading) string, device string, parts ...string) {
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	p.edits = append(p.edits, edit{regexp.MustCompile("^" + device + " .*" + strings.Join(parts, ".*")), change})
}

// cable has LLDP at both ends show a link.
func (p *pod) cable(a, b string) {
	for _, ends := range [][2]fabric.PortID{{port(a), port(b)}, {port(b), port(a)}} {
		p.edits = append(p.edits,
			edit{regexp.MustCompile("^" + ends[0].Device + ` .*=` + ends[0].Port + `\].*/system-name$`), func(fabric.Reading) string { return ends[1].Device }},
			edit{regexp.MustCompile("^" + ends[0].Device + ` .*=` + ends[0].Port + `\].*/port-id$`), func(fabric.Reading) string { return ends[1].Port }})
	}
}

// unplug leaves ports down and without a neighbour.
func (p *pod) unplug(names ...string) {
	for _, name := range names {
		id := port(name)
		p.set("", id.Device, "="+id.Port+"]", "neighbor[id")
		p.set("DOWN", id.Device, "="+id.Port+"]", "oper-status")
	}
}

func (p *pod) noPlan() { p.replan = func([]fabric.Cable) []fabric.Cable { return nil } }

type editingSink struct {
	fabric.Sink
	pod    *pod
	device string
	edits  map[fabric.Slot]edit
}

func (s *editingSink) Resolve(path fabric.Path) fabric.Slot {
	slot := s.Sink.Resolve(path)
	delete(s.edits, slot)
	for _, e := range s.pod.edits {
		if e.where.MatchString(s.device + " " + path.String()) {
			s.edits[slot] = e
		}
	}
	return slot
}

func (s *editingSink) Write(stamp int64, readings []fabric.Reading) {
	var edited []fabric.Reading
	for _, r := range readings {
		if e, ok := s.edits[r.Slot]; !ok {
			edited = append(edited, r)
		} else if text := e.change(r); text != "" {
			edited = append(edited, fabric.TextReading(r.Slot, text))
		}
	}
	s.Sink.Write(stamp, edited)
}

func (p *pod) connect(interval time.Duration) {
	p.sim = must(sim.New(p.scenario))
	p.sim.SetInterval(interval)
	p.normalizer = normalize.New(normalize.Config{Interval: interval, Now: p.sim.Now})
	plan := p.sim.Plan()
	if p.replan != nil {
		plan = p.replan(plan)
	}
	p.normalizer.SetPlan(plan)
	p.normalizer.PutRuns(p.runs...)
	p.feeds = map[[2]string]fabric.Sink{}
	must(0, p.sim.Connect(func(d sim.Device) (fabric.Sink, error) {
		return &editingSink{Sink: p.feed(d.Name, d.Source()), pod: p, device: d.Name, edits: map[fabric.Slot]edit{}}, nil
	}))
}

func (p *pod) feed(device, source string) fabric.Sink {
	key := [2]string{device, source}
	if p.feeds[key] == nil {
		p.feeds[key] = must(p.normalizer.Feed(normalize.FeedConfig{Device: device, Source: source}))
	}
	return p.feeds[key]
}

func (p *pod) step(interval time.Duration) normalize.Output {
	p.sim.Step(interval)
	for source, says := range map[string]map[string]map[string]string{"nvue": p.nvue, "agent": p.agentSays, "gnmi": p.gnmiSays} {
		for device, values := range says {
			sink, readings := p.feed(device, source), []fabric.Reading(nil)
			for path, value := range values {
				readings = append(readings, fabric.TextReading(sink.Resolve(must(fabric.ParsePath(path))), value))
			}
			sink.Write(p.sim.Now().UTC().UnixNano(), readings)
		}
	}
	return p.normalizer.Sweep(p.sim.Now())
}

// live plays a few seconds, and looks as a collector does.
func (p *pod) live() *audit.Snapshot {
	p.connect(time.Second)
	for range 4 {
		p.step(time.Second)
	}
	return liveSnapshot(p.normalizer, p.sim.Now())
}

func liveSnapshot(n *normalize.Normalizer, now fabric.Time) *audit.Snapshot {
	s := audit.NewSnapshot(now, n.Flush(now).Site, audit.Past{})
	n.VisitLive(now, func(device []fabric.Live) {
		for i := range device {
			s.Observe(device[i].Series, &device[i].Totals)
		}
	})
	return s
}

// stored plays a while into a history, and looks as the command does. each is called before every step.
func (p *pod) stored(database store.Config, length time.Duration, each func()) (*audit.Snapshot, *store.Reader) {
	const interval = time.Minute
	dir := p.t.TempDir()
	history := must(store.Open(database, dir, slog.New(slog.DiscardHandler)))
	for p.connect(interval); p.sim.Elapsed() < length; {
		each()
		out := p.step(interval)
		must(0, history.Append(&out.Batch))
	}
	out := p.normalizer.Flush(p.sim.Now())
	must(0, history.Append(&out.Batch))
	must(0, history.Drain(p.t.Context()))
	must(0, history.Close())
	reader := must(store.OpenReader(database, dir))
	p.t.Cleanup(func() { reader.Close() })
	return must(audit.LoadSnapshot(p.t.Context(), reader, out.Site)), reader
}

func (p *pod) check(s *audit.Snapshot) []audit.Finding {
	var config audit.Config
	must(0, strictyaml.Unmarshal([]byte(p.config), &config))
	must(0, config.Validate())
	return audit.Check(s, config, s.At)
}

// errorsAt makes a port's corrected bits follow a ratio that may change with time.
func (p *pod) errorsAt(name string, ratio func(time.Duration) float64) {
	id, total, last := port(name), 0.0, time.Duration(0)
	p.change(func(fabric.Reading) string {
		total += ratio(p.sim.Elapsed()) * 400e9 * (p.sim.Elapsed() - last).Seconds()
		last = p.sim.Elapsed()
		return strconv.FormatUint(uint64(total), 10)
	}, id.Device, "="+id.Port+"]", "corrected")
}
