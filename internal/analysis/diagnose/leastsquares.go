package diagnose

import "math"

const terms = 5

// leastSquares holds the sums of products of a linear fit. The last row and column are the value to explain.
type leastSquares struct {
	sums [terms + 1][terms + 1]float64
	n    int
}

func (l *leastSquares) add(x [terms]float64, y float64) {
	row := [terms + 1]float64{terms: y}
	copy(row[:], x[:])
	for i, a := range row {
		for j := i; j <= terms; j++ {
			l.sums[i][j] += a * row[j]
		}
	}
	l.n++
}

// lastTerm eliminates the other terms, and returns the last one's factor and its standard error.
func (l *leastSquares) lastTerm(used, leastPoints int) (factor, spread float64) {
	const negligible = 1e-9
	m := &l.sums
	for k := range terms - 1 {
		if m[k][k] < negligible {
			continue // the term adds nothing to those before it
		}
		for i := k + 1; i <= terms; i++ {
			for j := i; j <= terms; j++ {
				m[i][j] -= m[k][i] * m[k][j] / m[k][k]
			}
		}
	}
	xx, xy, yy := m[terms-1][terms-1], m[terms-1][terms], m[terms][terms]
	if l.n < leastPoints || xx < negligible {
		return unknown, unknown
	}
	return xy / xx, math.Sqrt(max(0, yy-xy*xy/xx) / float64(l.n-used) / xx)
}
