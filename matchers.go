package racelab

import (
	"slices"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"

	"github.com/racelab/racelab/invariants"
)

// Hold matches a judgement in which every planned fault fired and every invariant held.
func Hold() types.GomegaMatcher {
	return gcustom.MakeMatcher(func(j invariants.Judgement) (bool, error) {
		return j.Verdict == invariants.Held, nil
	}).WithTemplate("Expected the invariants {{.To}} hold. The verdict is {{.Actual}}")
}

// Violate matches a judgement in which the named invariant is violated.
func Violate(invariant string) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(j invariants.Judgement) (bool, error) {
		return slices.Contains(j.Broken(), invariant), nil
	}).WithTemplate("Expected the history {{.To}} violate {{.Data}}. The verdict is {{.Actual}}", invariant)
}
