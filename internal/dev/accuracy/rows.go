package main

import (
	"fmt"
	"io"
	"slices"

	"railscope/internal/sim"
)

// rows are the scores of each pace, each sampling and each congestion control.
type rows struct {
	names []string
	cards map[string]*scorecard
}

func rowsOf(s sim.Setting) [3]string {
	return [...]string{"Steps of " + s.Pace.Name, fmt.Sprintf("Samples every %.0f s", s.Sampling.Seconds()), "Control: " + string(s.Control)}
}

func newRows() *rows {
	r := &rows{cards: map[string]*scorecard{}}
	for dimension := range len(rowsOf(sim.Setting{})) {
		for _, setting := range sim.Settings() {
			name := rowsOf(setting)[dimension]
			if !slices.Contains(r.names, name) {
				r.names, r.cards[name] = append(r.names, name), new(scorecard)
			}
		}
	}
	return r
}

func (r *rows) add(o outcome) {
	for _, name := range rowsOf(o.setting) {
		r.cards[name].add(o)
	}
}

// print reports whether every row met every target. A figure without cases meets none.
func (r *rows) print(out io.Writer) (met bool) {
	const format = "%-33s %-24s %-24s %s\n"
	fmt.Fprintf(out, "\n"+format, "", "Right kind and root", "Healthy with an incident", "Slowed by a fifth and cleared")
	fmt.Fprintf(out, format, "Target", "at least 95%", "under 1%", "under 0.5%")
	met = true
	cell := func(figure ratio, meets bool) string {
		if figure.of > 0 && meets {
			return figure.String()
		}
		met = false
		return figure.String() + " MISS"
	}
	for _, name := range r.names {
		c := r.cards[name]
		fmt.Fprintf(out, format, name, cell(c.diagnosed, 100*c.diagnosed.hits >= 95*c.diagnosed.of),
			cell(c.falseAlarms, 100*c.falseAlarms.hits < c.falseAlarms.of), cell(c.cleared, 200*c.cleared.hits < c.cleared.of))
	}
	return met
}
