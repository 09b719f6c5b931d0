package explain

import (
	"math"
	"slices"

	"railscope/fabric"
)

func orZero(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}

func greatestKnown(values ...float64) float64 {
	greatest := unknown
	for _, x := range values {
		if math.IsNaN(greatest) || x > greatest {
			greatest = x
		}
	}
	return greatest
}

// quantile ignores NaNs, and is NaN when nothing else is left.
func quantile(values []float64, q float64) float64 {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return unknown
	}
	slices.Sort(sorted)
	position := q * float64(len(sorted)-1)
	below, above := sorted[int(position)], sorted[int(math.Ceil(position))]
	return below + (above-below)*(position-math.Floor(position))
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// spans are ended intervals, in order and apart.
type spans []fabric.Interval

func (s spans) seconds() (sum float64) {
	for _, part := range s {
		sum += part.Seconds()
	}
	return sum
}

func (s spans) without(cut fabric.Interval) (rest spans) {
	for _, part := range s {
		rest = rest.add(part.Start, min(part.End, cut.Start)).add(max(part.Start, cut.End), part.End)
	}
	return rest
}

func (s spans) within(limit fabric.Interval) (rest spans) {
	for _, part := range s {
		rest = rest.add(max(part.Start, limit.Start), min(part.End, limit.End))
	}
	return rest
}

// add appends a span that is not empty, and joins it to the last if they touch.
func (s spans) add(start, end fabric.Time) spans {
	switch last := len(s) - 1; {
	case end <= start:
	case last >= 0 && s[last].End >= start:
		s[last].End = max(s[last].End, end)
	default:
		s = append(s, fabric.Interval{Start: start, End: end})
	}
	return s
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func firstFew[T any](list []T, n int) []T { return list[:min(n, len(list))] }
