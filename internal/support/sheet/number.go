package sheet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	plainNumber = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	// Groups of thousands, then perhaps a fraction.
	groupedNumber = regexp.MustCompile(`^([1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ ']\d{3})+))(?:[.,](\d+))?$`)
	oneGroup      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	ungroup       = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
	formulaError  = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)
	wholeAsFloat  = regexp.MustCompile(`^(\d+)[.,]0$`)
)

// Absent reports whether a cell is empty, or holds one of the ways of saying so.
func Absent(cell string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "na", "nan", "nat", "none", "null", `\n`, "unknown"}, strings.ToLower(cell))
}

// IsError reports whether a cell is what a spreadsheet shows for a broken formula, such as #REF!.
func IsError(cell string) bool { return strings.HasPrefix(cell, "#") && formulaError.MatchString(cell) }

// Identifier undoes the ".0" that a data frame puts after a name made of digits.
func Identifier(cell string) string {
	if strings.HasSuffix(cell, "0") {
		return wholeAsFloat.ReplaceAllString(cell, "$1")
	}
	return cell
}

// Decimal reads a number that is not negative, with a decimal point or comma.
func Decimal(cell string) (float64, error) {
	text := norm.NFKC.String(cell)
	switch {
	case !oneGroup.MatchString(text):
		return parseNumber(text)
	case strings.Contains(text, ","):
		return 0, ambiguousNumber(text)
	}
	return strconv.ParseFloat(text, 64)
}

// Whole reads a count or an index.
func Whole(cell string) (int, error) {
	n, err := strconv.ParseUint(cell, 10, 31)
	if err == nil {
		return int(n), nil
	}
	text := norm.NFKC.String(cell)
	if oneGroup.MatchString(text) && strings.HasSuffix(text, ".000") {
		return 0, ambiguousNumber(text)
	}
	x, err := parseNumber(text)
	if err != nil || x != math.Trunc(x) || x > math.MaxInt32 {
		return 0, fmt.Errorf("%.40q is not a whole number from 0 up; write it in digits, or leave it empty", cell)
	}
	return int(x), nil
}

func parseNumber(text string) (float64, error) {
	plain := strings.Replace(text, ",", ".", 1)
	if m := groupedNumber.FindStringSubmatch(text); m != nil {
		plain = ungroup.Replace(m[1]) + "." + m[2]
	}
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil || !plainNumber.MatchString(plain) {
		return 0, fmt.Errorf("%.40q is not a number from 0 up; write it like 2.5, or leave it empty", text)
	}
	return x, nil
}

func ambiguousNumber(text string) error {
	return fmt.Errorf("%q may be thousands or a fraction; write %s or %s", text, ungroup.Replace(text),
		strings.TrimSuffix(strings.TrimRight(strings.Replace(text, ",", ".", 1), "0"), "."))
}
