package main

import (
	"io"
	"slices"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/analysis/explain"
	"railscope/internal/sim"
)

// firstWith is the first scenario that has just these faults, and every device read each second.
func firstWith(kinds ...fabric.IncidentKind) sim.Scenario {
	for seed := uint64(0); ; seed++ {
		sc := sim.Random(seed)
		if sc.Noise.SlowDevices == 0 && sc.Noise.NoAgents == 0 &&
			slices.EqualFunc(sc.Faults, kinds, func(f sim.Fault, kind fabric.IncidentKind) bool { return f.Kind == kind }) {
			return sc
		}
	}
}

func TestEachKind(t *testing.T) {
	scenarios := map[string]sim.Scenario{"healthy": firstWith()}
	for _, kind := range sim.Kinds() {
		drawn := kind
		if kind == fabric.NICLost { // no seed has it, so it takes the place of another fault of a NIC
			drawn = fabric.WrongQueue
		}
		scenario := firstWith(drawn)
		scenario.Faults[0].Kind = kind
		if kind == fabric.NICLost { // a host may lack a NIC for 20 s, as when its driver is reloaded
			scenario.Faults[0].End += 10 * time.Second
			scenario.Length += 10 * time.Second
		}
		scenarios[string(kind)] = scenario
	}
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, err := play(scenario)
			if err != nil {
				t.Fatal(err)
			}
			var card scorecard
			if wrong := card.add(o); len(wrong) > 0 {
				describe(t.Output(), o, wrong)
				t.Fail()
			}
		})
	}
}

func TestScoringRefusesWrongAnswers(t *testing.T) {
	root := fabric.PortID{Device: "leaf01", Port: "swp1"}
	during := fabric.Interval{Start: 20 * fabric.Second, End: 40 * fabric.Second}
	cause := sim.Cause{Kind: fabric.Incast, Incident: true, Roots: []fabric.PortID{root}, Interval: during}
	right := fabric.Incident{Kind: fabric.Incast, PortID: root, Interval: during}
	otherKind, otherPort, otherTime := right, right, right
	otherKind.Kind, otherPort.Port, otherTime.End = fabric.BadLink, "swp2", otherTime.Start
	for name, c := range map[string]struct {
		incidents []fabric.Incident
		hits      int
	}{
		"right":      {[]fabric.Incident{right}, 1},
		"none":       {},
		"other kind": {incidents: []fabric.Incident{otherKind}},
		"other port": {incidents: []fabric.Incident{otherPort}},
		"other time": {incidents: []fabric.Incident{otherTime}},
		"twice":      {incidents: []fabric.Incident{right, right}},
	} {
		var card scorecard
		card.add(outcome{truth: sim.Truth{Causes: []sim.Cause{cause}}, incidents: c.incidents})
		if want := (ratio{c.hits, 1}); card.diagnosed != want {
			t.Errorf("%s scores %s, want %s", name, card.diagnosed, want)
		}
	}

	var card scorecard
	card.add(outcome{
		truth: sim.Truth{Verdicts: map[string]string{"1": "not_fabric"}}, incidents: []fabric.Incident{right},
		verdicts: map[string]explain.Report{"1": {Verdict: explain.Unknown}},
	})
	if card.falseAlarms != (ratio{1, 1}) || card.verdicts != (ratio{0, 1}) {
		t.Errorf("false alarms are %s and right verdicts %s, want all and none", card.falseAlarms, card.verdicts)
	}
}

func TestAnyMissedTargetFails(t *testing.T) {
	limit := scorecard{diagnosed: ratio{95, 100}, falseAlarms: ratio{1, 100}, verdicts: ratio{95, 100}, promptStorms: ratio{9, 9}}
	if !limit.print(io.Discard) {
		t.Error("figures at their targets fail")
	}
	for name, worsen := range map[string]func(*scorecard){
		"diagnoses":    func(c *scorecard) { c.diagnosed.hits-- },
		"false alarms": func(c *scorecard) { c.falseAlarms.hits++ },
		"verdicts":     func(c *scorecard) { c.verdicts.hits-- },
		"storms":       func(c *scorecard) { c.promptStorms.hits-- },
		"no storms":    func(c *scorecard) { c.promptStorms = ratio{} },
	} {
		card := limit
		worsen(&card)
		if card.print(io.Discard) {
			t.Errorf("a miss in %s passes", name)
		}
	}
}

func TestARowThatMissesATargetFails(t *testing.T) {
	filled := func() *rows {
		r := newRows()
		for _, card := range r.cards {
			*card = scorecard{diagnosed: ratio{95, 100}, falseAlarms: ratio{1, 101}, cleared: ratio{1, 201}}
		}
		return r
	}
	if !filled().print(io.Discard) {
		t.Error("rows at their targets fail")
	}
	for name, worsen := range map[string]func(*scorecard){
		"diagnoses":    func(c *scorecard) { c.diagnosed.hits-- },
		"false alarms": func(c *scorecard) { c.falseAlarms.of-- },
		"cleared":      func(c *scorecard) { c.cleared.of-- },
	} {
		r := filled()
		worsen(r.cards[r.names[len(r.names)-1]])
		if r.print(io.Discard) {
			t.Errorf("a miss in %s passes", name)
		}
	}
}

func TestAHealthyPodHasNoIncident(t *testing.T) {
	o, err := play(sim.HealthyPod(1, 10*time.Minute))
	if len(o.incidents) > 0 || err != nil {
		t.Errorf("got %+v, %v", o.incidents, err)
	}
}
