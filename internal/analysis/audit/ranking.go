package audit

import (
	"cmp"
	"math"
	"slices"

	"railscope/fabric"
)

// Optic is the state of a port's receiver. A figure that is not reported is NaN.
type Optic struct {
	fabric.PortID
	Peer         fabric.PortID
	Serial, Part string
	// FirstBER is the earliest pre-FEC ratio with the link's present modules, measured up to FirstAt.
	BER, FirstBER float64
	FirstAt       fabric.Time
	TailPerHour   float64
	// MarginDB is how far the weakest lane in use is above the module's low alarm.
	MarginDB float64
	// Risk orders the list. It is 1 for a link at a warning, and grows by 1 for each tenfold in errors or 3 dB in light.
	Risk float64
}

// RankOptics lists optical ports in the order in which to replace their modules.
func RankOptics(s *Snapshot) []Optic {
	var ranked []Optic
	for _, m := range s.opticalModules() {
		margin, alarm := math.NaN(), s.thresholdsOf(m.id)[fabric.OpticRxPower.Index()][0]
		for _, l := range m.lanes {
			if above := l.levels[fabric.OpticRxPower.Index()] - alarm.value; alarm.known && l.inUse(fabric.OpticRxPower) && !(above >= margin) {
				margin = above
			}
		}
		for _, id := range m.ports {
			o := Optic{
				PortID: id, Peer: s.Topology.Port(id).Peer, Serial: s.ownFact(m.id, fabric.ModuleSerial, ""), Part: s.ownFact(m.id, fabric.ModulePart, ""),
				BER: math.NaN(), FirstBER: math.NaN(), TailPerHour: math.NaN(), MarginDB: margin,
			}
			o.assess(s.trendOf(id))
			if !math.IsInf(o.Risk, -1) {
				ranked = append(ranked, o)
			}
		}
	}
	slices.SortStableFunc(ranked, func(x, y Optic) int { return cmp.Compare(y.Risk, x.Risk) })
	return ranked
}

func (o *Optic) assess(t trend) {
	const cleanestBER, warningMarginDB = 1e-15, 1
	o.Risk = math.Inf(-1)
	if t.latest.HasBER {
		o.BER, o.FirstBER, o.FirstAt = t.latest.BER, t.earliest.BER, t.earliest.End
		o.Risk = 1 + math.Log10(max(o.BER, cleanestBER)/WarningBER)
		if t.rising() {
			o.Risk++
		}
	}
	if t.latest.HasTail || t.tail.HasTail {
		o.TailPerHour = t.tail.tailPerHour()
	}
	if o.TailPerHour > 0 {
		o.Risk = max(o.Risk, 1+math.Log10(max(1, o.TailPerHour))/2)
	}
	if !math.IsNaN(o.MarginDB) {
		o.Risk = max(o.Risk, 1+(warningMarginDB-o.MarginDB)/laneGapDB)
	}
}
