package pattern

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Selection is what a search tries. The config's patterns name both sorts.
type Selection struct {
	Patterns   []Pattern
	Generators []Generator
}

// All returns the selection that leaves out nothing.
func All() Selection { return Selection{patterns(), generators()} }

// Names lists its patterns, and then its generators.
func (s Selection) Names() (names []string) {
	for _, p := range s.Patterns {
		names = append(names, p.Name)
	}
	for _, g := range s.Generators {
		names = append(names, g.Name)
	}
	return names
}

// Only returns the selection less all that is not named.
func (s Selection) Only(names ...string) Selection {
	return Selection{
		slices.DeleteFunc(slices.Clone(s.Patterns), func(p Pattern) bool { return !slices.Contains(names, p.Name) }),
		slices.DeleteFunc(slices.Clone(s.Generators), func(g Generator) bool { return !slices.Contains(names, g.Name) }),
	}
}

// WithoutForeign returns the selection less the generators that go beyond what the user's workloads do.
func (s Selection) WithoutForeign() Selection {
	s.Generators = slices.DeleteFunc(slices.Clone(s.Generators), func(g Generator) bool { return g.IsForeign })
	return s
}

// Pick returns what is named, or all if nothing is.
func Pick(names []config.Name) (Selection, error) {
	if len(names) == 0 {
		return All(), nil
	}
	known := All().Names()
	var wanted []string
	for _, name := range names {
		switch at := slices.IndexFunc(known, func(usual string) bool { return plan.Spells(name.Word, usual) }); {
		case at >= 0:
			wanted = append(wanted, known[at])
		case plan.Spells(name.Word, plan.Reference): // Those runs are always made.
		case name.Place.File != "":
			return Selection{}, name.Place.Errorf("%w", unknown(name.Word, known))
		default:
			return Selection{}, unknown(name.Word, known)
		}
	}
	return All().Only(wanted...), nil
}

func unknown(word string, known []string) error {
	return fmt.Errorf("unknown pattern %q; %s", word, yamlfile.Suggest(word, known))
}

// find returns nil for a word that is no pattern's name.
func find(word string) *Pattern {
	for _, p := range patterns() {
		if plan.Spells(word, p.Name) {
			return &p
		}
	}
	return nil
}

func findGenerator(word string) *Generator {
	for _, g := range generators() {
		if plan.Spells(word, g.Name) {
			return &g
		}
	}
	return nil
}
