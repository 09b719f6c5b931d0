package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"railscope/fabric"
	"railscope/internal/operate/health"
	"railscope/sources"
)

const (
	author = "railscope"
	// listPeriod is how soon what people do at the scheduler is noticed. Each action lists the nodes first.
	listPeriod = 15 * fabric.Second
	retryAfter = 10 * fabric.Second
	// firstMove lets the maintenance windows that have just been read reach the verdicts.
	firstMove = 3 * fabric.Second
	// warmUp gives diagnosis time to find a fault again after a start, before any node is returned.
	warmUp = 30 * fabric.Second
	// repeatFactor is how many times more traffic a repeat offender has to carry.
	repeatFactor = 10
)

// A warden acts on one cluster.
type warden struct {
	Cluster
	config Config
	deps   Deps
	gauges atomic.Pointer[gauges]

	mu sync.Mutex
	// records is nil until the history has been read, and again when the lead is lost.
	records                  map[string]*record
	began, listedAt, retryAt fabric.Time
	nodes                    []sources.Node
	failure                  string
	told                     map[string]telling
}

type gauges struct{ held, waiting, limit, failing int }

// step brings the cluster in line with the nodes' health.
func (w *warden) step(ctx context.Context, now fabric.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config.Mode == Off || !w.deps.Leads() {
		w.records = nil
		w.gauges.Store(nil)
		return
	}
	if now < w.retryAt {
		return
	}
	p, err := w.prepare(ctx, now)
	if err != nil {
		w.retryAt = now + retryAfter/2
		if err.Error() != w.failure && ctx.Err() == nil {
			w.deps.Log.Warn("actions wait", "scheduler", w.Scheduler, "cluster", w.Name, "error", err)
		}
		last := *cmp.Or(w.gauges.Load(), new(gauges))
		last.failing, w.failure = 1, err.Error()
		w.gauges.Store(&last)
		return
	}
	w.failure = ""
	for _, m := range p.moves {
		if w.deps.Leads() && ctx.Err() == nil {
			w.make(ctx, now, m)
		}
	}
	w.report(now, p)
	w.publish(ctx, now)
}

// prepare never plans a move from an old list of nodes.
func (w *warden) prepare(ctx context.Context, now fabric.Time) (p plan, err error) {
	if w.records == nil {
		err := w.restore(ctx, now)
		if err != nil {
			return p, fmt.Errorf("earlier actions and maintenance windows cannot be read: %w", err)
		}
	}
	if now-w.listedAt < listPeriod {
		p = w.plan(now)
		if len(p.moves) == 0 {
			return p, nil
		}
	}
	nodes, err := w.Source.Nodes(ctx)
	if err != nil {
		return p, err
	}
	w.nodes, w.listedAt = nodes, now
	w.noticeOthers(now)
	return w.plan(now), nil
}

func (w *warden) restore(ctx context.Context, now fabric.Time) error {
	notes, err := w.deps.History(ctx)
	if err != nil {
		return err
	}
	w.records, w.began, w.listedAt, w.told = map[string]*record{}, now, 0, map[string]telling{}
	for _, note := range notes {
		var d detail
		err := json.Unmarshal([]byte(note.Detail), &d)
		if w.config.Mode == Enforce && err == nil && d.ClusterID == w.ClusterID && !d.DryRun {
			w.record(note.Subject).apply(note.Start, d)
		}
	}
	return nil
}

func (w *warden) record(node string) *record {
	if w.records[node] == nil {
		w.records[node] = new(record)
	}
	return w.records[node]
}

func (w *warden) verdict(node sources.Node) health.Verdict {
	for _, name := range []string{node.Name, node.Address} {
		if v, ok := w.deps.Health(name); ok {
			return v
		}
	}
	return health.Verdict{}
}

// note is the only way in which a record changes, so that the history gives the same one.
func (w *warden) note(now fabric.Time, by, node string, d detail, text string) {
	d.ClusterID = w.ClusterID
	d.DryRun = w.config.Mode == DryRun && by == author
	if w.records != nil {
		w.record(node).apply(now, d)
	}
	w.deps.Log.Info("action", "action", d.Action, "node", node, "scheduler", w.Scheduler, "cluster", w.Name, "dry_run", d.DryRun, "by", by, "why", text)
	w.deps.Add(&fabric.Batch{Notes: []fabric.Note{d.note(now, by, node, text)}})
}

// noticeOthers takes in what people have done at the scheduler. Their word stands.
func (w *warden) noticeOthers(now fabric.Time) {
	for i, node := range w.nodes {
		r := w.record(node.Name)
		switch {
		case w.config.Mode == DryRun:
			w.nodes[i].HeldByUs = r.charged != nil
		case node.HeldByUs && r.charged == nil && r.attempted != nil:
			w.note(now, author, node.Name, *r.attempted, "The hold took effect in spite of its error.")
		case node.HeldByUs || r.charged == nil:
		case node.HeldByOther:
			w.note(now, "scheduler", node.Name, detail{Action: takenOver}, "Someone else now holds the node: "+node.Reason)
		default:
			w.note(now, "scheduler", node.Name, r.joined(charge(pardoned, w.verdict(node))), "Someone else returned the node to service.")
		}
	}
}

func (w *warden) make(ctx context.Context, now fabric.Time, m move) {
	var err error
	r := w.record(m.node.Name)
	switch {
	case w.config.Mode == DryRun:
	case m.Action == returned:
		err = w.Source.Release(ctx, m.node.Name)
	default:
		err, r.attempted = w.Source.Hold(ctx, m.node.Name, m.text), &m.detail
	}
	if err == nil {
		m.node.HeldByUs, r.failure, r.attempted = m.Action != returned, "", nil
		w.note(now, author, m.node.Name, m.detail, m.text)
		return
	}
	r.retryAt = now + retryAfter
	if errors.Is(err, sources.ErrNotOurs) || ctx.Err() != nil {
		return // the next list of nodes tells the rest
	}
	// A call that timed out may have worked, and then counts towards the cap.
	w.listedAt = 0
	if err.Error() != r.failure {
		r.failure = err.Error()
		w.note(now, author, m.node.Name, detail{Action: failed}, fmt.Sprintf("Could not %s the node: %v", m.Action, err))
	}
}

func (w *warden) report(now fabric.Time, p plan) {
	g := &gauges{waiting: p.waiting, limit: w.config.limit(len(w.nodes))}
	for _, node := range w.nodes {
		if node.HeldByUs {
			g.held++
		}
		r := w.record(node.Name)
		if r.failure != "" && now <= r.retryAt+retryAfter {
			g.failing = 1
		}
	}
	was := w.gauges.Swap(g)
	if g.waiting > 0 && (was == nil || was.waiting == 0) {
		w.note(now, author, w.Name, detail{Action: capped},
			fmt.Sprintf("The cap of %d of %d nodes is reached, and %d more unhealthy nodes stay in service.", g.limit, len(w.nodes), g.waiting))
	}
}

// release returns a node for a person. The node is nil if the cluster has no such node.
func (w *warden) release(ctx context.Context, now fabric.Time, name, by string) (*sources.Node, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	nodes, err := w.Source.Nodes(ctx)
	i := slices.IndexFunc(nodes, func(n sources.Node) bool { return n.Name == name })
	if i < 0 {
		i = slices.IndexFunc(nodes, func(n sources.Node) bool { return fabric.DeviceKey(n.Name) == fabric.DeviceKey(name) })
	}
	if err != nil || i < 0 {
		return nil, err
	}
	node := nodes[i]
	switch {
	case node.HeldByUs:
	case node.HeldByOther:
		return &node, fmt.Errorf("%w (%.200q)", sources.ErrNotOurs, node.Reason)
	default:
		return &node, errNotHeld
	}
	err = w.Source.Release(ctx, node.Name)
	if err != nil {
		return &node, err
	}
	w.listedAt = 0
	w.note(now, by, node.Name, charge(pardoned, w.verdict(node)), "Returned to service by hand.")
	return &node, nil
}
