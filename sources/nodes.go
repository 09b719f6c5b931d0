package sources

import (
	"context"
	"errors"
)

// ErrNotOurs is the answer to holding or releasing a node that someone else holds. Nothing was changed.
var ErrNotOurs = errors.New("someone else holds the node")

// ErrUnknownNode is the answer to acting on a node that the scheduler does not have.
var ErrUnknownNode = errors.New("the scheduler has no such node")

// Node is a host as its scheduler sees it now.
type Node struct {
	// Name is the scheduler's, and is what actions take.
	Name string
	// Address is the host name or IP address at which the scheduler reaches the node.
	Address string
	// HeldByUs and HeldByOther say who keeps new jobs off the node. Both are read from the scheduler,
	// so they survive our restarts. Both are true where someone has added a hold to ours.
	HeldByUs, HeldByOther bool
	// Reason is what was given to Hold, or else what the other holder says.
	Reason string
}

// Scheduler is how a scheduler is acted on. It is safe for concurrent use, and each call asks the
// scheduler itself, so it works without the source's Run. It has no policy: no cap and no dry run.
type Scheduler interface {
	// Nodes lists every node, by name.
	Nodes(ctx context.Context) ([]Node, error)
	// Hold keeps new jobs off a node and lets those that run finish. A repeat only updates the reason.
	// It returns ErrNotOurs if someone else holds the node.
	Hold(ctx context.Context, node, reason string) error
	// Release undoes our hold and never another's. It does nothing to a free node,
	// and returns ErrNotOurs if the node stays as it is because someone else holds it.
	Release(ctx context.Context, node string) error
}

// NodeHealth is a node's health as a scheduler's users are told it.
type NodeHealth struct {
	// Status is healthy, degraded, unhealthy or unknown.
	Status string
	// Message says why, in a sentence.
	Message string
}

// HealthPublisher is a Scheduler that can show a node's health, whether or not the node is held.
type HealthPublisher interface {
	// Publish has no effect on scheduling. A repeat writes nothing.
	Publish(ctx context.Context, node string, health NodeHealth) error
}
