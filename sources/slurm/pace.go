package slurm

import (
	"context"
	"slices"
	"time"
)

// A list of all jobs holds the controller's job lock while it is packed, so it is asked for sparingly.
const (
	defaultInterval = 5 * time.Second
	// blindInterval is the default for a Slurm that cannot list states alone.
	blindInterval = 15 * time.Second
	// intervalsUnchanged bounds the time between lists, since a resize changes no state.
	intervalsUnchanged = 12
	// restFactor keeps lists to a twentieth of the time, up to longestRest.
	restFactor  = 20
	longestRest = 2 * time.Minute
	// statesRetry is how soon an upgrade is noticed of a Slurm that cannot list states.
	statesRetry = 10 * time.Minute
)

// A pacer decides at each interval whether to list all jobs.
type pacer struct {
	interval time.Duration
	// chosen says that the user set the interval, which then holds whatever a list costs.
	chosen bool
	// states is a cheap question: the sorted IDs and states of the jobs that are not pending.
	states func(context.Context) ([]string, error)
	now    func() time.Time

	// known is the states as of the last list, if that worked and current is set.
	known                               []string
	current                             bool
	listedAt, restUntil, askForStatesAt time.Time
}

// step calls list if that is due, and reports whether Slurm was asked anything.
func (p *pacer) step(ctx context.Context, list func(context.Context) error) (asked bool, err error) {
	began := p.now()
	if began.Before(p.restUntil) {
		return false, nil
	}
	// The states come first, so that what changes during the list shows at the next step.
	var states []string
	hasStates, refused := false, false
	if !began.Before(p.askForStatesAt) {
		states, err = p.states(ctx)
		hasStates, refused = err == nil, err != nil
	}
	unchanged := hasStates && p.current && slices.Equal(states, p.known)
	if unchanged && began.Sub(p.listedAt) < intervalsUnchanged*p.interval {
		return true, nil
	}
	listBegan := p.now()
	err = list(ctx)
	ended := p.now()
	p.known, p.current, p.listedAt = states, hasStates && err == nil, began
	if refused && err == nil {
		p.askForStatesAt = ended.Add(statesRetry)
	}
	if !p.chosen {
		p.restUntil = ended.Add(restAfter(ended.Sub(listBegan), hasStates, err != nil))
	}
	return true, err
}

func restAfter(took time.Duration, hasStates, failed bool) time.Duration {
	rest := min(restFactor*took, longestRest)
	switch {
	case failed:
		return min(rest, blindInterval) // the time was spent waiting, and jobs must be seen soon after an outage
	case !hasStates:
		return max(rest, blindInterval-defaultInterval) // the next interval adds the rest
	}
	return rest
}
