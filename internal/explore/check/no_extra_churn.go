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
// warning, unless a claim is deleted.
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
	found, err := n.first(h, n.Reference.ChurnDiff)
	losesClaim := func(d state.Difference) bool { return d.Damage == state.ExtraDeletes && isClaim(d.Identity) }
	if found != nil && found.Settled == n.Settled[0] && !slices.ContainsFunc(found.differences, losesClaim) {
		atStart := found
		if found, err = n.first(h, n.beyond(atStart.differences)); found == nil {
			return atStart.violation("a run without faults").warning("Nothing has been served yet, and an owner may accept that."), err
		}
	}
	violation := found.violation("a run without faults")
	if n.Warns && found != nil && !slices.ContainsFunc(found.differences, losesClaim) {
		return violation.warning("An operator that trusts its cache does this, and its owner may accept it."), err
	}
	return violation, err
}

// beyond returns a comparison that allows for the surplus which the start has left.
func (n NoExtraChurn) beyond(atStart []state.Difference) func(int, state.View) []state.Difference {
	surplus := func(d state.Difference) int {
		got, _ := strconv.Atoi(d.Got)
		want, _ := strconv.Atoi(d.Want)
		return got - want
	}
	return func(round int, view state.View) []state.Difference {
		return slices.DeleteFunc(n.Reference.ChurnDiff(round, view), func(d state.Difference) bool {
			return slices.ContainsFunc(atStart, func(early state.Difference) bool {
				return early.Identity == d.Identity && early.Damage == d.Damage && surplus(d) <= surplus(early)
			})
		})
	}
}
