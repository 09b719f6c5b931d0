package actions

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"railscope/fabric"
	"railscope/internal/operate/health"
	"railscope/internal/support/api"
	"railscope/internal/support/wait"
	"railscope/sources"
)

// releaseSeenWithin is how long a release waits for the verdict to follow it, which may take another collector.
const releaseSeenWithin = 8 * time.Second

// Released is the answer to a release.
type Released struct {
	Node     string      `json:"node"`
	Clusters []ClusterID `json:"clusters"`
	// NICs are the lost ports that no longer count against the node.
	NICs []string `json:"nics,omitempty"`
	// Status is the node's health, of which a release changes only what lost NICs made of it.
	Status health.Status `json:"status,omitempty"`
}

var errNotHeld = errors.New("railscope does not hold it")

// Register adds the route.
func (a *Actor) Register(router *api.Router) {
	router.Handle("POST /api/v1/health/nodes/{node}/release", api.Admin, api.JSON(a.release))
}

func (a *Actor) release(r *http.Request) (Released, error) {
	answer := Released{Node: r.PathValue("node"), Clusters: []ClusterID{}}
	refusal := api.Errorf(http.StatusNotFound, "no scheduler in the configuration has a node %.80q, and no such node has lost a NIC", answer.Node)
	verdict, known := a.deps.Health(answer.Node)
	for _, w := range a.current() {
		node, err := w.release(r.Context(), fabric.Now(), answer.Node, api.UserOf(r))
		if node != nil && !known {
			verdict = w.verdict(*node) // the fabric may know it by its address
		}
		switch {
		case errors.Is(err, errNotHeld), errors.Is(err, sources.ErrNotOurs):
			refusal = api.Errorf(http.StatusConflict, "%.80s is left as it is in %s: %v", answer.Node, w.Scheduler, err)
		case err != nil && node != nil:
			return answer, err
		case err != nil:
			refusal = api.Errorf(http.StatusServiceUnavailable, "%s cluster %s: %v", w.Scheduler, w.Name, err)
		case node != nil:
			answer.Clusters = append(answer.Clusters, w.ClusterID)
		}
	}
	answer.NICs = a.deps.ReleaseNICs(verdict.Name, api.UserOf(r))
	if len(answer.Clusters)+len(answer.NICs) == 0 {
		return answer, refusal
	}
	if answer.NICs != nil {
		verdict = a.awaitRelease(r.Context(), verdict.Name)
	}
	answer.Status = verdict.Status
	return answer, nil
}

// awaitRelease returns a node's verdict once lost NICs are out of it, or the wait is over.
func (a *Actor) awaitRelease(ctx context.Context, node string) health.Verdict {
	ctx, cancel := context.WithTimeout(ctx, releaseSeenWithin)
	defer cancel()
	var v health.Verdict
	for range wait.NowAndEvery(ctx, 100*time.Millisecond) {
		v, _ = a.deps.Health(node)
		if !slices.ContainsFunc(v.Reasons, func(r health.Reason) bool { return r.Traits().Link == fabric.LinkLosesNIC }) {
			break
		}
	}
	return v
}
