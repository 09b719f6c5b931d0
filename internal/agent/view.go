package agent

import (
	"slices"
	"time"

	"railscope/fabric"
)

// rule is one path of a request, and when its leaves are due.
type rule struct {
	pattern fabric.Path
	// interval is the least time between two samples of a leaf.
	interval time.Duration
	// onChange leaves out values that have not changed; for settings alone with settingsOnChange.
	onChange, settingsOnChange bool
	// heartbeat sends an unchanged value all the same, after this long.
	heartbeat time.Duration
}

// watched is what one client has been told of one leaf.
type watched struct {
	*leaf
	rules       []*rule
	sentVersion uint64
	sentStamp   int64
	again       bool
}

func (w *watched) due() bool {
	if w.again {
		return true
	}
	if w.written <= w.sentVersion {
		return false // an old reading is never passed off as a new one
	}
	elapsed := time.Duration(w.stamp - w.sentStamp)
	if w.sentVersion == 0 || elapsed < 0 {
		return true
	}
	return slices.ContainsFunc(w.rules, func(r *rule) bool {
		// Readings jitter, so one that is a little early counts as on time.
		if elapsed < r.interval-min(r.interval/2, 500*time.Millisecond) {
			return false
		}
		quiet := r.onChange || r.settingsOnChange && !w.counter
		return !quiet || w.changed > w.sentVersion || r.heartbeat > 0 && elapsed >= r.heartbeat
	})
}

// view is one client's part of a Tree. A slow client misses samples and holds up nobody.
type view struct {
	tree   *Tree
	target string
	rules  []*rule

	shape   uint64
	leaves  []watched
	pending []*watched
	scratch notification
}

// collect passes on what the client has not been told yet, a notification for each NIC and
// timestamp. It holds the Tree's lock, so emit must not block; nor may it keep its argument.
func (v *view) collect(emit func(notification)) {
	v.tree.mu.Lock()
	defer v.tree.mu.Unlock()
	now := time.Now()
	if v.shape != v.tree.shape {
		v.emitDeletes(now, emit)
		v.rematch()
	}
	pending := v.pending[:0]
	for i := range v.leaves {
		if w := &v.leaves[i]; w.due() && w.current(now) {
			pending = append(pending, w)
		}
	}
	v.pending = pending
	for len(pending) > 0 {
		head, stamp := pending[0].head, pending[0].stamp
		v.scratch = v.scratch.start(stamp, head, v.target)
		pending = slices.DeleteFunc(pending, func(w *watched) bool {
			if w.stamp != stamp || w.head != head {
				return false
			}
			v.scratch = v.scratch.withUpdate(w.leaf)
			w.sentVersion, w.sentStamp, w.again = w.written, stamp, false
			return true
		})
		emit(v.scratch)
	}
}

func (v *view) emitDeletes(now time.Time, emit func(notification)) {
	for _, w := range v.leaves {
		if !w.live && w.sentVersion != 0 {
			emit(v.scratch.start(now.UnixNano(), w.head, v.target).withDelete(w.leaf))
		}
	}
}

func (v *view) rematch() {
	known := make(map[*leaf]watched, len(v.leaves))
	for _, w := range v.leaves {
		known[w.leaf] = w
	}
	v.shape, v.leaves = v.tree.shape, v.leaves[:0]
	for _, l := range v.tree.ordered() {
		w, ok := known[l]
		if !ok {
			w.leaf = l
			for _, r := range v.rules {
				if covers(r.pattern, l.path) {
					w.rules = append(w.rules, r)
				}
			}
		}
		if len(w.rules) > 0 {
			v.leaves = append(v.leaves, w)
		}
	}
}

// forget makes every leaf due again.
func (v *view) forget() {
	for i := range v.leaves {
		v.leaves[i].again = true
	}
}
