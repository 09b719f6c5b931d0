package normalize

import (
	"strings"

	"railscope/fabric"
	"railscope/normalize/profile"
)

// A subtree is what a deleted path covers of one rule: a variable that the path leaves open covers everything.
type subtree struct {
	profile.Match
	port *port
}

func (d *device) subtree(rule *profile.Rule, path fabric.Path) *subtree {
	match, ok := rule.Under(path)
	if !ok {
		return nil
	}
	return &subtree{Match: match, port: d.find(match.Port)}
}

func (s *subtree) holdsItem(item string) bool { return s.Item == "" || s.Item == item }

func (s *subtree) holds(k *track) bool {
	if s.Function != "" && s.Function != k.series.Function {
		return false
	}
	series, _, _ := seriesOf(s.Match, k.port.queues)
	return s.Index == fabric.None || series.Index == k.series.Index
}

// storable makes a device's text fit for a database or a label, and frees it from the buffer that it came in.
func storable(text string) string {
	return strings.Clone(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd"))
}
