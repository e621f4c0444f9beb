package reference

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/racelab/racelab/internal/explore/pattern"
)

// family is a pattern or a generator.
type family struct {
	Name, Summary string
	Variants      []row
	IsForeign     bool
}

func (s *source) patterns() ([]family, error) {
	var families []family
	for _, p := range pattern.All().Patterns {
		f, err := s.family(reflect.TypeOf(p), p.Name, p.Variants)
		if err != nil {
			return nil, err
		}
		families = append(families, f)
	}
	return families, nil
}

func (s *source) situations() ([]family, error) {
	var families []family
	for _, g := range pattern.All().Generators {
		f, err := s.family(reflect.TypeOf(g), g.Name, g.Variants)
		if err != nil {
			return nil, err
		}
		f.IsForeign = g.IsForeign
		families = append(families, f)
	}
	return families, nil
}

func (s *source) family(t reflect.Type, name string, variants []string) (family, error) {
	declared, err := s.packageOf(t)
	if err != nil {
		return family{}, err
	}
	described, err := declared.withName(t, name).describe()
	if err != nil {
		return family{}, err
	}
	if listed := slices.Sorted(maps.Keys(described.items)); !slices.Equal(listed, slices.Sorted(slices.Values(variants))) {
		return family{}, fmt.Errorf("%s has the variants %q, and its doc comment lists %q", name, variants, listed)
	}
	f := family{Name: name, Summary: described.summary}
	for _, variant := range variants {
		f.Variants = append(f.Variants, row{variant, described.items[variant]})
	}
	return f, nil
}
