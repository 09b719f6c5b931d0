package explain

import (
	"slices"

	"railscope/fabric"
	"railscope/internal/support/spans"
)

// To clear the fabric wrongly does the most harm, so each of these is enough to withhold that verdict.

const (
	// notableSlowdown is the loss to an incident that must be ruled out before the fabric is cleared.
	notableSlowdown = 0.2
	// clearRise is how many times its usual amount for each byte a sign of trouble must reach.
	clearRise = 3
)

// reasonToDoubt says why the fabric cannot be cleared though no incident is to blame, or is empty.
func (j *judge) reasonToDoubt(slow []SlowPeriod) string {
	unjudged := j.longestUnjudged()
	if unjudged != nil {
		return unjudgedReason(unjudged)
	}
	parts := unexplainedSpans(slow)
	if len(parts) == 0 {
		return ""
	}
	trouble := j.troubleDuring(parts, j.untroubled(slow))
	switch {
	case trouble != "":
		return "while it was slow its ports " + trouble + ", but no incident names a cause"
	case j.linkSlowedDuring(parts):
		return "while it was slow a link on its paths ran below its speed, though the times do not match"
	case !j.couldSeeLoss():
		return "it was slow, and packet loss could not have been seen, since not all of its NICs' counters are read"
	}
	return ""
}

// troubleDuring says, if it is so, that the job's ports were far more troubled in parts than in the rest of the run.
// Trouble is counted for each byte, since a job that is held back sends less.
func (j *judge) troubleDuring(parts, rest spans.Set) string {
	const (
		manySigns, farMore = 100, 10
		// leastPause is a share of time, and leastMarks and leastCNPs are for each packet.
		leastPause, leastMarks, leastCNPs = 0.02, 0.02, 1e-4
		packetBytes                       = 4096
	)
	for _, l := range j.sortedLanes() {
		sum, usual := j.lanes[l].over(parts...), j.lanes[l].over(rest...)
		rose := func(q quantity) bool { return sum[q]/sum[work] > clearRise*orZero(usual[q]/usual[work]) }
		paused, packets := greatestKnown(sum.perSecond(pausedRx), sum.perSecond(pausedTx)), sum[work]/packetBytes
		pausedMore := func(q quantity) bool { return sum.perSecond(q) >= leastPause+orZero(usual.perSecond(q)) && rose(q) }
		switch {
		case pausedMore(pausedRx), pausedMore(pausedTx):
			return "were paused " + percent(min(1, paused)) + " of the time"
		case sum[marks] > leastMarks*packets && sum[marks] >= manySigns && rose(marks):
			return "received ECN marks on " + percent(min(1, sum[marks]/packets)) + " of their packets"
		case sum[cnps] > leastCNPs*packets && sum[cnps] >= manySigns && rose(cnps):
			return "were told to slow down by " + number(sum[cnps]) + " CNPs"
		}
	}
	sum := j.wire.over(parts...)
	if sum[lossSigns] >= manySigns && sum.perSecond(lossSigns) > farMore*orZero(j.wire.over(rest...).perSecond(lossSigns)) {
		return "counted " + sum.spellLossSigns()
	}
	return ""
}

func (j *judge) linkSlowedDuring(parts spans.Set) bool {
	return slices.ContainsFunc(j.suspects, func(s *suspect) bool {
		return s.Kind.Traits().Link == fabric.LinkSlows && len(parts.Within(s.during)) > 0
	})
}

// couldSeeLoss reports whether every NIC of the job was read. Switches do not see packets that vanish.
func (j *judge) couldSeeLoss() bool {
	for _, a := range j.Run.Allocations {
		port := j.footprint.topology.Port(fabric.PortID{Device: a.Node, Port: a.Port})
		if port != nil && !port.Measured {
			return false
		}
	}
	return j.wire.reported[lossSigns]
}
