package diagnose

import "railscope/fabric"

// linkHistory is what a port has shown of its link, for longer than the window.
type linkHistory struct {
	// wasUp tells a link that failed from one that never worked. downAt is when it last failed.
	wasUp, isDown bool
	downAt        tick
	// beganDown says that it was down when it was first seen, and upAt when it then came up.
	beganDown bool
	upAt      tick
	// lostUntil is when its host last lacked it.
	lostUntil tick
	// darkAt and unlockedAt are when a lane of its module last had no signal, and no lock on one.
	darkAt, unlockedAt tick
}

func (s *sample) addLinkState() {
	up, stated := s.values.Get(fabric.PortUp)
	carried := s.values.OrZero(fabric.PortRxBytes) > 0
	if s.isBringUp(up > 0 || carried) {
		if stated {
			s.put(linkDown, 0)
		}
		return
	}
	downs := s.events(linkDowns, fabric.PortLinkDowns)
	s.wasUp = s.wasUp || up > 0 || downs > 0 || carried
	s.beganDown = s.beganDown || stated && !s.wasUp
	down := stated && up == 0 && s.wasUp
	if stated {
		s.put(linkDown, indicator(down))
	}
	if s.last == s.head {
		if !s.isDown && (down || downs > 0) {
			s.downAt = s.first
		}
		s.isDown = down || s.isDown && !stated
	}
	s.note(symptomDown, down || downs > 0)
}

// isBringUp reports whether a sample is of the time until a link first worked. A driver may count a
// down as it opens a port, and a sample of that time may come again, revised, once the link is up.
func (s *sample) isBringUp(works bool) bool {
	if s.beganDown && !s.wasUp && works {
		s.wasUp, s.upAt = true, s.last
	}
	return s.beganDown && (!s.wasUp || s.last <= s.upAt)
}

func (w *window) addOptic(row *fabric.Row) {
	p := w.port(row.Series.PortID)
	if p == nil {
		return
	}
	if row.Values.OrZero(fabric.OpticRxSignalLost) > 0 {
		p.darkAt = max(p.darkAt, w.tickAt(row.End))
	}
	if row.Values.OrZero(fabric.OpticRxLockLost) > 0 {
		p.unlockedAt = max(p.unlockedAt, w.tickAt(row.End))
	}
}

// downReasons say who gave each item of fabric.LinkDownReason.
var downReasons = []struct{ item, words string }{
	{"local", "by its own account"}, {"remote", "as the far end told it"}, {"wjh", "by What Just Happened"},
}

// noteCauses quotes what one end of a lost link says of why it went.
func (r *draftIncident) noteCauses(end *port) {
	if r.w.site.Facts.Get(end.PortID, fabric.LinkAdmin) == "down" {
		r.note("%s is shut down in its configuration.", end.PortID)
	}
	for _, reason := range downReasons {
		text := r.w.site.Facts.Item(end.PortID, fabric.LinkDownReason, reason.item)
		if text != "" {
			r.note("The reason why %s last went down is %q, %s.", end.PortID, text, reason.words)
		}
	}
	for _, module := range end.device.ports {
		isCage := module.Virtual && fabric.IsBreakoutOf(end.Port.Port, module.Port.Port)
		switch {
		case module != end && !isCage:
		case module.darkAt >= r.first:
			r.note("The module of %s received no light on a lane, so look at the fibre and the far end's laser.", module.PortID)
		case module.unlockedAt >= r.first:
			r.note("The module of %s could not lock on the signal of a lane, so look for a poor signal or a speed mismatch.", module.PortID)
		}
	}
}
