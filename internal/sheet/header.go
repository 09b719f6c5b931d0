package sheet

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column is a column that a reader wants.
type Column struct {
	Name string
	// Headers are the titles that it may have, the best first; Name when there are none.
	// Case, spaces and punctuation do not matter. Columns that share a title take it from left to right.
	Headers  []string
	Required bool
}

func (c Column) titles() []string {
	if len(c.Headers) == 0 {
		return []string{c.Name}
	}
	return c.Headers
}

// Layout is one kind of table.
type Layout struct {
	Name    string
	Columns []Column
}

// HeaderError says that no row names all the required columns of any layout.
type HeaderError struct {
	// Place and Found are those of the row that came nearest; Missing is what it lacks.
	Place          Place
	Found, Missing []string
	matched        int
}

func (e *HeaderError) Error() string {
	missing := strings.Join(e.Missing, ", ")
	if e.matched == 0 {
		return fmt.Sprintf("there is no header in the first %d rows; begin with a row that names the columns %s", headerSearchRows, missing)
	}
	return fmt.Sprintf("%s: the header has no column %s (it has %.200q); add or rename it", e.Place, missing, strings.Join(e.Found, ", "))
}

type header struct {
	layout       *Layout
	keys         []string
	positions    map[string]int
	lastRequired int
	readsFirst   bool
}

func headerKey(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(title))
}

func (h *header) repeatedBy(cells []string) bool {
	i := h.lastRequired
	if i >= len(cells) || headerKey(cells[i]) != h.keys[i] {
		return false
	}
	return slices.EqualFunc(cells[:i], h.keys[:i], func(cell, key string) bool { return headerKey(cell) == key })
}

// headerSearch tries rows as the header, and remembers the nearest miss.
type headerSearch struct {
	layouts []Layout
	nearest *HeaderError
}

// try returns nil if cells are no header.
func (s *headerSearch) try(place Place, cells []string) (*header, error) {
	keys := make([]string, len(cells))
	for i, cell := range cells {
		keys[i] = headerKey(cell)
	}
	for i := range s.layouts {
		h, miss := match(&s.layouts[i], keys)
		if len(miss.Missing) == 0 {
			return h, h.checkRepeats(place, cells)
		}
		if s.nearest == nil || miss.matched > s.nearest.matched {
			miss.Place, miss.Found = place, slices.Clone(cells)
			s.nearest = miss
		}
	}
	return nil, nil
}

func match(layout *Layout, keys []string) (*header, *HeaderError) {
	h, miss := &header{layout: layout, keys: keys, positions: map[string]int{}}, &HeaderError{}
	free := slices.Clone(keys)
	for _, column := range layout.Columns {
		at := -1
		for _, title := range column.titles() {
			if key := headerKey(title); at < 0 && key != "" {
				at = slices.Index(free, key)
			}
		}
		if at >= 0 {
			free[at], h.positions[column.Name] = "", at
			h.readsFirst = h.readsFirst || at == 0
		}
		switch {
		case column.Required && at < 0:
			miss.Missing = append(miss.Missing, column.titles()[0])
		case column.Required:
			miss.matched++
			h.lastRequired = max(h.lastRequired, at)
		}
	}
	return h, miss
}

// checkRepeats refuses a header in which a column that is read has a twin that is not.
func (h *header) checkRepeats(place Place, cells []string) error {
	read, readKeys := map[int]bool{}, map[string]bool{}
	for _, i := range h.positions {
		read[i], readKeys[h.keys[i]] = true, true
	}
	for i, key := range h.keys {
		if readKeys[key] && !read[i] {
			return fmt.Errorf("%s: the header has more than one column %q; rename or remove the one that should not be read", place, cells[i])
		}
	}
	return nil
}
