package collector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/internal/support/hostlist"
)

// A signal is one of the four things that railscope exists to show.
type signal struct {
	name string
	// onSwitches and onHosts are counters of which any one gives the signal there.
	onSwitches, onHosts []fabric.Counter
	// ofEachFunction says that a physical function does not count it for its VFs.
	ofEachFunction bool
}

var signals = []signal{
	{name: "PFC pauses", onSwitches: pauseCounters, onHosts: pauseCounters},
	{name: "ECN marks", onSwitches: []fabric.Counter{fabric.QueueECNMarked}, onHosts: []fabric.Counter{fabric.RDMAECNReceived}},
	{name: "CNPs", onHosts: []fabric.Counter{fabric.RDMACNPHandled, fabric.RDMACNPSent}},
	{name: "retransmits", onHosts: []fabric.Counter{fabric.RDMARetransmits}, ofEachFunction: true},
}

var pauseCounters = []fabric.Counter{fabric.QueuePauseRxFrames, fabric.QueuePauseRxSeconds}

// rdmaFunction is a physical function or a VF of one host.
type rdmaFunction struct{ port, function string }

// noteFunctions lists a hidden VF even if nothing of it can be read.
func (d *deviceSurvey) noteFunctions(p Probe) {
	for _, v := range p.Values {
		if v.Scope == fabric.ScopeRDMA {
			f := rdmaFunction{v.Port, v.Function}
			d.functions[f] = append(d.functions[f], v.Counter)
		}
	}
	for _, fact := range p.Facts {
		f := rdmaFunction{fact.Port, fact.Item}
		if fact.Name == fabric.VFHidden && fact.Value == "on" && d.functions[f] == nil {
			d.functions[f] = []fabric.Counter{}
		}
	}
}

func (d *deviceSurvey) reportsAny(counters []fabric.Counter) bool {
	return slices.ContainsFunc(counters, func(c fabric.Counter) bool { return d.counters[c] })
}

// gives wants a host's signal from all its NICs, so that a management port cannot vouch for the fabric's.
func (d *deviceSurvey) gives(s signal) bool {
	if !d.isHost {
		return d.reportsAny(s.onSwitches)
	}
	if s.onHosts[0].Scope() != fabric.ScopeRDMA {
		return d.reportsAny(s.onHosts)
	}
	for f, counters := range d.functions {
		needed := s.ofEachFunction || f.function == fabric.PhysicalFunction
		if needed && !slices.ContainsFunc(s.onHosts, func(c fabric.Counter) bool { return slices.Contains(counters, c) }) {
			return false
		}
	}
	return d.reportsAny(s.onHosts)
}

// signalResults says where each signal will come from, of the devices that answered.
func (site siteSurvey) signalResults() (results []CheckResult) {
	if len(site) == 0 {
		return nil
	}
	for _, s := range signals {
		results = append(results, site.signalResult(s))
	}
	return results
}

func (site siteSurvey) signalResult(s signal) CheckResult {
	var shares, lacking []string
	for _, kind := range []struct {
		plural string
		isHost bool
	}{{"switches", false}, {"hosts", true}} {
		asked, giving := 0, 0
		for _, name := range slices.SortedFunc(maps.Keys(site), fabric.CompareNames) {
			d := site[name]
			if d.isHost != kind.isHost || !d.isHost && s.onSwitches == nil {
				continue
			}
			asked++
			if d.gives(s) {
				giving++
			} else {
				lacking = append(lacking, name)
			}
		}
		if asked > 0 {
			shares = append(shares, fmt.Sprintf("%d of %d %s", giving, asked, kind.plural))
		}
	}
	result := CheckResult{Subject: s.name, Source: "signal", Status: CheckOK, Detail: "from " + strings.Join(shares, " and ")}
	switch {
	case shares == nil:
		result.Status, result.Detail = CheckPartial, "unknown: only hosts count them, and no host was read"
	case lacking != nil:
		result.Status, result.Detail = CheckPartial, result.Detail+"; unknown on all or part of "+hostlist.Compress(lacking)
	}
	return result
}
