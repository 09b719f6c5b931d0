package diagnose

// watchdogActs reports whether the PFC watchdog fired in a tick, or held the queue to be in a storm.
func (p *port) watchdogActs(t tick) bool { return p.at(watchdogs, t) > 0 || p.at(watchdogHolds, t) > 0 }

func (r *draftIncident) noteWatchdog(p *port) {
	dropped := counted(max(r.sum(p.series(queueDrops)), r.sum(p.series(stallDrops))), "packet")
	fired, held := r.sum(p.series(watchdogs)), r.count(p.series(watchdogHolds).positive)
	switch {
	case fired > 0:
		r.note("The PFC watchdog on %s fired %s and dropped %s.", p.PortID, counted(fired, "time"), dropped)
	case held > 0:
		r.note("The PFC watchdog on %s held its queue to be stuck for %.0f s, and dropped %s.", p.PortID, r.w.seconds(held), dropped)
	}
}
