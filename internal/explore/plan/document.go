package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// ValidName matches a workload's name, which becomes part of an id and of a path.
var ValidName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_. -]{0,62}$`)

// OneDocument joins a file's documents, which may each hold some of the keys.
func OneDocument(path string, data []byte) (yamlfile.Node, error) {
	documents, err := yamlfile.Parse(path, data)
	if err != nil {
		return yamlfile.Node{}, err
	}
	if len(documents) == 0 {
		return yamlfile.Node{}, fmt.Errorf("%s:1: the file is empty", path)
	}
	first := documents[0]
	for _, next := range documents[1:] {
		if next.IsText() || next.IsList() || first.IsText() || first.IsList() {
			return first, next.Place().Errorf("each document of this file must be a mapping")
		}
		for pair := range slices.Chunk(next.Items(), 2) {
			if earlier, ok := first.Field(pair[0].Value); ok {
				return first, pair[0].Place().Errorf("the key %q is already set near line %d", pair[0].Value, earlier.Line)
			}
		}
		first.Content = append(first.Content, next.Content...)
	}
	return first, nil
}

// Choose sets out to the choice that n spells, in any case and number.
func Choose[T ~string](n yamlfile.Node, what string, out *T, choices []T) error {
	var names []string
	for _, choice := range choices {
		if Spells(n.Value, string(choice)) {
			*out = choice
			return nil
		}
		names = append(names, string(choice))
	}
	return n.Place().Errorf("unknown %s %q; %s", what, n.Value, yamlfile.Suggest(n.Value, names))
}

// Spells reports whether a user's word is the name, in any case and number.
func Spells(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name+"s")
}
