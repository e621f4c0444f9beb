package toxics_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/toxics"
)

func TestSplitCutsExactlyThePairsAcrossIt(t *testing.T) {
	parts := []string{"m0", "m1", "m2", "m3", "m4"}
	group := rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		a, b := group.Draw(t, "a"), group.Draw(t, "b")
		want := toxics.Paths{}
		for _, from := range parts {
			for _, to := range parts {
				if from != to && (slices.Contains(a, from) && slices.Contains(b, to) || slices.Contains(b, from) && slices.Contains(a, to)) {
					want = append(want, toxics.Path{From: from, To: to})
				}
			}
		}
		NewWithT(t).Expect(toxics.Split(a, b)).To(ConsistOf(want))
	})
}

func TestFaultsAreDescribedInWords(t *testing.T) {
	g := NewWithT(t)
	g.Expect(append(toxics.Between("m0", "m1"), toxics.OneWay("m0", "m0", "m2")...).String()).To(Equal("m0 ↔ m1, m0 → m2"))
	g.Expect(toxics.Match{Client: "creator", Commits: true, Key: "/a", Nth: 2}.String()).To(Equal("creator's write number 2 of /a"))
}
