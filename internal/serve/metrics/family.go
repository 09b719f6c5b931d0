package metrics

import "railscope/fabric"

// family declares a metric. The output and the reference page both follow from it.
type family struct {
	name, help string
	counter    bool
	// labels lists the label names for the reference page.
	labels  string
	columns []column
}

// column is the part of a family that shares the value of one fixed label, such as a direction.
type column int

// The declarations, filled while the package initializes.
var (
	families []*family
	declared = map[string]bool{}
	// columns holds each column's fixed label, if it has one.
	columns []labels
)

func declare(f family) *family {
	f.name = "railscope_" + f.name
	families = append(families, &f)
	declared[f.name] = true
	return &f
}

func gauge(name, labelNames, help string) *family {
	return declare(family{name: name, labels: labelNames, help: help})
}

func counter(name, labelNames, help string) *family {
	return declare(family{name: name + "_total", labels: labelNames, help: help, counter: true})
}

func (f *family) kind() string {
	if f.counter {
		return "counter"
	}
	return "gauge"
}

func (f *family) column(fixed labels) column {
	c := column(len(columns))
	columns = append(columns, fixed)
	f.columns = append(f.columns, c)
	return c
}

// whole is the only column of a family that has no fixed label.
func (f *family) whole() column { return f.column("") }

// by gives a column for each value of a label.
func (f *family) by(label string, values ...string) []column {
	f.labels += " " + label
	for _, value := range values {
		f.column(labels("").with(label, value))
	}
	return f.columns
}

var directions = [...]fabric.Direction{fabric.Rx, fabric.Tx}

// byDirection gives columns that a fabric.Direction indexes.
func (f *family) byDirection() []column {
	return f.by("direction", fabric.Rx.String(), fabric.Tx.String())
}

// scrapeCopy is the values of one scrape. Devices yield them series by series, while the
// format wants them family by family, so they are sorted into columns as they are copied.
type scrapeCopy struct {
	time   fabric.Time
	labels []labels
	points [][]point // by column
}

// labelRef is a position in snapshot.labels. With it a point is small and holds no pointer.
type labelRef int32

type point struct {
	labels labelRef
	value  float64
}

func (s *scrapeCopy) reset() {
	s.labels = s.labels[:0]
	for c := range s.points {
		s.points[c] = s.points[c][:0]
	}
}

func (s *scrapeCopy) ref(l labels) labelRef {
	s.labels = append(s.labels, l)
	return labelRef(len(s.labels) - 1)
}

func (s *scrapeCopy) add(c column, l labelRef, value float64) {
	s.points[c] = append(s.points[c], point{l, value})
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
