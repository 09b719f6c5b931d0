package gnmi

import (
	"hash/maphash"
	"unique"

	"railscope/fabric"
)

// stepKind says how the bytes of a step read as path elements.
type stepKind uint32

const (
	prefixStep stepKind = iota // the encoded gnmi.Path of a prefix
	pathStep                   // the encoded gnmi.Path of an update
	memberStep                 // the name of a JSON member, as it was written
	entryStep                  // the keys of a JSON list entry, as members without braces
)

const kindBits = 2

type nodeID uint32

// root is the node of the empty prefix.
const root nodeID = 0

// A label is an index into cache.texts, and a stepKind in its low bits.
type label uint32

func (l label) kind() stepKind { return stepKind(l) & (1<<kindBits - 1) }

type edge struct {
	parent nodeID
	label  label
}

// A node is a place in the device's tree, reached by the bytes that the device sent for it.
// Several nodes may stand for one path: the order of keys, and where the prefix ends, both vary.
type node struct {
	edge
	// next is the node that was asked for after this one last time.
	next     nodeID
	slot     fabric.Slot
	resolved bool
	// examined and keyless are for prefixes: see lacksKey.
	examined, keyless bool
	// subscription is the number, in a subscriptionSet, of the one that a resolved node is under.
	subscription uint8
}

// cache is a tree of byte strings. A device sends the same paths in the same order at every
// sample, so a lookup first tries whatever came next last time: that costs one comparison and
// reads memory in order, where a hash table of a whole fabric would miss the CPU's caches.
type cache struct {
	nodes []node
	// byEdge is an open-addressed table of nodes, in which root marks a free place. A map would
	// keep each edge a second time, and the large fabric has two million.
	byEdge []nodeID
	seed   maphash.Seed
	// texts are shared between devices, most of which send the same paths.
	texts  []unique.Handle[string]
	textID map[string]uint32
	// Prefixes and the steps below them are guessed apart, since a prefix may or may not repeat.
	lastPrefix, lastStep nodeID
	bytes                int
}

// What a node and a text cost, with their map entries.
const (
	nodeBytes = 32
	textBytes = 64
)

func newCache() cache {
	return cache{
		nodes: []node{{}}, byEdge: make([]nodeID, 16), seed: maphash.MakeSeed(),
		texts: []unique.Handle[string]{unique.Make("")}, textID: map[string]uint32{"": 0},
	}
}

func (c *cache) text(l label) string { return c.texts[l>>kindBits].Value() }

// prefix returns the node of an encoded prefix.
func (c *cache) prefix(text []byte) nodeID {
	last := &c.nodes[c.lastPrefix]
	id := last.next
	if c.text(c.nodes[id].label) != string(text) {
		if c.text(last.label) == string(text) {
			return c.lastPrefix
		}
		id = c.find(root, prefixStep, text)
		c.nodes[c.lastPrefix].next = id
	}
	c.lastPrefix = id
	return id
}

// step returns the node below parent that text leads to.
func (c *cache) step(parent nodeID, kind stepKind, text []byte) nodeID {
	id := c.nodes[c.lastStep].next
	if n := &c.nodes[id]; n.parent != parent || n.label.kind() != kind || c.text(n.label) != string(text) {
		id = c.find(parent, kind, text)
		c.nodes[c.lastStep].next = id
	}
	c.lastStep = id
	return id
}

func (c *cache) find(parent nodeID, kind stepKind, text []byte) nodeID {
	textID, known := c.textID[string(text)]
	if !known {
		textID = uint32(len(c.texts))
		c.texts = append(c.texts, unique.Make(string(text)))
		c.textID[c.texts[textID].Value()] = textID
		c.bytes += textBytes + len(text)
	}
	e := edge{parent, label(textID<<kindBits | uint32(kind))}
	place := c.place(e)
	if *place != root || e == (edge{}) {
		return *place
	}
	id := nodeID(len(c.nodes))
	*place, c.nodes, c.bytes = id, append(c.nodes, node{edge: e}), c.bytes+nodeBytes
	if 4*len(c.nodes) > 3*len(c.byEdge) {
		c.byEdge = make([]nodeID, 2*len(c.byEdge))
		for other := root + 1; other <= id; other++ {
			*c.place(c.nodes[other].edge) = other
		}
	}
	return id
}

// place is where an edge's node is, or would go.
func (c *cache) place(e edge) *nodeID {
	mask := uint64(len(c.byEdge) - 1)
	for i := maphash.Comparable(c.seed, e); ; i++ {
		if id := &c.byEdge[i&mask]; *id == root || c.nodes[*id].edge == e {
			return id
		}
	}
}
