package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"railscope/sources"
	"railscope/sources/internal/scheduler"
)

const (
	// reasonPrefix marks a drain as ours. A node has one reason, so whoever writes another takes the drain over.
	reasonPrefix    = "railscope:"
	maxReasonLength = 200
)

var _ sources.Scheduler = (*Source)(nil)

func (r *reply) addNode(data []byte) {
	var w struct {
		Name, Address, Hostname, Reason string
		State                           flags
		Flags                           flags `json:"state_flags"`
	}
	err := json.Unmarshal(data, &w)
	if err != nil || w.Name == "" || len(w.State) == 0 {
		r.skipped = append(r.skipped, fmt.Errorf("node %.80q: %w", w.Name, cmp.Or(err, errors.New("it has no name or no state"))))
		return
	}
	state := slices.Concat(w.State, w.Flags)
	reason, marked := strings.CutPrefix(w.Reason, reasonPrefix)
	node := sources.Node{Name: w.Name, Address: cmp.Or(w.Address, w.Hostname, w.Name), Reason: w.Reason}
	node.HeldByUs = marked && state.has("drain")
	if node.HeldByUs {
		node.Reason = strings.TrimSpace(reason)
	}
	// "scontrol reboot asap" relies on the drain, and leaves its reason as it was.
	node.HeldByOther = !marked && state.has("drain") || state.has("down", "fail", "future", "reboot_requested", "reboot_issued")
	r.nodes = append(r.nodes, node)
}

// Nodes lists every node, by name.
func (s *Source) Nodes(ctx context.Context) ([]sources.Node, error) {
	answer, err := within(ctx, s.cfg.Timeout, s.client.nodes)
	if err != nil {
		return nil, err
	}
	return answer.sortedNodes()
}

// sortedNodes gives no partial list, since a cap on drains is a share of the whole.
func (r reply) sortedNodes() ([]sources.Node, error) {
	if len(r.skipped) > 0 {
		return nil, r.skipped[0]
	}
	slices.SortFunc(r.nodes, func(a, b sources.Node) int { return cmp.Compare(a.Name, b.Name) })
	return r.nodes, nil
}

// Hold drains a node.
func (s *Source) Hold(ctx context.Context, name, reason string) error {
	// scontrol drops a quotation mark at the end of a reason.
	reason = scheduler.Line(strings.ReplaceAll(reason, `"`, "'"), maxReasonLength)
	node, err := s.actionable(ctx, name)
	if err != nil || node.HeldByUs && node.Reason == reason {
		return err
	}
	return s.setState(ctx, name, "DRAIN", strings.TrimSpace(reasonPrefix+" "+reason))
}

// Release clears our drain. It never uses RESUME, which would also revive a node that is down.
func (s *Source) Release(ctx context.Context, name string) error {
	node, err := s.actionable(ctx, name)
	if err != nil || !node.HeldByUs {
		return err
	}
	return s.setState(ctx, name, "UNDRAIN", "")
}

// actionable lets through only the exact name of one node, where Slurm would also take ALL or a range.
func (s *Source) actionable(ctx context.Context, name string) (sources.Node, error) {
	nodes, err := s.Nodes(ctx)
	if err != nil {
		return sources.Node{}, err
	}
	i := slices.IndexFunc(nodes, func(n sources.Node) bool { return n.Name == name })
	switch {
	case i < 0:
		return sources.Node{}, fmt.Errorf("node %.80q: %w", name, sources.ErrUnknownNode)
	case nodes[i].HeldByOther:
		return sources.Node{}, fmt.Errorf("node %s: %w (%.200q)", name, sources.ErrNotOurs, nodes[i].Reason)
	}
	return nodes[i], nil
}

func (s *Source) setState(ctx context.Context, name, state, reason string) error {
	_, err := within(ctx, s.cfg.Timeout, func(ctx context.Context) (reply, error) {
		return reply{}, s.client.setState(ctx, name, state, reason)
	})
	if err != nil {
		return fmt.Errorf("setting node %s to %s, which needs a Slurm administrator's rights: %w", name, state, err)
	}
	return nil
}
