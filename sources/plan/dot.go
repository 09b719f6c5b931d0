package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"railscope/fabric"
	"railscope/internal/support/sheet"
	"railscope/internal/support/usertext"
)

// graphStart matches comments, then the opening of a graph.
var graphStart = regexp.MustCompile("(?is)^(?:\\s|(?:#|//|```)[^\n]*\n|/\\*.*?\\*/)*(?:strict\\s+)?(?:di)?graph\\b[^{,;]*\\{")

// graphText also takes a graph as a tool printed it to a terminal.
func graphText(data []byte) []byte { return usertext.WithoutColours(usertext.Decode(data)) }

func isGraph(data []byte) bool { return graphStart.Match(graphText(data[:min(len(data), 64<<10)])) }

// readGraph reads the edges of a Graphviz file: "device":"port" -- "device":"port".
// Everything else in it (attributes, nodes, subgraphs) says nothing about cables.
func readGraph(text string, list *cableList) error {
	s := dotScanner{rest: text, line: 1}
	depth := 0
	for s.advance(); s.err == nil && s.token != (dotToken{}); {
		switch s.token.mark {
		case "":
			s.readStatement(list)
			continue
		case "--":
			s.fail(errors.New(`an edge does not start at a port; write "device":"port" -- "device":"port"`))
		case "[":
			s.skipAttributes()
		case "=":
			s.advance() // an attribute's value
		case "{":
			depth++
		case "}":
			depth--
		}
		s.advance()
	}
	if depth != 0 {
		s.fail(errors.New("the braces do not pair up; check that the file is complete"))
	}
	return s.err
}

// dotToken is a name or a mark. The zero token is the end of the file.
type dotToken struct {
	name, mark string
	line       int
}

type dotScanner struct {
	rest  string
	line  int
	token dotToken
	err   error
}

func (s *dotScanner) fail(err error) { s.failAt(s.line, err) }

func (s *dotScanner) failAt(line int, err error) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %w", line, err)
	}
	s.rest, s.token = "", dotToken{}
}

func (s *dotScanner) readStatement(list *cableList) {
	place := sheet.Place{Line: s.token.line}
	end := s.readEnd()
	if end.Port != "" && s.token.mark != "--" && s.token.mark != "[" {
		s.failAt(place.Line, fmt.Errorf("%s is in no edge; put -- between the two ends", end))
	}
	for s.token.mark == "--" {
		s.advance()
		cable := fabric.Cable{A: end, B: s.readEnd(), Rail: fabric.None, Plane: fabric.None}
		err := list.add(cable, place)
		if err != nil {
			s.failAt(place.Line, err)
		}
		end = cable.B
	}
}

// readEnd reads device:port, and drops a compass point after it.
func (s *dotScanner) readEnd() fabric.PortID {
	end := fabric.PortID{Device: s.token.name}
	for s.advance(); s.token.mark == ":"; s.advance() {
		s.advance()
		if end.Port == "" {
			end.Port = s.token.name
		}
	}
	if end.Port == "" { // "leaf01:swp1" in one pair of quotes
		end.Device, end.Port, _ = strings.Cut(end.Device, ":")
	}
	return end
}

func (s *dotScanner) skipAttributes() {
	for line := s.line; s.token.mark != "]"; s.advance() {
		if s.token == (dotToken{}) || s.token.mark == "--" {
			s.failAt(line, errors.New("a [ is never closed; add the ]"))
			return
		}
	}
}

const (
	dotMarks  = "{}[]:;,="
	dotSpaces = " \t\n\u00a0"
)

func (s *dotScanner) advance() {
	s.skipSpace()
	s.token = dotToken{line: s.line}
	switch {
	case s.rest == "":
		s.token = dotToken{}
	case startsEdge(s.rest):
		s.token.mark = "--"
		s.take(2)
	case strings.IndexByte(dotMarks, s.rest[0]) >= 0:
		s.token.mark = s.take(1)
	case s.rest[0] == '"':
		s.readQuoted()
	default:
		s.readBare()
	}
}

func startsEdge(text string) bool {
	return strings.HasPrefix(text, "--") || strings.HasPrefix(text, "->")
}

func (s *dotScanner) take(n int) string {
	taken := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+strings.Count(taken, "\n")
	return taken
}

func (s *dotScanner) readQuoted() {
	for i := 1; i < len(s.rest); i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case '"':
			name := strings.ReplaceAll(s.take(i + 1)[1:i], `\"`, `"`)
			s.token.name = strings.TrimSpace(name)
			if !strings.Contains(name, "\n") || !strings.Contains(name, "--") {
				return
			}
			i = len(s.rest) // it has swallowed an edge
		}
	}
	s.failAt(s.token.line, errors.New("a double quote is never closed; close it"))
}

func (s *dotScanner) readBare() {
	end := len(s.rest)
	for i, r := range s.rest {
		if strings.ContainsRune(dotMarks+dotSpaces+`"#`, r) || startsEdge(s.rest[i:]) || strings.HasPrefix(s.rest[i:], "//") || strings.HasPrefix(s.rest[i:], "/*") {
			end = i
			break
		}
	}
	name := s.take(end)
	s.token.name = name
	if strings.ContainsAny(name, "“”„‘’'–—") || name == "-" {
		s.fail(fmt.Errorf(`%.40q is not Graphviz; use straight double quotes around names and -- between the ends`, name))
	}
}

func (s *dotScanner) skipSpace() {
	for {
		s.take(len(s.rest) - len(strings.TrimLeft(s.rest, dotSpaces)))
		switch {
		case strings.HasPrefix(s.rest, "#"), strings.HasPrefix(s.rest, "//"), strings.HasPrefix(s.rest, "```"):
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.take(len(comment))
		case strings.HasPrefix(s.rest, "/*"):
			end := strings.Index(s.rest[2:], "*/")
			if end < 0 {
				s.fail(errors.New("a comment is never closed; add the */"))
				return
			}
			s.take(end + 4)
		default:
			return
		}
	}
}
