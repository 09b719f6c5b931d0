package diagnose

import "railscope/fabric"

// PFC stops the RoCE queue and link-level pause stops every queue, so the pause signals hold the greater of
// the two. They come in different rows, in either order.

func (s *sample) addPFC(d fabric.Direction) {
	if s.timed && !s.values.Has(fabric.QueuePauseRxSeconds+fabric.Counter(d)) {
		return // the duration is yet to come, and the frames would overstate it
	}
	share, ok := fabric.PausedShare(s.values, d, s.seconds, s.speed)
	if !ok {
		return
	}
	s.countsPFC = true
	if link := s.at(linkPauseRx+signal(d), s.last); link > 2*share {
		share = link
	} else if link > 0 {
		s.fill(linkPauseRx+signal(d), 0) // some switches count PFC frames as link-level pause too
	}
	s.putPause(d, share)
}

func (s *sample) addLinkPause(d fabric.Direction) {
	share, ok := fabric.LinkPausedShare(s.values, d, s.seconds, s.speed)
	s.usesLinkPause = s.usesLinkPause || share > 0
	if !ok || !s.usesLinkPause {
		return
	}
	if s.values.Has(fabric.PortLinkPauseRxSeconds + fabric.Counter(d)) {
		s.timed = s.timed || !s.countsPFC
	} else if s.timed && !s.standsStill(d, share) {
		share = 0 // beside durations, what frames could have covered counts only where the traffic bears it out
	}
	pfc := orZero(s.at(pauseRx+signal(d), s.last))
	if s.at(linkPauseRx+signal(d), s.last) > 0 {
		pfc = 0 // it is this counter's own, from an earlier version of the sample
	}
	if share > 2*pfc || pfc == 0 {
		s.put(linkPauseRx+signal(d), min(1, share))
		s.putPause(d, share)
	}
}

func (s *sample) putPause(d fabric.Direction, share float64) {
	s.put(pauseRx+signal(d), min(1, share))
	s.note(symptomPaused+symptom(d), share >= fabric.TroubleShare || s.holdsBack(d, share))
	s.note(symptomStalled, s.standsStill(d, share))
}

// holdsBack reports whether a pause, however short, may be a good part of the time in which its link was busy.
func (s *sample) holdsBack(d fabric.Direction, share float64) bool {
	return share >= leastLoad && !(busyShare(share, s.at(txLoad+signal(d), s.last)) < slowBusyShare)
}

// standsStill reports whether a pause for a share of the time has stopped the traffic that it is against.
func (s *sample) standsStill(d fabric.Direction, share float64) bool {
	return share >= stalledShare && !(s.at(txLoad+signal(d), s.last) >= stalledLoad)
}
