package audit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

// roundingBytes is the most by which hardware rounds a buffer threshold: 64 cells of up to 256 bytes.
// Spectrum-4 reports the 150,000 that it was given as 159,744.
const roundingBytes = 64 * 256

func isThreshold(name fabric.FactName) bool { return strings.HasSuffix(string(name), "_bytes") }

// same reports whether two values of a setting mean the same.
func same(name fabric.FactName, x, y string) bool {
	if x == y {
		return true
	}
	switch name {
	case fabric.QoSTrust, fabric.QoSPFC, fabric.QoSECN, fabric.QoSPriorityDSCP:
		return slices.Equal(members(x), members(y))
	case fabric.SystemRelease, fabric.SystemFirmware, fabric.NICFirmware:
		// Drivers add the board's ID: 28.43.1014 (MT_0000000838).
		x, _, _ = strings.Cut(x, " (")
		y, _, _ = strings.Cut(y, " (")
		return strings.EqualFold(x, y)
	}
	m, n := number(x), number(y)
	if isThreshold(name) {
		return math.Abs(m-n) <= max(roundingBytes, m/100)
	}
	return m == n || strings.EqualFold(x, y)
}

// number reads 9216 or 400G, and gives NaN for anything else.
func number(text string) float64 {
	scale := 1.0
	if digits, ok := strings.CutSuffix(strings.ToUpper(text), "G"); ok {
		text, scale = digits, 1e9
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return n * scale
}

// members lists what a value such as "pcp,dscp" or "3, 24-31" holds, in order.
func members(list string) (all []string) {
	const highestDSCP = 63
	for _, member := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		from, to, isRange := strings.Cut(member, "-")
		if !isRange || !(number(from) <= number(to) && number(to) <= highestDSCP) {
			all = append(all, member)
			continue
		}
		for n := int(number(from)); n <= int(number(to)); n++ {
			all = append(all, strconv.Itoa(n))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func listHas(list, member string) bool {
	return list == member || slices.Contains(members(list), member)
}

// spell writes a setting with its value, as in "link.speed 400G".
func spell(name fabric.FactName, item, value string) string {
	if speed := number(value); name == fabric.LinkSpeed && speed > 0 {
		value = fmt.Sprintf("%gG", speed/1e9)
	}
	return strings.TrimSuffix(string(name)+"/"+item, "/") + " " + value
}

// votes count how often each value occurs.
type votes map[string]int

func (v votes) add(value string) votes {
	if v == nil {
		v = votes{}
	}
	v[value]++
	return v
}

// A majority is the value of over half, and of at least two. Without one its value is empty.
type majority struct {
	value     string
	count, of int
}

func (v votes) majority(name fabric.FactName) (m majority) {
	commonest := ""
	for value, n := range v {
		m.of += n
		if n > v[commonest] || n == v[commonest] && value < commonest {
			commonest = value
		}
	}
	for value, n := range v {
		if same(name, commonest, value) {
			m.count += n
		}
	}
	if m.count >= 2 && 2*m.count > m.of {
		m.value = commonest
	}
	return m
}
