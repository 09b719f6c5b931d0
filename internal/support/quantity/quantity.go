// Package quantity reads the times, lengths of time and sizes that users type.
package quantity

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	periodUnits = map[string]float64{"d": float64(day), "w": float64(7 * day), "y": float64(365 * day)}
	sizeUnits   = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}
)

// ParsePeriod reads 30d, 2w, 1y, or any positive length that time.ParseDuration does.
func ParsePeriod(text string) (time.Duration, error) {
	n, ok := parse(text, periodUnits)
	if ok {
		return time.Duration(n), nil
	}
	length, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%q is not a length of time; write it as 36h, 30d, 2w or 1y", text)
	}
	return length, nil
}

// FormatPeriod is the inverse of ParsePeriod.
func FormatPeriod(length time.Duration) string {
	if length%day == 0 {
		return fmt.Sprintf("%dd", length/day)
	}
	return length.String()
}

// ParseSize reads a number of bytes with an optional unit.
func ParseSize(text string) (int64, error) {
	n, ok := parse(text, sizeUnits)
	if !ok {
		return 0, fmt.Errorf("%q is not a size; write it as 500MB or 4GiB", text)
	}
	return n, nil
}

func parse(text string, units map[string]float64) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	n *= units[strings.TrimSpace(unit)]
	return int64(n), err == nil && n >= 1 && n < math.MaxInt64
}
