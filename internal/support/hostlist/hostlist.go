// Package hostlist reads and writes Slurm's notation for sets of names, such as gpu[01-04,07].
package hostlist

import (
	"fmt"
	"strconv"
	"strings"
)

// Limits on one list.
const (
	MaxNames      = 200_000
	MaxNameLength = 253
)

// Expand lists the names in the order written. Commas, semicolons or spaces outside brackets
// separate names, leading zeros fix a width, and several brackets in one name multiply.
func Expand(list string) ([]string, error) {
	var names []string
	for _, pattern := range split(list) {
		expanded, err := expand(pattern, MaxNames-len(names))
		if err != nil {
			return nil, fmt.Errorf("host list %.80q: %w", list, err)
		}
		names = append(names, expanded...)
	}
	return names, nil
}

func split(list string) []string {
	var patterns []string
	start, inside := 0, false
	for i, r := range list + "," {
		switch {
		case r == '[' || r == ']':
			inside = r == '['
		case i == len(list) || !inside && strings.ContainsRune(",; \t\r\n", r):
			if i > start {
				patterns = append(patterns, list[start:i])
			}
			start = i + 1
		}
	}
	return patterns
}

var errTooMany = fmt.Errorf("it holds more than %d names; narrow its ranges", MaxNames)

func expand(pattern string, room int) ([]string, error) {
	names := []string{""}
	for rest := pattern; rest != ""; {
		literal, after, opened := strings.Cut(rest, "[")
		ranges, after, closed := strings.Cut(after, "]")
		if opened != closed || strings.Contains(literal, "]") {
			return nil, fmt.Errorf("the brackets of %.80q do not pair up; write ranges as gpu[01-04]", pattern)
		}
		numbers := []string{""}
		if opened {
			var err error
			numbers, err = expandRanges(ranges, room/len(names))
			if err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > room {
			return nil, errTooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(literal)+len(number) > MaxNameLength {
					return nil, fmt.Errorf("a name is longer than %d characters; check for a missing comma", MaxNameLength)
				}
				longer = append(longer, name+literal+number)
			}
		}
		names, rest = longer, after
	}
	return names, nil
}

func expandRanges(ranges string, room int) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		// Word processors and spreadsheets turn a hyphen into a dash.
		first, last, isRange := strings.Cut(strings.ReplaceAll(part, "–", "-"), "-")
		first = strings.TrimSpace(first)
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 63)
		high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 63)
		if lowErr != nil || highErr != nil || low > high || len(first) > MaxNameLength {
			return nil, fmt.Errorf("%.40q is not a number or a rising range; write it as 7 or 01-04", part)
		}
		if high-low >= uint64(room-len(numbers)) {
			return nil, errTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}

// Compress is the inverse of Expand. It keeps the order, so sort first for the shortest form.
func Compress(names []string) string {
	var groups []string
	for len(names) > 0 {
		stem, number := cutNumber(names[0])
		numbers := []string{number}
		for _, name := range names[1:] {
			otherStem, other := cutNumber(name)
			if number == "" || other == "" || otherStem != stem {
				break
			}
			numbers = append(numbers, other)
		}
		if len(numbers) == 1 {
			groups = append(groups, names[0])
		} else {
			groups = append(groups, stem+"["+joinRanges(numbers)+"]")
		}
		names = names[len(numbers):]
	}
	return strings.Join(groups, ",")
}

func cutNumber(name string) (stem, number string) {
	const maxDigits = 18
	stem = strings.TrimRight(name, "0123456789")
	if len(name)-len(stem) > maxDigits {
		return name, ""
	}
	return stem, name[len(stem):]
}

func joinRanges(numbers []string) string {
	var ranges []string
	for len(numbers) > 0 {
		first, n := numbers[0], 1
		low, _ := strconv.Atoi(first)
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(first), low+n) {
			n++
		}
		if n > 1 {
			first += "-" + numbers[n-1]
		}
		ranges, numbers = append(ranges, first), numbers[n:]
	}
	return strings.Join(ranges, ",")
}
