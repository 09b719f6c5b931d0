package sim

import (
	"strings"
	"testing"
	"time"

	"railscope/fabric"
)

func TestSameSeedSameReadingsHoweverStepped(t *testing.T) {
	run := func(seed uint64, step time.Duration) uint64 {
		s := watch(t, Random(seed))
		for s.Elapsed() < time.Minute {
			s.Step(step)
		}
		return s.checksum()
	}
	if first := run(3, time.Second); first != run(3, 20*time.Second) || first == run(4, time.Second) {
		t.Error("readings must depend on the seed, and on nothing else")
	}
}

func TestRandomMix(t *testing.T) {
	const total = 1000
	byCount, kinds := map[int]int{}, map[fabric.IncidentKind]bool{}
	for seed := range uint64(total) {
		sc, incidents := Random(seed), 0
		_, err := New(sc)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, f := range sc.Faults {
			kinds[f.Kind] = true
			if f.Kind != SlowCompute && f.Kind != Straggler {
				incidents++
			}
		}
		byCount[incidents]++
	}
	if byCount[0] < 290 || byCount[0] > 380 || byCount[2] < 70 || byCount[2] > 130 || len(kinds) != len(append(randomKinds(DCQCN), SlowCompute, Straggler)) {
		t.Errorf("scenarios by number of incidents: %v, with %d kinds", byCount, len(kinds))
	}
}

func TestSamplingNoise(t *testing.T) {
	sc := twoLeaves()
	sc.Noise = Noise{ClockSkew: 5 * time.Second, ReadSpread: 1, Missing: 0.05, Late: 0.05, SlowDevices: 0.4, NoAgents: 0.5, NoPauseDurations: true}
	s := watch(t, sc)
	s.Step(100 * time.Second)
	slow, gappy, firsts := 0, 0, map[int64]bool{}
	for name, sink := range s.sinks {
		switch n := len(sink.stamps); {
		case n <= 10:
			slow++
		case n < 100:
			gappy++
		}
		firsts[sink.stamps[0]] = true
		if !strings.HasPrefix(name, "gpu") && strings.Contains(strings.Join(sink.paths, " "), "pause-duration") {
			t.Errorf("%s reports pause durations", name)
		}
	}
	if all := len(s.sinks); all <= 6 || all >= 18 || slow == 0 || gappy == 0 || len(firsts) != all {
		t.Errorf("%d devices report: %d slowly, %d with gaps, at %d different instants", all, slow, gappy, len(firsts))
	}
}

func TestPathsAreResolvedOnceAnEpoch(t *testing.T) {
	s := watch(t, twoLeaves())
	leaf := s.sinks["leaf01"]
	s.Step(0)
	once := len(leaf.paths)
	s.Step(time.Minute)
	leaf.epoch++
	s.Step(time.Minute)
	if once == 0 || len(leaf.paths) != 2*once {
		t.Errorf("resolved %d paths at first and %d after two epochs", once, len(leaf.paths))
	}
	if got := s.text("leaf01:swp7", lldpPath+"system-name"); got != "spine01" {
		t.Errorf("neighbour is %q", got)
	}
}

func TestLongIntervalGivesTheSameTotals(t *testing.T) {
	fine, coarse := watch(t, twoLeaves()), watch(t, twoLeaves())
	coarse.SetInterval(time.Minute)
	a, b := fine.rates(2*time.Minute)("leaf01:swp7", sent), coarse.rates(2*time.Minute)("leaf01:swp7", sent)
	if samples := len(coarse.sinks["leaf01"].stamps); a-b > 1 || b-a > 1 || samples != 3 {
		t.Errorf("%g bytes a second read each second, %g in %d samples", a, b, samples)
	}
}

func TestFaultAtRunTime(t *testing.T) {
	s := watch(t, twoLeaves())
	s.Step(time.Second)
	err := s.StartFault(Fault{Kind: fabric.RoutingDown, Port: at("leaf01:swp7")})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"UP IDLE", "UP ESTABLISHED"} {
		s.Step(time.Second)
		if got := s.text("spine01:swp1", ifPath+"state/oper-status") + " " + s.text("spine01:swp1", bgpPath+"session-state"); got != want {
			t.Errorf("link and session are %s, want %s", got, want)
		}
		s.StopFault(fabric.RoutingDown)
	}
}

func TestBadScenariosAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Scenario){
		"at least 1":        func(sc *Scenario) { sc.Shape.Rails = 0 },
		"needs Cores":       func(sc *Scenario) { sc.Shape.Pods = 2 },
		"different servers": func(sc *Scenario) { sc.Jobs[0].Servers = []int{0, 12} },
		"no fault":          func(sc *Scenario) { sc.Faults = []Fault{{Kind: "gremlins"}} },
		"no port":           func(sc *Scenario) { sc.Faults = []Fault{{Kind: fabric.Incast, Port: at("leaf09:swp1")}} },
		"cannot start at":   func(sc *Scenario) { sc.Faults = []Fault{{Kind: fabric.Incast, Port: at("gpu01:eth0")}} },
	} {
		sc := twoLeaves()
		spoil(&sc)
		_, err := New(sc)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func BenchmarkRandomScenario(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		sc := Random(seed)
		discarded(b, sc).Step(sc.Length)
		_, err := sc.Truth()
		if err != nil {
			b.Fatal(err)
		}
	}
}
