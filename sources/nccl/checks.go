package nccl

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// verdictLine is the footer that counts the failed checks of all ranks. The FAILED after
// the average bandwidth is another matter: it says that the test was slow.
var verdictLine = regexp.MustCompile(`Out of bounds values\s*:\s*(\d+)\s*(FAILED)?`)

func (t *test) readVerdict(line string) {
	m := verdictLine.FindStringSubmatch(line)
	if m != nil {
		t.hasVerdict = true
		t.wrong = t.wrong || strings.Trim(m[1], "0") != "" || m[2] != ""
	}
}

// checks reads the columns in which a test reports on its data, out of place and in place.
type checks struct {
	// columns count from a row's first time.
	columns []int
	// counts says that they are #wrong, a number of elements. Older releases give the largest error instead.
	counts bool
	// dataType and figures are those of the latest row, while a log line may have cut off its end.
	dataType string
	figures  []string
}

func checksOf(header []string) checks {
	c := checks{counts: slices.Contains(header, "#wrong")}
	firstTime := max(0, slices.Index(header, "algbw")-1)
	for i, title := range header[firstTime:] {
		if title == "#wrong" || title == "error" {
			c.columns = append(c.columns, i)
		}
	}
	return c
}

func (c *checks) beginRow(t *test, dataType string, figures []string) {
	c.dataType, c.figures = dataType, figures
	c.read(t)
}

// continueRow takes a line that may be the rest of the latest row. Other programs' messages can start with a number too.
func (c *checks) continueRow(t *test, fields []string) {
	if c.figures == nil {
		return
	}
	missing := fields[:min(len(fields), slices.Max(c.columns)+1-len(c.figures))]
	if !slices.ContainsFunc(missing, func(field string) bool { return !leadingFigure.MatchString(field) }) {
		c.beginRow(t, c.dataType, append(c.figures, missing...))
	}
}

func (c *checks) read(t *test) {
	for _, column := range c.columns {
		if column >= len(c.figures) {
			return
		}
		text, starred := strings.CutSuffix(c.figures[column], "*") // how rccl-tests marks a failed check
		x, err := strconv.ParseFloat(strings.TrimPrefix(text, "-"), 64)
		switch {
		case err != nil: // N/A: not checked
		case starred, c.counts && x > 0 && x == math.Trunc(x):
			t.wrong = true
		case c.counts:
		case math.IsNaN(x), t.ranks > 0 && x > tolerance(c.dataType, t.ranks):
			t.imprecise = true
		}
	}
	c.figures = nil
}

// tolerance is the largest error that older releases pass, as they print it: rounded to one digit.
func tolerance(dataType string, ranks int) float64 {
	const rounding = 1.5
	perRank := map[string]float64{"half": 1e-2, "bfloat16": 1e-2, "float": 1e-5, "double": 1e-12}
	return rounding * perRank[dataType] * float64(ranks-1)
}
