// Package verify signs links off: each passes, fails or is untested, from its cabling, settings,
// errors and light at both ends, over a stretch of time.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/internal/support/hostlist"
	"railscope/store"
)

// Result is the judgement of a link.
type Result string

// The results. Only a link that was shown to be good passes.
const (
	Pass     Result = "pass"
	Fail     Result = "fail"
	Untested Result = "untested"
)

// Link is a line of the report.
type Link struct {
	fabric.PortID
	PeerDevice string       `json:"peer_device"`
	PeerPort   string       `json:"peer_port"`
	Rail       fabric.Index `json:"rail"`
	Plane      fabric.Index `json:"plane"`
	Result     Result       `json:"result"`
	// Reasons say why it did not pass.
	Reasons []string `json:"reasons"`
	// Unchecked is what an end does not report, and so had no part in the result.
	Unchecked []string `json:"unchecked"`
	// Load is the peak of the less loaded direction, as a share of the link's speed.
	Load float64 `json:"load"`
	// BER is the pre-FEC ratio of the worse end.
	BER *float64 `json:"ber"`
	fabric.Interval
	// Before is the link in an earlier report.
	Before *Link `json:"before,omitempty"`
}

// Peer is the far end.
func (l *Link) Peer() fabric.PortID { return fabric.PortID{Device: l.PeerDevice, Port: l.PeerPort} }

// Scope picks links. Each part that is given narrows it.
type Scope struct {
	Devices, Ports hostlist.Names
	Rail, Plane    *int
	Pod            string
}

func (s Scope) has(p *fabric.Port, pod string) bool {
	names := func(id fabric.PortID) bool { return s.Devices.Has(id.Device) && s.Ports.Has(id.Port) }
	return (names(p.PortID) || names(p.Peer)) && (s.Pod == "" || strings.EqualFold(s.Pod, pod)) &&
		(s.Rail == nil || fabric.Index(*s.Rail) == p.Rail) && (s.Plane == nil || fabric.Index(*s.Plane) == p.Plane)
}

// Request is what to verify, and how strictly.
type Request struct {
	Scope
	Since fabric.Time
	// MinLoad is the share of its speed that a link must have carried each way.
	MinLoad float64
	// OneEnd lets a link pass of which only one end is read.
	OneEnd bool
}

// ErrEmptyScope is for a scope without links, which must not look like a success.
var ErrEmptyScope = errors.New("no link is in that scope; `railscope topology` lists the ports, and pods come from the plan")

// Run judges each link in the scope, failures first. findings are the audit's of the snapshot.
func Run(ctx context.Context, history *store.Reader, s *audit.Snapshot, findings []audit.Finding, r Request) ([]Link, error) {
	ports := r.pick(s)
	if len(ports) == 0 {
		return nil, ErrEmptyScope
	}
	query := store.RowQuery{Scope: fabric.ScopePort, During: fabric.Interval{Start: r.Since}, Total: true}
	for _, p := range ports {
		query.Ports = append(query.Ports, p.PortID, p.Peer)
	}
	rows, err := history.Rows(ctx, query)
	if err != nil && !errors.Is(err, store.ErrNoHistory) {
		return nil, err
	}
	j := newJudge(s, findings, rows, r)
	links := make([]Link, len(ports))
	for i, p := range ports {
		links[i] = j.judge(p)
	}
	order := []Result{Fail, Untested, Pass}
	slices.SortStableFunc(links, func(a, b Link) int { return slices.Index(order, a.Result) - slices.Index(order, b.Result) })
	return links, nil
}

func (s Scope) pick(snapshot *audit.Snapshot) []*fabric.Port {
	pods := map[fabric.PortID]string{}
	for _, c := range snapshot.Topology.Cables() {
		pods[c.A], pods[c.B] = c.Pod, c.Pod
	}
	return slices.DeleteFunc(append(audit.Links(snapshot), loosePorts(snapshot)...), func(p *fabric.Port) bool {
		return !s.has(p, pods[p.PortID]) && !s.has(p, pods[p.Peer])
	})
}

// loosePorts have no known far end, but should not be passed over: their planned cable
// has gone elsewhere, or they are up without LLDP or a plan.
func loosePorts(s *audit.Snapshot) []*fabric.Port {
	return slices.DeleteFunc(audit.Ports(s), func(p *fabric.Port) bool {
		return !p.Peer.IsZero() || p.Planned.IsZero() && s.State(p.PortID) != audit.Up
	})
}

// Summary counts the results.
func Summary(links []Link) string {
	counts := map[Result]int{}
	for _, l := range links {
		counts[l.Result]++
	}
	return fmt.Sprintf("%d pass, %d fail, %d untested", counts[Pass], counts[Fail], counts[Untested])
}
