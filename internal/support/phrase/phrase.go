// Package phrase joins words as a sentence would.
package phrase

import "strings"

// List gives "a", "a and b" or "a, b and c".
func List(parts []string) string {
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}
