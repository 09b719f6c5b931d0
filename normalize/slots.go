package normalize

import (
	"hash/crc32"
	"strings"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// maxMappings bounds what a device that invents parts can make a feed remember.
const maxMappings = 4096

// A mapping is what the counters of one feed, rule and part have in common.
type mapping struct {
	feed *Feed
	rule *profile.Rule
	// origin identifies the rule and part; its low byte is the column.
	origin uint32
	part   uint16
}

type mappingKey struct {
	rule *profile.Rule
	part string
}

func (f *Feed) mapping(rule *profile.Rule, part string) *mapping {
	if m := f.mappings[mappingKey{rule, part}]; m != nil {
		return m
	}
	m := &mapping{feed: f, rule: rule, origin: crc32.Update(rule.Origin, crc32.IEEETable, []byte(part))<<8 | uint32(rule.Counter)}
	if part != "" {
		m.part = uint16(crc32.ChecksumIEEE([]byte(part))) | 1
	}
	if len(f.mappings) < maxMappings {
		f.mappings[mappingKey{rule, strings.Clone(part)}] = m
	}
	return m
}

// A counterTable holds a device's counters by slot, in blocks that never move.
// That spares the garbage collector two million objects, and keeps a message's counters side by side.
type counterTable struct {
	blocks []*[countersPerBlock]counter
	// last is the highest slot in use. The first is NoSlot's.
	last fabric.Slot
}

// countersPerBlock fills one of the allocator's size classes.
const countersPerBlock = 67

func (t *counterTable) at(slot fabric.Slot) *counter {
	return &t.blocks[slot/countersPerBlock][slot%countersPerBlock]
}

func (t *counterTable) add() *counter {
	t.last++
	if int(t.last/countersPerBlock) == len(t.blocks) {
		t.blocks = append(t.blocks, new([countersPerBlock]counter))
	}
	c := t.at(t.last)
	c.slot = t.last
	return c
}
