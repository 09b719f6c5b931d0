package collector

import (
	"maps"
	"slices"

	"railscope/fabric"
)

// readTargets runs the sources of the wanted targets that are this collector's to read. A new device starts
// from its saved values and any facts given. One that goes is spooled to its last reading, and then released.
// The caller holds c.reloading.
func (c *Collector) readTargets(facts *fabric.Facts) {
	var own []target
	before, added := c.targets.devices(), map[string]bool{}
	removed := c.targets.devices()
	for _, t := range c.wanted {
		if c.shard == nil || c.shard.Holds(t.Name) {
			own = append(own, t)
			if !before[t.Name] {
				added[t.Name] = true
			}
			delete(removed, t.Name)
		}
	}
	if len(added) > 0 {
		saved, err := c.store.Saved(slices.Collect(maps.Keys(added))...)
		if err != nil {
			c.log.Error("saved values cannot be read, so some devices start from their next reading", "error", err)
		}
		c.normalizer.Restore(saved)
	}
	c.sweeping.Lock()
	defer c.sweeping.Unlock()
	c.targets.set(own)
	if facts != nil {
		c.normalizer.RestoreFacts(facts)
	}
	for name := range removed {
		c.normalizer.Retire(name)
	}
	for more := len(removed) > 0; more; {
		more = c.sweep(c.normalizer.Sweep)
	}
	c.forget(removed)
}

// stopTargets stops every source for good. The sweeps that follow spool the rest.
func (c *Collector) stopTargets() {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	c.stopped = true
	c.targets.set(nil)
}

// abandonTargets stops every source and spools nothing more of them, since other collectors have taken them over.
func (c *Collector) abandonTargets() {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	c.sweeping.Lock()
	defer c.sweeping.Unlock()
	devices := c.targets.devices()
	c.targets.set(nil)
	c.forget(devices)
	c.normalizer.DropJobSamples()
}

// forget releases devices. Those that another collector will read stay in the topology.
func (c *Collector) forget(devices map[string]bool) {
	if len(devices) == 0 {
		return
	}
	wanted := kindsOf(c.wanted)
	for name := range devices {
		if _, moves := wanted[name]; moves {
			c.normalizer.HandOver(name)
		} else {
			c.normalizer.Forget(name)
		}
	}
}
