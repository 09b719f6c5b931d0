package normalize

import (
	"errors"
	"fmt"
	"slices"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// An event's slot holds its rule and a hash of its key, so that nothing is kept for each of its paths.
const (
	firstEventSlot = firstFactSlot + eventSlots
	eventSlots     = 1 << 29
	maxEventRules  = 32
)

// An eventLog turns the events of one feed into facts.
type eventLog struct {
	feed  *Feed
	rules []*profile.Rule
	// open is the event whose leaves are being read. A device sends them all in one message.
	open    event
	tallies *dropTallies
	// unswept is where in the device's changes each fact's latest one stands, if no sweep has taken it.
	unswept   map[*fact]int
	expiredAt fabric.Time
}

func (f *Feed) resolveEvent(match profile.Match) fabric.Slot {
	if f.events == nil {
		f.events = &eventLog{feed: f, tallies: newDropTallies(), unswept: map[*fact]int{}}
	}
	l := f.events
	if !slices.Contains(l.rules, match.Rule) {
		if len(l.rules) == maxEventRules {
			f.problems["events"] = errTooManyEventRules
			return fabric.NoSlot
		}
		l.rules = append(l.rules, match.Rule)
	}
	id := eventID(match) % (eventSlots / maxEventRules)
	return firstEventSlot + fabric.Slot(id*maxEventRules) + fabric.Slot(slices.Index(l.rules, match.Rule))
}

// names reports whether a path lies within one event. Deleting it changes nothing, since it has happened.
func (l *eventLog) names(path fabric.Path) bool {
	return slices.ContainsFunc(l.rules, func(rule *profile.Rule) bool {
		match, ok := rule.Under(path)
		return ok && match.Item != ""
	})
}

// take reads the events among the readings of a write, and returns how many values were unreadable.
func (l *eventLog) take(readings []fabric.Reading, now fabric.Time) (skipped uint64) {
	for i := range readings {
		slot := readings[i].Slot - firstEventSlot
		id, rule := uint32(slot/maxEventRules), int(slot%maxEventRules)
		if slot >= eventSlots || rule >= len(l.rules) {
			continue
		}
		if id != l.open.id {
			l.close(now)
			l.open.id = id
		}
		err := l.open.read(l.rules[rule], &readings[i])
		if errors.Is(err, profile.ErrUnreadable) {
			skipped++
		}
	}
	l.close(now)
	if now-l.expiredAt >= fabric.Minute {
		l.expire(now)
	}
	return skipped
}

func (l *eventLog) close(now fabric.Time) {
	e := l.open
	l.open = event{}
	if e.dropReason.text == "" && e.downReason.text == "" {
		return
	}
	d := l.feed.device
	p := d.port(e.portIn(l.feed.selection.Profile()))
	if p == nil {
		l.feed.problems["ports"] = errTooManyPorts
		return
	}
	if e.downReason.text != "" && p != d.self {
		l.say(p, fabric.Fact{Name: fabric.LinkDownReason, Item: downReasonItem, Value: e.downReason.text}, e.downReason.rule, now)
	}
	if e.dropReason.text == "" {
		return
	}
	changed, evicted := l.tallies.add(p.id.Port, &e, now)
	if evicted != nil {
		l.withdraw(p, evicted, now)
	}
	if changed != nil {
		for _, fact := range changed.facts() {
			l.say(p, fact, e.dropReason.rule, now)
		}
	}
}

// say sets a fact. Its changes between two sweeps become one, since a switch sends thousands of events at a time.
func (l *eventLog) say(p *port, stated fabric.Fact, rule *profile.Rule, now fabric.Time) {
	entry := p.entry(stated.Name, stated.Item)
	i := slices.IndexFunc(entry.sources, func(s *factSource) bool { return s.feed == l.feed && s.slot == fabric.NoSlot })
	if i < 0 {
		// The source of an earlier feed would otherwise outrank this one until it expires.
		entry.sources = slices.DeleteFunc(entry.sources, func(s *factSource) bool { return s.feed.closed })
		i, entry.sources = len(entry.sources), append(entry.sources, &factSource{fact: entry, feed: l.feed, rule: rule})
	}
	d := l.feed.device
	latest := len(d.factChanges)
	entry.sources[i].seen = now
	entry.sources[i].say(stated.Value, now)
	if len(d.factChanges) == latest {
		return
	}
	earlier, ok := l.unswept[entry]
	if ok && earlier < latest && isChangeOf(d.factChanges[earlier], entry) {
		d.factChanges[earlier].Value, d.factChanges = entry.value, d.factChanges[:latest]
	} else {
		l.unswept[entry] = latest
	}
}

func isChangeOf(change fabric.FactChange, f *fact) bool {
	return change.PortID == f.port.id && change.Name == f.name && change.Item == f.item
}

// withdraw ends the facts of a tally, and frees their places.
func (l *eventLog) withdraw(p *port, tally *dropTally, now fabric.Time) {
	for _, gone := range tally.facts() {
		entry := p.entry(gone.Name, gone.Item)
		l.feed.device.setFact(entry, "", now)
		p.facts = slices.DeleteFunc(p.facts, func(f *fact) bool { return f == entry })
		delete(l.unswept, entry)
	}
}

func (l *eventLog) expire(now fabric.Time) {
	l.expiredAt = now
	for name, tallies := range l.tallies.byPort {
		var kept []*dropTally
		for _, tally := range tallies {
			if now-tally.heard < dropMemory {
				kept = append(kept, tally)
			} else if p := l.feed.device.find(name); p != nil {
				l.withdraw(p, tally, now)
			}
		}
		l.tallies.byPort[name] = kept
	}
}

var errTooManyEventRules = fmt.Errorf("the profile has more than the limit of %d leaves with event, and the rest are not read", maxEventRules)
