package audit

import (
	"context"
	"slices"

	"railscope/fabric"
	"railscope/store"
)

// linkPauseMemory is how long counted link-level pause stays a finding.
const linkPauseMemory = fabric.Hour

var (
	// linkPauseCounts and pfcCounts are by Direction.
	linkPauseCounts = [2][]fabric.Counter{
		fabric.Rx: {fabric.PortLinkPauseRxFrames, fabric.PortLinkPauseRxSeconds},
		fabric.Tx: {fabric.PortLinkPauseTxFrames, fabric.PortLinkPauseTxSeconds},
	}
	pfcCounts = [2]fabric.Counter{fabric.Rx: fabric.QueuePauseRxFrames, fabric.Tx: fabric.QueuePauseTxFrames}
)

// directions says for each Direction whether something holds.
type directions [2]bool

func (d directions) either() bool { return d[fabric.Rx] || d[fabric.Tx] }

func linkPauseIn(values *fabric.Values) (counted directions) {
	for d, counters := range linkPauseCounts {
		counted[d] = slices.ContainsFunc(counters, func(c fabric.Counter) bool { return values.OrZero(c) > 0 })
	}
	return counted
}

// loadLinkPauses finds the ports that have lately sent or received link-level pause frames.
func loadLinkPauses(ctx context.Context, history *store.Reader, at fabric.Time) (map[fabric.PortID]directions, error) {
	query := store.RowQuery{
		Scope: fabric.ScopePort, During: fabric.Interval{Start: at - linkPauseMemory}, Total: true,
		Only: slices.Concat(linkPauseCounts[:]...),
	}
	ports, err := history.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	paused := map[fabric.PortID]directions{}
	for i := range ports {
		if counted := linkPauseIn(&ports[i].Values); counted.either() {
			paused[ports[i].Series.PortID] = counted
			query.Ports = append(query.Ports, ports[i].Series.PortID)
		}
	}
	if len(paused) == 0 {
		return nil, nil
	}
	// A MAC may count PFC frames among its pause frames, and a port runs only one of the two.
	// Rows of ports and queues end at different times, so the queues' reach further back.
	query.Scope, query.Only = fabric.ScopeQueue, pfcCounts[:]
	query.During.Start -= recent
	queues, err := history.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	for i := range queues {
		row := &queues[i]
		if row.Series.Index == 0 {
			continue // Spectrum counts link-level pause under priority 0 too
		}
		counted := paused[row.Series.PortID]
		for d, c := range pfcCounts {
			counted[d] = counted[d] && row.Values.OrZero(c) == 0
		}
		paused[row.Series.PortID] = counted
	}
	return paused, nil
}

// checkLinkPause goes by a port's setting where it reports one, and otherwise by the frames that were counted.
func (a *auditor) checkLinkPause() {
	for _, p := range a.linkPauseCandidates() {
		if a.intended(p.PortID, fabric.LinkPause, "") == "on" {
			continue
		}
		on, reported := a.linkPauseSetting(p.PortID)
		far := a.linkPauses[p.Peer]
		sends := a.linkPauses[p.PortID][fabric.Tx] || far[fabric.Rx]
		f := Finding{
			Kind: LinkPauseOn, Severity: Critical, Setting: fabric.LinkPause, Expected: "link-level (802.3x) pause off",
			Remedy: "turn it off at both ends (on a host: ethtool -A PORT rx off tx off), and use PFC for lossless traffic; " +
				"it stops every priority of the link, CNPs too",
		}
		switch {
		case reported && !on:
			continue
		case sends:
			f.Seen = "link-level pause is on: the port has sent such frames within the last hour"
		case on:
			f.Severity, f.Seen = Warning, "link-level pause is on"
		case a.linkPauses[p.PortID][fabric.Rx] && a.peer(p) == nil:
			f.Seen = "link-level pause is on at the far end: the port has received such frames within the last hour"
		default:
			continue
		}
		a.report(p.PortID, f)
	}
}

// linkPauseCandidates are the fabric's ports and their far ends. Where nothing tells a host's
// fabric NICs from its others, those that have counted link-level pause are taken too.
func (a *auditor) linkPauseCandidates() []*fabric.Port {
	inFabric, knownHosts := map[fabric.PortID]bool{}, map[string]bool{}
	for _, p := range a.ports {
		inFabric[p.PortID], inFabric[p.Peer] = true, true
		knownHosts[p.Device] = true
	}
	var candidates []*fabric.Port
	ports := a.Topology.Ports()
	for i := range ports {
		p := &ports[i]
		unplacedNIC := p.Role == fabric.Host && !p.Virtual && !knownHosts[p.Device]
		if inFabric[p.PortID] || unplacedNIC && a.linkPauses[p.PortID].either() {
			candidates = append(candidates, p)
		}
	}
	return candidates
}

func (a *auditor) linkPauseSetting(id fabric.PortID) (on, reported bool) {
	for _, fact := range a.Facts.Of(id) {
		if fact.Name == fabric.LinkPause {
			on, reported = on || fact.Value == "on", true
		}
	}
	return on, reported
}
