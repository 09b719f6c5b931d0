package collector

import (
	"context"
	"errors"

	"railscope/fabric"
	"railscope/internal/site/topology"
	"railscope/store"
)

// Site returns the topology and facts of a past time as stored. For the present (zero) it sets what devices
// last said against the plan as it is now, so it works before anything has been collected. warn is as for Plan.
func (c Config) Site(ctx context.Context, history *store.Reader, at fabric.Time, warn func(error)) (fabric.Site, error) {
	var site fabric.Site
	cables, err := c.Plan(warn)
	if err != nil {
		return site, err
	}
	site.Topology, err = history.Topology(ctx, at)
	if err == nil {
		site.Facts, err = history.Facts(ctx, at)
	}
	hasPlan := c.Topology.Plan != ""
	if errors.Is(err, store.ErrNoHistory) && hasPlan {
		site.Topology, site.Facts, err = fabric.NewTopology(nil, nil), fabric.NewFacts(nil), nil
	}
	if err == nil && at == 0 && hasPlan {
		site.Topology = topology.Rebuild(site, cables, c.Topology.Rules)
	}
	return site, err
}
