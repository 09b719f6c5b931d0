package metrics

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"railscope/fabric"
)

// labels is a label set as the text format writes it between the braces.
type labels string

// with adds pairs of name and value. An empty value is left out, which is the same to Prometheus.
func (l labels) with(pairs ...string) labels {
	text := append(make([]byte, 0, 256), l...)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			continue
		}
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = append(append(text, pairs[i]...), '=', '"')
		text = append(appendEscaped(text, pairs[i+1]), '"')
	}
	return labels(text)
}

func appendEscaped(text []byte, value string) []byte {
	for len(value) > 0 {
		r, size := utf8.DecodeRuneInString(value)
		switch {
		case r == '\\' || r == '"':
			text = append(text, '\\', value[0])
		case r == '\n':
			text = append(text, '\\', 'n')
		case r == utf8.RuneError && size == 1:
			// One bad byte would fail the whole scrape. Its number keeps different names apart.
			text = append(text, fmt.Sprintf("%c%02X", utf8.RuneError, value[0])...)
		default:
			text = append(text, value[:size]...)
		}
		value = value[size:]
	}
	return text
}

const portLabelNames = "device port role rail plane"

func portLabels(p *fabric.Port) labels {
	return labels("").with("device", p.Device, "port", p.Port, "role", string(p.Role),
		"rail", p.Rail.String(), "plane", p.Plane.String())
}

// scopeLabel tells apart the series of one scope on one port.
var scopeLabel = [...]string{fabric.ScopeQueue: "queue", fabric.ScopeRDMA: "function", fabric.ScopeOptic: "lane"}

func seriesLabelNames(scope fabric.Scope) string {
	return strings.TrimSpace(portLabelNames + " " + scopeLabel[scope])
}

func seriesLabels(port labels, s *fabric.Series) labels {
	switch s.Scope {
	case fabric.ScopePort:
		return port
	case fabric.ScopeRDMA:
		return port.with(scopeLabel[s.Scope], s.Function)
	default:
		return port.with(scopeLabel[s.Scope], s.Index.String())
	}
}
