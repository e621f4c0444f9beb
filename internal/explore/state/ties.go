package state

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Place is where a mask hides a value.
type Place struct {
	Identity
	Path string `json:"path"`
	// Line is the pattern of a LineMask, and Word counts its wildcards. They are unset for a whole value.
	Line string `json:"line,omitempty"`
	Word int    `json:"word,omitempty"`
}

func (p Place) compare(other Place) int {
	return cmp.Or(p.Identity.compare(other.Identity), cmp.Compare(p.Path, other.Path), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Word, other.Word))
}

// Tie is places that hold one masked value, such as a password and its copy. They are sorted.
type Tie []Place

// hiddenValue is what the masks took from one place.
type hiddenValue struct {
	// texts is a sorted set. Items that share an identity may each have their own.
	texts []string
	// written orders the last changes of the items.
	written int
}

// hiddenValues are never stored.
type hiddenValues map[Place]hiddenValue

// add does nothing if h is nil.
func (h hiddenValues) add(place Place, text string, written int) {
	if h == nil || wildcard.MatchString(text) {
		return
	}
	old := h[place]
	texts := slices.Concat(old.texts, []string{text})
	slices.Sort(texts)
	h[place] = hiddenValue{slices.Compact(texts), max(old.written, written)}
}

var threeLetters = regexp.MustCompile(`(?:\pL.*){3}`)

// isUnique spots a text that two places do not both come by by chance, as they may
// by a count, a time or a phase.
func isUnique(text string) bool {
	isLong := len(text) >= 12 || len(text) >= 6 && strings.ContainsAny(text, "0123456789")
	isWord := !strings.ContainsAny(text, " \t") || strings.HasPrefix(text, "-----BEGIN ")
	return isLong && isWord && threeLetters.MatchString(text) && !timestamp.MatchString(text)
}

// ties groups the places by their values.
func (h hiddenValues) ties() []Tie {
	var unique Tie
	for _, place := range slices.SortedFunc(maps.Keys(h), Place.compare) {
		if !slices.ContainsFunc(h[place].texts, func(text string) bool { return !isUnique(text) }) {
			unique = append(unique, place)
		}
	}
	return h.split([]Tie{unique})
}

// split returns what is left of the ties in a run with these values.
func (h hiddenValues) split(ties []Tie) []Tie {
	var left []Tie
	for _, tie := range ties {
		byValue := map[string]Tie{}
		for _, place := range tie {
			if value, has := h[place]; has {
				key := strings.Join(value.texts, "\x00")
				byValue[key] = append(byValue[key], place)
			}
		}
		left = slices.AppendSeq(left, maps.Values(byValue))
	}
	left = slices.DeleteFunc(left, func(tie Tie) bool { return len(tie) < 2 })
	slices.SortFunc(left, func(a, b Tie) int { return a[0].compare(b[0]) })
	return left
}

// broken returns a difference for each place that has left the value of the one that
// was written first. A place that is not there differs already.
func (h hiddenValues) broken(ties []Tie) []Difference {
	var differences []Difference
	for _, tie := range ties {
		there := slices.DeleteFunc(slices.Clone(tie), func(place Place) bool { return h[place].texts == nil })
		slices.SortStableFunc(there, func(a, b Place) int { return cmp.Compare(h[a].written, h[b].written) })
		for _, place := range there {
			if first := there[0]; !slices.Equal(h[place].texts, h[first].texts) {
				differences = append(differences, Difference{
					Identity: place.Identity, Damage: Changed, Path: place.Path,
					Want: "the value in " + first.Path + " of " + first.String(), Got: "a value of its own",
				})
			}
		}
	}
	return differences
}
