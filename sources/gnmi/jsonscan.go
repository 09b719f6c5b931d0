package gnmi

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

var (
	errBadJSON  = errors.New("a value is not valid JSON")
	errDeepJSON = fmt.Errorf("a JSON value is nested deeper than the limit of %d", maxJSONDepth)
)

// A scanner reads JSON in place. After an error it stands at the end, so that every loop stops.
type scanner struct {
	data []byte
	pos  int
	err  error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.data)
}

// peek returns the next byte that is not space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// open enters an object or array, and reports whether it has an item.
func (s *scanner) open(closer byte) bool {
	s.pos++
	if s.peek() == closer {
		s.pos++
		return false
	}
	return true
}

// more reports whether another item follows, and else leaves the object or array.
func (s *scanner) more(closer byte) bool {
	c := s.peek()
	if c != ',' && c != closer {
		s.fail(errBadJSON)
		return false
	}
	s.pos++
	return c == ','
}

// name reads a member's name, still escaped, and its colon.
func (s *scanner) name() []byte {
	if s.peek() == '"' {
		if name := s.quoted(); s.peek() == ':' {
			s.pos++
			return name
		}
	}
	s.fail(errBadJSON)
	return nil
}

// quoted reads the string that starts here, and returns it still escaped.
func (s *scanner) quoted() []byte {
	start := s.pos + 1
	for end := start; ; end++ {
		n := bytes.IndexByte(s.data[end:], '"')
		if n < 0 {
			s.fail(errBadJSON)
			return nil
		}
		end += n
		slashes := 0
		for s.data[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			s.pos = end + 1
			return s.data[start:end]
		}
	}
}

// token reads a string, a number or a word.
func (s *scanner) token() (text []byte, quoted bool) {
	if s.peek() == '"' {
		return s.quoted(), true
	}
	start := s.pos
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') && c != '-' && c != '+' && c != '.' {
			break
		}
	}
	if s.pos == start {
		s.fail(errBadJSON)
		return nil, false
	}
	return s.data[start:s.pos], false
}

// skipContainer passes over the object or array that starts here, checking only its nesting.
func (s *scanner) skipContainer() {
	for depth := 0; s.pos < len(s.data); {
		switch s.data[s.pos] {
		case '"':
			s.quoted()
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		s.pos++
		if depth == 0 {
			return
		}
	}
	s.fail(errBadJSON)
}

func opensContainer(c byte) bool { return c == '{' || c == '[' }

// wholeNumber reads digits that spell a uint64 in the usual way. A serial number such as 007 does not.
func wholeNumber(text []byte) (n uint64, ok bool) {
	if len(text) == 0 || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	for i, c := range text {
		digit := uint64(c - '0')
		if digit > 9 || i >= 19 && n > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, true
}
