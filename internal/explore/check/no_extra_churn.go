package check

import (
	"context"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// NoExtraChurn holds if nothing is created or deleted more often than without a fault, even if the state matches in the end.
//
//   - Level: error
//   - Fix: Compare the owner's UID, and read past the cache, before a delete.
//   - Real bug: https://github.com/pravega/zookeeper-operator/issues/312
//
// A volume that was made again is empty. After a restart on a cache from before an edit it is only a warning, unless a claim is
// deleted.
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
	violation := found.violation("a run without faults")
	losesClaim := func(d state.Difference) bool { return d.Damage == state.ExtraDeletes && isClaim(d.Identity) }
	if n.Warns && found != nil && !slices.ContainsFunc(found.differences, losesClaim) {
		return violation.warning("An operator that trusts its cache does this, and its owner may accept it."), err
	}
	return violation, err
}
