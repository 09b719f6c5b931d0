package sheet

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"railscope/internal/support/usertext"
)

// clean removes what cannot be seen in a cell, so that cells that look alike are equal.
func clean(cell string) string {
	if strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r > '~' }) {
		cell = string(usertext.WithoutColours([]byte(cell)))
		cell = norm.NFC.String(strings.Map(visible, cell))
	}
	return strings.TrimSpace(cell)
}

func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsControl(r), r == '\ufeff', r == '\u200b':
		return -1
	}
	return r
}
