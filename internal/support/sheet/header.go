package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column is a column that a reader wants.
type Column struct {
	Name string
	// Headers are the titles that it may have, the best first; Name when there are none.
	// Case, spaces and punctuation do not matter. Columns that share a title take it from left to right.
	Headers []string
	// Nth, from 1, picks among the columns that share a title, unless a header is spelled with that number itself.
	Nth      int
	Required bool
	// Twin names an earlier column that says the same of a row's other end, such as the two ports of a cable.
	// Failing its own titles, this column is the one that repeats its twin's.
	Twin string
	// Exact says that a user gave the title, so that no other will do.
	Exact bool
	// MayRepeat allows the title more than once, as long as a row's cells under it agree.
	MayRepeat bool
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
	// Unquoted, if set, sees the titles of a text file as they are written. It returns
	// a Cutter if they show that a program wrote the file which quotes nothing.
	Unquoted func(titles []string, separator string) Cutter
}

// A Cutter cuts a line of data into one cell for each title. It returns nil to have the line read as any other.
type Cutter func(line string) []string

// HeaderError says that no row names all the required columns of any layout.
type HeaderError struct {
	// Place and Found are those of the row that came nearest; Missing is what it lacks.
	Place          Place
	Found, Missing []string
	matched        int
}

// Matched is how many required columns the nearest row has.
func (e *HeaderError) Matched() int { return e.matched }

// RepeatError says that a title stands more than once, and nothing tells which of the columns to read.
type RepeatError struct{ Column, Title string }

func (e *RepeatError) Error() string {
	return fmt.Sprintf("the header has more than one column %q; rename or remove the one that should not be read", e.Title)
}

func (e *HeaderError) Error() string {
	missing := strings.Join(e.Missing, ", ")
	if e.matched == 0 {
		return fmt.Sprintf("there is no header in the first %d rows; begin with a row that names the columns %s", headerSearchRows, missing)
	}
	return fmt.Sprintf("%s: the header has no column %s (it has %.200q); add or rename it", e.Place, missing, strings.Join(e.Found, ", "))
}

type header struct {
	layout    *Layout
	titles    []string
	keys      []string
	positions map[string]int
	// repeats has the further positions of the columns that may repeat.
	repeats      map[string][]int
	lastRequired int
	readsFirst   bool
	cut          Cutter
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
			h.titles = slices.Clone(cells)
			h.sortTwins()
			return h, h.checkRepeats(place)
		}
		if s.nearest == nil || miss.matched > s.nearest.matched {
			miss.Place, miss.Found = place, slices.Clone(cells)
			s.nearest = miss
		}
	}
	return nil, nil
}

func match(layout *Layout, keys []string) (*header, *HeaderError) {
	h, miss := &header{layout: layout, keys: keys, positions: map[string]int{}, repeats: map[string][]int{}}, &HeaderError{}
	free := slices.Clone(keys)
	for _, column := range layout.Columns {
		at := h.find(column, free)
		if at >= 0 {
			free[at], h.positions[column.Name] = "", at
			h.readsFirst = h.readsFirst || at == 0
		}
		switch {
		case column.Required && at < 0:
			miss.Missing = append(miss.Missing, column.titles()[0]+column.number())
		case column.Required:
			miss.matched++
			h.lastRequired = max(h.lastRequired, at)
		}
	}
	return h, miss
}

// number is how a user picks among columns of one title, as in Port#2.
func (c Column) number() string {
	if c.Nth == 0 {
		return ""
	}
	return "#" + strconv.Itoa(c.Nth)
}

// find gives a column's position among the keys that are still free, or -1.
func (h *header) find(column Column, free []string) int {
	for _, title := range column.titles() {
		key := headerKey(title + column.number())
		at := slices.Index(free, key)
		if key != "" && at >= 0 {
			return at
		}
	}
	if column.Nth > 0 {
		alike := positionsOf(h.keys, headerKey(column.titles()[0]))
		if column.Nth > len(alike) || free[alike[column.Nth-1]] == "" {
			return -1
		}
		return alike[column.Nth-1]
	}
	twin, hasTwin := h.positions[column.Twin]
	if !hasTwin || column.Exact {
		return -1
	}
	return slices.IndexFunc(free, func(key string) bool { return repeatsKey(key, h.keys[twin]) })
}

func positionsOf(keys []string, key string) (positions []int) {
	for i := range keys {
		if keys[i] == key {
			positions = append(positions, i)
		}
	}
	return positions
}

// checkRepeats refuses a header in which the title of a column that is read is also that of one that is not.
func (h *header) checkRepeats(place Place) error {
	read, chosen := map[int]bool{}, map[string]bool{}
	for _, column := range h.layout.Columns {
		at, found := h.positions[column.Name]
		if found {
			read[at] = true
			chosen[h.keys[at]] = chosen[h.keys[at]] || column.Nth > 0
		}
	}
	for _, column := range h.layout.Columns {
		at, found := h.positions[column.Name]
		if !found || chosen[h.keys[at]] {
			continue
		}
		unread := slices.DeleteFunc(positionsOf(h.keys, h.keys[at]), func(i int) bool { return read[i] })
		switch {
		case len(unread) == 0:
		case column.MayRepeat:
			h.repeats[column.Name] = unread
		default:
			return fmt.Errorf("%s: %w", place, &RepeatError{Column: column.Name, Title: h.titles[unread[0]]})
		}
	}
	return nil
}
