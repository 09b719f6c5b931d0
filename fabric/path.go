package fabric

import (
	"fmt"
	"strings"
)

// Path is where a value stands in a device's own tree. Every source speaks in paths,
// whatever its protocol, and profiles give them meaning.
type Path []Elem

// Elem is one step of a Path. Name has no YANG module prefix.
type Elem struct {
	Name string
	Keys []Key
}

// Key selects an entry of a list.
type Key struct{ Name, Value string }

var (
	nameEscaper  = strings.NewReplacer(`\`, `\\`, `/`, `\/`, `[`, `\[`)
	keyEscaper   = strings.NewReplacer(`\`, `\\`, `=`, `\=`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, `]`, `\]`)
)

// String gives the form that ParsePath reads: /a/b[key=value]/c.
func (p Path) String() string {
	var b strings.Builder
	for _, e := range p {
		b.WriteString("/" + nameEscaper.Replace(e.Name))
		for _, k := range e.Keys {
			b.WriteString("[" + keyEscaper.Replace(k.Name) + "=" + valueEscaper.Replace(k.Value) + "]")
		}
	}
	return b.String()
}

// ParsePath reads /a/b[key=value]/c. The first slash is optional, a backslash escapes
// the next character, and a key's value may hold slashes.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := strings.TrimPrefix(text, "/"); rest != ""; rest = strings.TrimPrefix(rest, "/") {
		var e Elem
		e.Name, rest = scanUntil(rest, "/[")
		for strings.HasPrefix(rest, "[") {
			var k Key
			k.Name, rest = scanUntil(rest[1:], "=")
			if rest != "" {
				k.Value, rest = scanUntil(rest[1:], "]")
			}
			if rest == "" {
				return nil, fmt.Errorf("path %q has an unfinished key; write it as [name=value]", text)
			}
			e.Keys, rest = append(e.Keys, k), rest[1:]
		}
		if rest != "" && rest[0] != '/' {
			return nil, fmt.Errorf("path %q has text after a key; put a slash before %q", text, rest)
		}
		path = append(path, e)
	}
	return path, nil
}

func scanUntil(s, stops string) (token, rest string) {
	var unescaped []byte
	start, i := 0, 0
	for ; i < len(s) && strings.IndexByte(stops, s[i]) < 0; i++ {
		if s[i] == '\\' && i+1 < len(s) {
			unescaped = append(unescaped, s[start:i]...)
			i++
			start = i
		}
	}
	if start == 0 {
		return s[:i], s[i:]
	}
	return string(append(unescaped, s[start:i]...)), s[i:]
}
