package usertext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns one line for a terminal. Tabs and line ends become spaces, and
// whatever else a terminal would obey or hide, such as an escape or a change of direction, is spelled out.
func Printable(s string) string {
	var line strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			line.WriteByte(' ')
		case unicode.IsGraphic(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return line.String()
}

// IsStorable reports whether PostgreSQL, and so every engine and label, takes s as it is.
func IsStorable(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// Storable replaces each NUL and each run of bytes that is not UTF-8.
func Storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
