package sheet

import "slices"

// repeatsKey also knows what data frames and Excel's tables make of a second Port: Port.1 and Port2.
func repeatsKey(key, first string) bool {
	return key == first || key == first+"1" || key == first+"2"
}

// twins are the two columns that say the same of a row's two ends.
type twins struct{ near, far Column }

func (l *Layout) twins() (pairs []twins) {
	for _, far := range l.Columns {
		i := slices.IndexFunc(l.Columns, func(near Column) bool { return near.Name == far.Twin })
		if i >= 0 {
			pairs = append(pairs, twins{l.Columns[i], far})
		}
	}
	return pairs
}

// sortTwins gives each column whose title names no end to the end that it stands with.
// In Destination, Port, Source, Port the first Port is the far end's.
func (h *header) sortTwins() {
	var told, repeated, lone []twins
	for _, pair := range h.layout.twins() {
		near, hasNear := h.positions[pair.near.Name]
		far, hasFar := h.positions[pair.far.Name]
		numbered := pair.near.Nth+pair.far.Nth > 0
		switch {
		case hasNear && hasFar && !numbered && repeatsKey(h.keys[far], h.keys[near]):
			repeated = append(repeated, pair)
		case hasNear && hasFar:
			told = append(told, pair)
		case hasNear && !pair.near.Required && h.keys[near] == headerKey(pair.near.Name):
			lone = append(lone, pair)
		}
	}
	nearFirst := func(pair twins) bool { return h.positions[pair.near.Name] < h.positions[pair.far.Name] }
	inOrder := len(told) == 0 || nearFirst(told[0])
	for _, pair := range repeated {
		if nearFirst(pair) != inOrder {
			near, far := pair.near.Name, pair.far.Name
			h.positions[near], h.positions[far] = h.positions[far], h.positions[near]
		}
	}
	for _, pair := range lone {
		at := h.positions[pair.near.Name]
		if len(repeated) > 0 && h.standsWithFarEnd(at, slices.Concat(told, repeated)) {
			delete(h.positions, pair.near.Name)
			h.positions[pair.far.Name] = at
		}
	}
}

// standsWithFarEnd goes by the paired column to the left of a position, or else by the first.
func (h *header) standsWithFarEnd(at int, pairs []twins) bool {
	isFar := map[int]bool{}
	var positions []int
	for _, pair := range pairs {
		near, far := h.positions[pair.near.Name], h.positions[pair.far.Name]
		isFar[far], positions = true, append(positions, near, far)
	}
	slices.Sort(positions)
	next, _ := slices.BinarySearch(positions, at)
	return isFar[positions[max(0, next-1)]]
}
