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

// A telling is what a scheduler has been told about a node.
type telling struct {
	sources.NodeHealth
	failed bool
	due    fabric.Time
}

// publish shows health where the scheduler can. It has no effect on scheduling, so it has no cap.
func (w *warden) publish(ctx context.Context, now fabric.Time) {
	scheduler, ok := w.Source.(sources.HealthPublisher)
	if !ok || w.config.Mode == DryRun {
		return
	}
	deadline := time.Now().Add(publishBudget)
	for _, node := range w.nodes {
		v, last := w.verdict(node), w.told[node.Name]
		next := telling{NodeHealth: sources.NodeHealth{Status: string(v.Status), Message: v.Message()}, due: now + republishAfter}
		// At a start every node is unknown for a moment, which is not worth two writes to each.
		early := v.Status == health.Unknown && now-w.began < warmUp
		if v.Status == "" || early || now < last.due && (last.failed || last.NodeHealth == next.NodeHealth) {
			continue
		}
		if time.Now().After(deadline) || !w.deps.Leads() {
			return
		}
		err := scheduler.Publish(ctx, node.Name, next.NodeHealth)
		if err != nil {
			next = (telling{last.NodeHealth, true, now + fabric.Minute})
			if !last.failed && ctx.Err() == nil {
				w.deps.Log.Warn("cannot publish a node's health", "node", node.Name, "cluster", w.Name, "error", err)
			}
		} else if next.Status != last.Status && (last.Status != "" || v.Status != health.Healthy) {
			w.note(now, author, node.Name, detail{Action: published}, next.Status+": "+next.Message)
		}
		w.told[node.Name] = next
	}
}
