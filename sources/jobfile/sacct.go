package jobfile

import (
	"regexp"
	"slices"
	"strings"

	"railscope/internal/support/sheet"
)

// sacct quotes nothing, so a job's name may hold the separator and any quotes. A line with too many pieces
// is put together again by the columns that can be checked: the ID, the nodes and the times.

// maxExtraPieces bounds the search in one line.
const maxExtraPieces = 256

const sacctName = "JobName"

var (
	sacctID = regexp.MustCompile(`^\d[\w.+%,\[\]-]*$`)
	// sacctTexts are the columns that hold what a user typed, and sacctLists those that hold commas.
	sacctTexts = regexp.MustCompile(`^(JobName|\w*Comment|Constraints|Container|Extra|SubmitLine|WorkDir|Std(In|Out|Err))$`)
	sacctLists = regexp.MustCompile(`^(NodeList|Partition|Flags|Licenses|\w*TRES\w*)$`)
)

type sacctColumn struct {
	isName bool
	// stretches says that a cell may hold the separator.
	stretches bool
	// fits is nil for a column that cannot be checked.
	fits func(cell string) bool
}

type sacctLayout struct {
	columns   []sacctColumn
	separator string
}

// sacctCutter knows sacct by its own spelling of the titles. It gives nil for any other header.
func (t timeReader) sacctCutter(titles []string, separator string) sheet.Cutter {
	hasID := slices.Contains(titles, "JobID") || slices.Contains(titles, "JobIDRaw")
	if !hasID || !slices.Contains(titles, "NodeList") {
		return nil
	}
	isTime := func(cell string) bool {
		_, err := t.read(cell)
		return err == nil || sheet.Absent(cell)
	}
	checks := map[string]func(string) bool{
		"JobID": sacctID.MatchString, "JobIDRaw": sacctID.MatchString, "NodeList": isNodeList, "Start": isTime, "End": isTime,
	}
	layout := sacctLayout{separator: separator}
	for _, title := range titles {
		stretches := sacctTexts.MatchString(title) || separator == "," && sacctLists.MatchString(title)
		layout.columns = append(layout.columns, sacctColumn{isName: title == sacctName, stretches: stretches, fits: checks[title]})
	}
	return layout.cut
}

func isNodeList(cell string) bool {
	_, err := readNodes(cell)
	return err == nil && !strings.ContainsAny(cell, " \n") || cell == noNodes
}

// cut leaves alone a line that needs no care, and one whose nodes or times have two readings.
func (l sacctLayout) cut(line string) []string {
	extra := strings.Count(line, l.separator) + 1 - len(l.columns)
	ordinary := extra == 0 && !strings.ContainsAny(line, "\"#`\n")
	if ordinary || extra < 0 || extra > maxExtraPieces {
		return nil
	}
	pieces := strings.Split(strings.TrimRight(line, " "), l.separator)
	cells, other := l.join(pieces, true), l.join(pieces, false)
	for i, cell := range cells {
		if l.columns[i].fits != nil && cell != other[i] {
			return nil
		}
	}
	return cells
}

// join gives the extra pieces to the name where it can, or else to the other columns where it can.
func (l sacctLayout) join(pieces []string, toName bool) []string {
	cells := make([]string, len(l.columns))
	tried := map[[2]int]bool{}
	var fill func(i, from int) bool
	fill = func(i, from int) bool {
		if i == len(cells) {
			return from == len(pieces)
		}
		if tried[[2]int{i, from}] {
			return false
		}
		tried[[2]int{i, from}] = true
		column, spare := l.columns[i], 0
		if column.stretches {
			spare = len(pieces) - from - (len(cells) - i)
		}
		for n := range spare + 1 {
			to := from + 1 + n
			if column.isName == toName {
				to = from + 1 + spare - n
			}
			if tried[[2]int{i + 1, to}] {
				continue
			}
			cells[i] = strings.Join(pieces[from:to], l.separator)
			if (column.fits == nil || column.fits(cells[i])) && fill(i+1, to) {
				return true
			}
		}
		return false
	}
	if !fill(0, 0) {
		return nil
	}
	return cells
}
