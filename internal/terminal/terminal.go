// Package terminal keeps names and logs from steering a terminal.
package terminal

import (
	"strings"
	"unicode"
)

// Printable replaces every control character but newline and tab.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
