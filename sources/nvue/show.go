package nvue

import (
	"regexp"
	"strings"
)

// A key, then its first value. Columns are at least two spaces apart, and a value has single ones.
var showLine = regexp.MustCompile(`^( *)([a-z][a-z0-9-]*)(?:( +)(\S+(?: \S+)*))?`)

// parseShow reads the indented table that nv show prints, and the command above it if that was saved too.
// It returns nil for other text.
func parseShow(text string) (root tree, command string) {
	if !strings.Contains(text, "operational") && !strings.Contains(text, "x-stats") {
		return nil, ""
	}
	type level struct {
		indent int
		tree   tree
	}
	open, valuesEnd := []level{{indent: -1, tree: tree{}}}, len(text)
	for line := range strings.Lines(strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(text)) {
		line = strings.TrimRight(line, " \n")
		m := showLine.FindStringSubmatch(line)
		switch rules := strings.Fields(line); {
		case strings.Contains(line, "nv show") && command != "", strings.HasPrefix(line, "==="): // another command, or a table of another form
			return open[0].tree, command
		case strings.Contains(line, "nv show"):
			command = line
		case strings.HasPrefix(line, "---") && len(rules) > 2:
			valuesEnd = len(rules[0]) + 2 + len(rules[1]) // what follows is applied, or a description
		case m != nil && m[2] != "operational":
			for open[len(open)-1].indent >= len(m[1]) {
				open = open[:len(open)-1]
			}
			parent := open[len(open)-1].tree
			if m[4] != "" && len(m[1]+m[2]+m[3]) < valuesEnd {
				parent[m[2]] = m[4]
			} else if len(open) < maxDepth {
				open = append(open, level{len(m[1]), tree{}})
				parent[m[2]] = open[len(open)-1].tree
			}
		}
	}
	return open[0].tree, command
}
