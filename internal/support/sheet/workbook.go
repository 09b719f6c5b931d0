package sheet

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/xuri/excelize/v2"
)

const (
	maxUnzippedBytes = 1 << 30
	// Finding merged cells takes a whole sheet into memory, so larger workbooks are only streamed.
	maxMergedBytes = 4 << 20
)

func scanWorkbook(data []byte, layouts []Layout, visit func(Row) error) error {
	// Raw values, because a cell's format may hide its seconds or its digits.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnzippedBytes})
	if err != nil {
		return unreadable(err)
	}
	defer book.Close()
	var nearest *HeaderError
	found := false
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		var miss *HeaderError
		err := scanSheet(book, name, len(data) <= maxMergedBytes, layouts, visit)
		switch {
		case err == nil:
			found = true
		case !errors.As(err, &miss) || len(miss.Missing) == 1: // one column short is a slip, not a sheet of notes
			return err
		case nearest == nil || miss.matched > nearest.matched:
			nearest = miss
		}
	}
	switch {
	case found:
		return nil
	case nearest == nil:
		return unreadable(errors.New("no visible sheet"))
	}
	return nearest
}

func unreadable(err error) error {
	return fmt.Errorf("it cannot be read as an xlsx workbook (%w); save it again as .xlsx or CSV", err)
}

func scanSheet(book *excelize.File, name string, withMerges bool, layouts []Layout, visit func(Row) error) error {
	rows, err := book.Rows(name)
	if err != nil {
		return unreadable(err)
	}
	defer rows.Close()
	var merged merges
	if withMerges {
		merged = readMerges(book, name)
	}
	props, _ := book.GetWorkbookProps()
	row := Row{Place: Place{Sheet: name}, Date1904: props.Date1904 != nil && *props.Date1904}
	search := headerSearch{layouts: layouts}
	_, _ = search.try(row.Place, nil) // so that there is a nearest miss
	for row.Line = 1; err == nil && (row.header != nil || row.Line <= headerSearchRows) && rows.Next(); row.Line++ {
		row.cells, err = rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return unreadable(err)
		}
		for i, cell := range row.cells {
			row.cells[i] = clean(cell)
		}
		row.cells = merged.fill(row.Line, row.cells)
		if row.header == nil {
			row.header, err = search.try(row.Place, row.cells)
		} else {
			err = row.deliver(visit)
		}
	}
	switch {
	case rows.Error() != nil:
		return unreadable(rows.Error())
	case row.header == nil:
		return search.nearest
	}
	return err
}

// merges repeats the value of cells merged downwards, such as a switch's name beside all its ports.
type merges struct {
	starts map[int][]merge // by first line
	open   []merge
}

type merge struct {
	column, lastLine int
	value            string
}

func readMerges(book *excelize.File, name string) merges {
	m := merges{starts: map[int][]merge{}}
	areas, _ := book.GetMergeCells(name, true) // a chart sheet has none, and says so with an error
	for _, area := range areas {
		column, first, err := excelize.CellNameToCoordinates(area.GetStartAxis())
		if _, last, _ := excelize.CellNameToCoordinates(area.GetEndAxis()); err == nil && last > first {
			m.starts[first] = append(m.starts[first], merge{column: column - 1, lastLine: last})
		}
	}
	return m
}

func (m *merges) fill(line int, cells []string) []string {
	open := m.open[:0]
	for _, area := range m.open {
		if line > area.lastLine {
			continue
		}
		open = append(open, area)
		if len(cells) > 0 {
			cells = append(cells, make([]string, max(0, area.column+1-len(cells)))...)
			cells[area.column] = area.value
		}
	}
	for _, area := range m.starts[line] {
		if area.column < len(cells) {
			area.value = cells[area.column]
			open = append(open, area)
		}
	}
	m.open = open
	return cells
}
