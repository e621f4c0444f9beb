package check

import (
	"context"
	"slices"
	"strconv"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// NoExtraChurn holds if nothing is created or deleted more often than without a fault, even if the state matches in the end.
//
//   - Level: error
//   - Fix: Compare the owner's UID, and read past the cache, before a delete.
//   - Real bug: https://github.com/pravega/zookeeper-operator/issues/312
//
// A volume that was made again is empty. Before the first step, or after a restart on a cache from before an edit, it is only a
// warning, unless a claim is deleted. So is a name that is used twice where a fault runs steps together, if they make no more
// of that kind, and delete nothing more often, than they do one by one.
type NoExtraChurn struct {
	Comparison
	Warns bool `json:"warns,omitempty"`
}

// Name is "no-extra-churn".
func (NoExtraChurn) Name() string { return "no-extra-churn" }

// For implements [Check].
func (NoExtraChurn) For(in Input) []Check {
	comparison, applies := in.comparison(MatchesReference{})
	comparison.Reference = comparison.Reference.ChurnOnly()
	return only(applies, NoExtraChurn{comparison, in.Oracle.ChurnWarns})
}

// Check implements [Check].
func (n NoExtraChurn) Check(_ context.Context, h *history.History) (*Violation, error) {
	var warning *Violation
	var allowed []state.Difference
	for {
		found, err := n.first(h, n.beyond(allowed))
		if found == nil {
			return warning, err
		}
		violation, excuse := found.violation("a run without faults"), n.excuse(found)
		if excuse == "" {
			return violation, nil
		}
		warning, allowed = violation.warning(excuse), append(allowed, found.differences...)
	}
}

// excuse says why a surplus is only a warning, or returns "".
func (n NoExtraChurn) excuse(m *mismatch) string {
	switch round := slices.Index(n.Settled, m.Settled); {
	case slices.ContainsFunc(m.differences, func(d state.Difference) bool { return d.Damage == state.ExtraDeletes && isClaim(d.Identity) }):
		return ""
	case round == 0:
		return "Nothing has been served yet, and an owner may accept that."
	case n.Warns:
		return "An operator that trusts its cache does this, and its owner may accept it."
	case n.Settled[round-1].Events == 0 && n.onlyReusesNames(m, round):
		return "An owner may accept that: the steps ran together, and one by one they make as many under other names."
	}
	return ""
}

// onlyReusesNames reports whether nothing was deleted too often, and each kind made no more often than in some
// reference. A program that numbers its attempts does that, if an edit outdates one before it has counted.
func (n NoExtraChurn) onlyReusesNames(m *mismatch, round int) bool {
	got := m.run.View(m.masks)
	return !slices.ContainsFunc(m.differences, func(d state.Difference) bool {
		made := func(view state.View) (total int) {
			for _, c := range view.Churn {
				if c.Store == d.Store && c.Kind == d.Kind {
					total += c.Created
				}
			}
			return total
		}
		return d.Damage != state.ExtraCreates || !slices.ContainsFunc(n.Reference.Steps[round], func(want state.View) bool { return made(got) <= made(want) })
	})
}

// beyond returns a comparison that allows for a surplus which has been excused.
func (n NoExtraChurn) beyond(allowed []state.Difference) func(int, state.View) []state.Difference {
	surplus := func(d state.Difference) int {
		got, _ := strconv.Atoi(d.Got)
		want, _ := strconv.Atoi(d.Want)
		return got - want
	}
	return func(round int, view state.View) []state.Difference {
		return slices.DeleteFunc(n.Reference.ChurnDiff(round, view), func(d state.Difference) bool {
			return slices.ContainsFunc(allowed, func(early state.Difference) bool {
				return early.Identity == d.Identity && early.Damage == d.Damage && surplus(d) <= surplus(early)
			})
		})
	}
}
