// Package findingid makes and compares the ids of findings.
//
// An id has two halves: the kind of damage, which the history alone gives, and
// the place in the program, which takes a further run. If that run gives nothing,
// the second half is zeros, and the id still matches those of its kind.
package findingid

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const nowhere = "000000"

var form = regexp.MustCompile(`^[0-9a-f]{12}$`)

// New returns the id of a kind of damage at a place, which is empty if unknown.
func New(kind, place string) string {
	half := func(text string) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(text))) }
	if place == "" {
		return half(kind) + nowhere
	}
	return half(kind) + half(kind+"\x00"+place)
}

// IsValid reports whether the text has the form of an id.
func IsValid(id string) bool { return form.MatchString(id) }

// IsPlaced reports whether the id's place is known.
func IsPlaced(id string) bool { return !IsValid(id) || !strings.HasSuffix(id, nowhere) }

// Match reports whether two ids may be of one cause.
func Match(a, b string) bool {
	return a == b || IsValid(a) && IsValid(b) && a[:len(nowhere)] == b[:len(nowhere)] && (!IsPlaced(a) || !IsPlaced(b))
}

// Place returns the id itself or, if it has no place, the least of the others that it matches.
func Place(id string, others []string) string {
	placed := id
	for _, other := range others {
		if !IsPlaced(id) && IsPlaced(other) && Match(id, other) && (placed == id || other < placed) {
			placed = other
		}
	}
	return placed
}
