package explain

import (
	"math"
	"slices"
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

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func firstFew[T any](list []T, n int) []T { return list[:min(n, len(list))] }
