// Package shorten cuts texts and lists to a length that suits a reader.
package shorten

import (
	"fmt"
	"strings"
)

// Text keeps at most limit characters, and marks a cut.
func Text(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// List names the first few, and counts the rest if they are more than one.
func List(names []string, few int) string {
	if len(names) > few+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// Count gives a number with a noun whose plural is regular.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
