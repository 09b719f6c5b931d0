// Package agent serves one host's NIC telemetry as a gNMI target and as Prometheus metrics.
//
// Values come in through a Tree, which is a fabric.Sink: the host source writes to it as it
// would to a collector, and so can a simulator.
package agent

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/internal/support/snapshot"
)

const (
	// staleAfter is how long a counter that is no longer read is still served.
	// It is longer than the slowest round of counters.
	staleAfter = 90 * time.Second
	// spareLeaves is how many deleted leaves keep their slots.
	spareLeaves = 4096
	// maxProblemBytes keeps a message within what a collector takes for a fact.
	maxProblemBytes = 1000
)

// leaf is one path and its latest value.
type leaf struct {
	path fabric.Path
	// head and tail are the encoded path: the NIC, which is a notification's prefix, and the rest.
	head, tail string
	counter    bool

	live  bool
	kind  fabric.ValueKind
	bits  uint64
	text  string
	stamp int64
	// arrived is on the local clock, which stamp need not be.
	arrived time.Time
	// written and changed are the Tree's version at the last Write, and at the last that altered the value.
	written, changed uint64
}

func (l *leaf) current(now time.Time) bool {
	return l.live && (!l.counter || now.Sub(l.arrived) < staleAfter)
}

// Tree holds the latest value of each path. Each Write reaches subscribers with its own timestamp.
type Tree struct {
	mu       sync.Mutex
	byPath   map[string]fabric.Slot
	bySlot   map[fabric.Slot]*leaf
	lastSlot fabric.Slot
	epoch    uint64
	version  uint64 // counts writes
	shape    uint64 // counts leaves coming and going
	// watchers holds the paths that each open subscription names.
	watchers map[chan struct{}][]fabric.Path
}

// NewTree returns an empty Tree.
func NewTree() *Tree {
	return &Tree{
		byPath: map[string]fabric.Slot{}, bySlot: map[fabric.Slot]*leaf{},
		watchers: map[chan struct{}][]fabric.Path{},
	}
}

// Plan passes on what the Tree's own subscribers ask for. The Tree takes whatever it is given.
func (t *Tree) Plan([]string) fabric.Plan {
	t.mu.Lock()
	defer t.mu.Unlock()
	var plan fabric.Plan
	for _, paths := range t.watchers {
		for _, path := range paths {
			plan.Subscriptions = append(plan.Subscriptions, fabric.Subscription{Path: path})
		}
	}
	return plan
}

// Resolve gives a path its slot.
func (t *Tree) Resolve(path fabric.Path) fabric.Slot {
	if len(path) == 0 {
		return fabric.NoSlot
	}
	path = validPath(path)
	name := path.String()
	t.mu.Lock()
	defer t.mu.Unlock()
	if slot, ok := t.byPath[name]; ok {
		return slot
	}
	split := min(2, len(path)-1)
	t.lastSlot++
	t.byPath[name] = t.lastSlot
	t.bySlot[t.lastSlot] = &leaf{
		path: path, head: encodePath(path[:split]), tail: encodePath(path[split:]),
		counter: len(path) > 1 && path[len(path)-2].Name == "counter",
	}
	return t.lastSlot
}

// validPath copies a path. A driver's names can be any bytes, but protobuf and Prometheus take only UTF-8.
func validPath(path fabric.Path) fabric.Path {
	path = slices.Clone(path)
	for i := range path {
		path[i].Keys = slices.Clone(path[i].Keys)
		for k, key := range path[i].Keys {
			path[i].Keys[k].Value = strings.ToValidUTF8(key.Value, "\ufffd")
		}
	}
	return path
}

// Epoch changes when the slots of deleted leaves have been given up.
func (t *Tree) Epoch() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.epoch
}

// Write stores readings that were taken at stamp, in Unix nanoseconds; 0 means now.
func (t *Tree) Write(stamp int64, readings []fabric.Reading) {
	now := time.Now()
	stamp = cmp.Or(stamp, now.UnixNano())
	t.mu.Lock()
	defer t.mu.Unlock()
	t.version++
	for _, r := range readings {
		l := t.bySlot[r.Slot]
		if l == nil {
			continue
		}
		if !l.live || l.kind != r.Kind || l.bits != r.Bits || l.text != string(r.Data) {
			l.kind, l.bits, l.changed = r.Kind, r.Bits, t.version
			l.text = strings.ToValidUTF8(string(r.Data), "\ufffd")
		}
		if !l.live {
			t.shape++
		}
		l.live, l.stamp, l.arrived, l.written = true, stamp, now, t.version
	}
	t.wake()
}

// Delete forgets the leaves under a path, and tells subscribers.
func (t *Tree) Delete(path fabric.Path) { t.remove(path, func(*leaf) bool { return true }) }

// Prune deletes the leaves under a path, other than counters, that the last Write did not repeat.
func (t *Tree) Prune(path fabric.Path) {
	t.remove(path, func(l *leaf) bool { return !l.counter && l.written != t.version })
}

func (t *Tree) remove(path fabric.Path, chosen func(*leaf) bool) {
	if len(path) == 0 {
		return
	}
	path = validPath(path)
	t.mu.Lock()
	defer t.mu.Unlock()
	dead := 0
	for _, l := range t.bySlot {
		if l.live && covers(path, l.path) && chosen(l) {
			l.live = false
			t.shape++
		}
		if !l.live {
			dead++
		}
	}
	if dead > spareLeaves {
		t.dropDead()
	}
	t.wake()
}

// dropDead bounds memory on a host whose interfaces come and go.
func (t *Tree) dropDead() {
	for name, slot := range t.byPath {
		if !t.bySlot[slot].live {
			delete(t.byPath, name)
			delete(t.bySlot, slot)
		}
	}
	t.epoch++
}

// Down does nothing: the source logs why, and subscribers notice the silence.
func (t *Tree) Down(error) {}

// Problem keeps a leaf for as long as a part of the host cannot be read.
func (t *Tree) Problem(part string, err error) {
	path := snapshot.At("/host/problems/problem[part=*]/message", part).Path()
	if err == nil {
		t.Delete(path)
		return
	}
	message := err.Error()
	if excess := len(message) - maxProblemBytes; excess > 0 {
		// The cause starts a message, and the remedy ends it.
		message = message[:maxProblemBytes/2] + "..." + message[maxProblemBytes/2+excess:]
	}
	t.Write(0, []fabric.Reading{fabric.TextReading(t.Resolve(path), message)})
}

// watch returns a channel that receives after each change, until stop is called.
func (t *Tree) watch(paths []fabric.Path) (changed <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchers[c] = paths
	return c, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.watchers, c)
	}
}

func (t *Tree) wake() {
	for c := range t.watchers {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}

// ordered lists the live leaves in the order of sending: each NIC's together, and its driver
// first, because the driver says what its counters mean. The caller holds the lock.
func (t *Tree) ordered() []*leaf {
	var slots []fabric.Slot
	for slot, l := range t.bySlot {
		if l.live {
			slots = append(slots, slot)
		}
	}
	rank := func(slot fabric.Slot) fabric.Slot {
		if t.bySlot[slot].tail == driverTail {
			return 0
		}
		return slot
	}
	slices.SortFunc(slots, func(a, b fabric.Slot) int {
		return cmp.Or(strings.Compare(t.bySlot[a].head, t.bySlot[b].head), cmp.Compare(rank(a), rank(b)))
	})
	leaves := make([]*leaf, len(slots))
	for i, slot := range slots {
		leaves[i] = t.bySlot[slot]
	}
	return leaves
}

var driverTail = encodePath(fabric.Path{{Name: "state"}, {Name: "driver"}})
