package check

import (
	"context"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// NoExtraChurn holds if nothing was created or deleted more often than in a run
// without faults, even if the state matches in the end.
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
