package cause_test

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/pattern"
)

func TestStoriesAndRemediesAreOfPatternsAndChecksThatExist(t *testing.T) {
	g := NewWithT(t)
	names := pattern.All().Names()
	for _, p := range pattern.All().Patterns {
		for _, variant := range p.Variants {
			names = append(names, p.Name+"/"+variant)
		}
	}
	g.Expect(names).To(ContainElements(slices.Collect(maps.Keys(cause.Races))))
	g.Expect(check.Names()).To(ContainElements(slices.Collect(maps.Keys(cause.Remedies))))
}
