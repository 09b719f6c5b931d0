package nccl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	colours = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	// launcherPrefix is what srun --label, mpirun --tag-output, pdsh and kubectl logs put before a line.
	launcherPrefix = regexp.MustCompile(`^(\s*(\[[^\]]*\](<std\w+>)?:?|\d{4}-\d\d-\d\d[T ][\d:.,]+(Z|[+-][\d:]+)?|[\w.-]+:(\s|$)))+`)
	// logStart follows the host name in a line of NCCL's log: ":pid:tid [device] ".
	logStart      = regexp.MustCompile(`:\d+:\d+ \[\d+\] `)
	logTime       = regexp.MustCompile(`\[\d{4}-[^\]]*\] *$`)
	leadingFigure = regexp.MustCompile(`^(N/A|-?[\d.]+(e[+-]\d+)?)`)

	startLine   = regexp.MustCompile(`Collective test starting:\s*(\S+)`)
	rankLine    = regexp.MustCompile(`\bRank\s+(\d+)\s+(?:Group\s+\d+\s+)?Pid\s+(\d+)\s+on\s+(\S+)\s+device`)
	averageLine = regexp.MustCompile(`Avg bus bandwidth\s*:\s*(\S+)`)
)

// maxLineBytes is far longer than any line of a test.
const maxLineBytes = 4096

type textReader struct {
	tests []*test
	rows  int
	// header says that this test's columns are known, and the next two what they are.
	header, hasRoot, cpuTime bool
	// partial is the start of a row that a log line broke, on the line partialAt.
	partial   []string
	partialAt int
	checks    checks
}

func readText(data []byte) ([]*test, error) {
	r := textReader{tests: []*test{{}}}
	number := 0
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")) {
		number++
		r.line(number, line[:min(len(line), maxLineBytes)])
		if r.rows > maxRows {
			return nil, errTooManyRows
		}
	}
	r.abandonRow()
	return r.tests, nil
}

func (r *textReader) test() *test { return r.tests[len(r.tests)-1] }

// beginTest is called for each line of a preamble, and starts a test if the last has had its table.
func (r *textReader) beginTest() {
	if r.header {
		r.abandonRow()
		r.tests, r.header = append(r.tests, &test{}), false
	}
}

func (r *textReader) line(number int, line string) {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	line = launcherPrefix.ReplaceAllString(r.withoutLog(line), "")
	fields := strings.Fields(line)
	if len(fields) == 0 {
		return
	}
	r.test().readVerdict(line)
	if m := startLine.FindStringSubmatch(line); m != nil {
		r.beginTest()
		r.test().collective = m[1]
	} else if m := rankLine.FindStringSubmatch(line); m != nil {
		r.beginTest()
		t := r.test()
		t.ranks, t.identity = t.ranks+1, append(t.identity, m[2])
		t.addHost(m[3])
		r.rows++
	} else if m := averageLine.FindStringSubmatch(line); m != nil {
		average, err := strconv.ParseFloat(m[1], 64)
		if t := r.test(); err == nil && plausible(average) {
			t.average, t.hasAverage = average, true
		}
	} else if slices.Contains(fields, "size") && slices.Contains(fields, "busbw") {
		r.beginTest()
		r.header, r.hasRoot, r.cpuTime = true, slices.Contains(fields, "root"), slices.Contains(fields, "cputime")
		r.checks = checksOf(fields)
	} else if r.header {
		r.row(number, fields)
	}
}

// withoutLog cuts off a line of NCCL's log, whose host name can stick to the last figure of a row.
func (r *textReader) withoutLog(line string) string {
	if !strings.Contains(line, "] ") {
		return line
	}
	at := logStart.FindStringIndex(line)
	if at == nil {
		return line
	}
	before := line[:at[0]]
	word := strings.LastIndexAny(before, " \t") + 1
	kept := leadingFigure.FindString(before[word:])
	if kept != "" {
		for _, host := range r.test().hosts { // in case the name starts with a digit
			if figure, ok := strings.CutSuffix(before[word:], host); ok && len(figure) < len(kept) {
				kept = figure
			}
		}
	}
	return logTime.ReplaceAllString(before[:word], "") + kept
}

func isWhole(field string) bool {
	_, err := strconv.ParseUint(field, 10, 63)
	return err == nil
}

func isWord(field string) bool { return field[0] >= 'a' && field[0] <= 'z' }

// row takes the start of a row (size, count and type), or what goes on from one that was broken.
func (r *textReader) row(number int, fields []string) {
	switch {
	case len(fields) >= 3 && isWhole(fields[0]) && isWhole(fields[1]) && isWord(fields[2]):
		r.abandonRow()
		r.partial, r.partialAt, r.checks.figures = fields, number, nil
	case r.partial != nil && leadingFigure.MatchString(fields[0]):
		r.partial = append(r.partial, fields...)
	default:
		r.checks.continueRow(r.test(), fields)
		return
	}
	first := 3
	if len(r.partial) > first && isWord(r.partial[first]) {
		first++ // the operation, which some tests leave blank
	}
	if r.hasRoot {
		first++
	}
	// The check column shows that the figure before it is whole.
	if len(r.partial) < first+4 {
		return
	}
	var figures [3]float64
	for i := range figures {
		var err error
		figures[i], err = strconv.ParseFloat(r.partial[first+i], 64)
		if err != nil || !plausible(figures[i]) {
			r.abandonRow()
			return
		}
	}
	if r.cpuTime {
		figures[0] = 0
	}
	size, _ := strconv.ParseInt(r.partial[0], 10, 64)
	t := r.test()
	r.checks.beginRow(t, r.partial[2], r.partial[first:])
	t.rows = append(t.rows, row{size, strings.Join(r.partial[2:first], " "), figures[0], figures[1], figures[2]})
	r.partial, r.rows = nil, r.rows+1
}

func (r *textReader) abandonRow() {
	if r.partial != nil {
		r.test().unreadable = append(r.test().unreadable, r.partialAt)
		r.partial, r.rows = nil, r.rows+1
	}
}
