// Package sheet reads tables as people save them: delimited text
// or an xlsx workbook. It finds the header, whatever its spelling and order, and hands over clean cells.
package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"railscope/internal/support/usertext"
)

// headerSearchRows is how far down a header may stand, below titles and export details.
const headerSearchRows = 100

// Place is where a row stands.
type Place struct {
	// Sheet is empty in a text file.
	Sheet string
	Line  int
}

func (p Place) String() string {
	if p.Sheet == "" {
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("sheet %q row %d", p.Sheet, p.Line)
}

// Row is a row of data. It is valid only during the call that receives it.
type Row struct {
	Place
	// Date1904 says that the workbook counts days from 1904, not 1900.
	Date1904 bool
	header   *header
	cells    []string
	// isData says that a Cutter knew the line for data, whatever its first cell looks like.
	isData bool
}

// Layout is the name of the layout that the row's header matched.
func (r Row) Layout() string { return r.header.layout.Name }

// Get returns the cell in the named column, or nothing if there is none. It is a copy:
// a job that kept a part of the text would keep that whole version of a file that changes all day.
func (r Row) Get(column string) string {
	at, found := r.header.positions[column]
	if !found {
		return ""
	}
	cell := r.cell(at)
	for _, i := range r.header.repeats[column] {
		if Absent(cell) {
			cell = r.cell(i)
		}
	}
	return strings.Clone(cell)
}

func (r Row) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// Contradiction returns an error, which wraps a RepeatError, if the cells under a repeated title differ.
func (r Row) Contradiction() error {
	if len(r.header.repeats) == 0 {
		return nil
	}
	for _, column := range r.header.layout.Columns {
		for _, i := range r.header.repeats[column.Name] {
			first, other := r.Get(column.Name), r.cell(i)
			if !Absent(other) && !strings.EqualFold(Identifier(first), Identifier(other)) {
				return fmt.Errorf("%.40q and %.40q differ, and %w", first, other, &RepeatError{Column: column.Name, Title: r.header.titles[i]})
			}
		}
	}
	return nil
}

// Misshapen returns an error if the cells of a line of text do not line up with the header.
func (r Row) Misshapen() error {
	switch {
	case r.Sheet != "":
		return nil
	case len(r.cells) > len(r.header.keys) && !blank(r.cells[len(r.header.keys):]):
		return fmt.Errorf("it has %d cells and the header %d; put a value that holds the separator in double quotes", len(r.cells), len(r.header.keys))
	case len(r.cells) <= r.header.lastRequired:
		return fmt.Errorf("it has only %d of the header's %d cells; add what is missing, and keep the separator before an empty cell", len(r.cells), len(r.header.keys))
	}
	return nil
}

const (
	xlsxStart = "PK\x03\x04"
	xlsStart  = "\xd0\xcf\x11\xe0"
)

// IsWorkbook reports whether data starts as a workbook does, new or old, and so is no text.
func IsWorkbook(data []byte) bool {
	return bytes.HasPrefix(data, []byte(xlsxStart)) || bytes.HasPrefix(data, []byte(xlsStart))
}

// Scan calls visit for each row of data under a header that matches one of layouts, the first
// that does. In a workbook it reads every visible sheet that has such a header.
// An error from visit ends the scan, and is returned with the row's place.
func Scan(data []byte, layouts []Layout, visit func(Row) error) error {
	switch {
	case bytes.HasPrefix(data, []byte(xlsxStart)):
		return scanWorkbook(data, layouts, visit)
	case bytes.HasPrefix(data, []byte(xlsStart)):
		return errors.New("it is an old .xls workbook, or has a password; save it as .xlsx without a password, or as CSV")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return errors.New("it is compressed with gzip; unpack it first")
	}
	data = usertext.Decode(data)
	err := usertext.Check(data)
	if err != nil {
		return err
	}
	return scanText(string(data), layouts, visit)
}

// deliver passes a row on, unless it holds no data.
func (r Row) deliver(visit func(Row) error) error {
	if !r.isData && r.isDecoration() {
		return nil
	}
	err := visit(r)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Place, err)
	}
	return nil
}

func (r Row) isDecoration() bool {
	i := slices.IndexFunc(r.cells, func(cell string) bool { return strings.Trim(cell, "-=:`") != "" })
	if i < 0 || strings.HasPrefix(r.cells[0], "```") || r.isComment() || r.header.repeatedBy(r.cells) {
		return true
	}
	hasData, complete := false, true
	for _, column := range r.header.layout.Columns {
		filled := r.Get(column.Name) != ""
		hasData, complete = hasData || filled, complete && (filled || !column.Required)
	}
	if complete {
		return false
	}
	return (!hasData && r.Misshapen() == nil) || slices.Contains([]string{"total", "totals", "subtotal", "grandtotal", "sum"}, headerKey(r.cells[i]))
}

// isComment tells "# spare" from "#12" in a column of labels, which is not read.
func (r Row) isComment() bool {
	rest, marked := strings.CutPrefix(r.cells[0], "#")
	numbered := rest != "" && rest[0] >= '0' && rest[0] <= '9'
	return marked && (!numbered || r.header.readsFirst) && !IsError(r.cells[0])
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
