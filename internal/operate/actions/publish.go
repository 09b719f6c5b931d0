package actions

import (
	"context"
	"time"

	"railscope/fabric"
	"railscope/internal/operate/health"
	"railscope/sources"
)

const (
	// publishBudget keeps a large cluster's first round from delaying a hold.
	publishBudget = time.Second
	// republishAfter restores what someone has removed, or what a node lost by registering again.
	republishAfter = 10 * fabric.Minute
)

// A publishedStatus is what a scheduler has been told about a node.
type publishedStatus struct {
	sources.NodeHealth
	failed bool
	due    fabric.Time
}

// publish shows health where the scheduler can. It has no effect on scheduling, so it has no cap.
func (ctl *controller) publish(ctx context.Context, now fabric.Time) {
	scheduler, ok := ctl.Source.(sources.HealthPublisher)
	if !ok || ctl.config.Mode == DryRun {
		return
	}
	deadline := time.Now().Add(publishBudget)
	for _, node := range ctl.nodes {
		v, last := ctl.verdict(node), ctl.published[node.Name]
		next := publishedStatus{NodeHealth: sources.NodeHealth{Status: string(v.Status), Message: v.Message()}, due: now + republishAfter}
		// At a start every node is unknown for a moment, which is not worth two writes to each.
		early := v.Status == health.Unknown && now-ctl.began < warmUp
		notDue := now < last.due && (last.failed || last.NodeHealth == next.NodeHealth)
		if v.Status == "" || early || notDue {
			continue
		}
		if time.Now().After(deadline) || !ctl.deps.Leads() {
			return
		}
		err := scheduler.Publish(ctx, node.Name, next.NodeHealth)
		if err != nil {
			next = publishedStatus{last.NodeHealth, true, now + fabric.Minute}
			if !last.failed && ctx.Err() == nil {
				ctl.deps.Log.Warn("cannot publish a node's health", "node", node.Name, "cluster", ctl.Name, "error", err)
			}
		} else if next.Status != last.Status && (last.Status != "" || v.Status != health.Healthy) {
			ctl.note(now, author, node.Name, detail{Action: published}, next.Status+": "+next.Message)
		}
		ctl.published[node.Name] = next
	}
}
