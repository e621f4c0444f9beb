package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// MatchesReference holds if, after each step, the stores hold what they held in a run without faults.
//
//   - Level: error
//   - Fix: Decide each write from what exists now. Take a failed call as one that may have happened.
//   - Real bug: https://github.com/Altinity/clickhouse-operator/issues/2026
//
// It is only a warning if a row or a key differs in no more than a count of attempts, or their errors.
type MatchesReference struct{ Comparison }

// Name is "matches-reference".
func (MatchesReference) Name() string { return "matches-reference" }

// For implements [Check].
func (m MatchesReference) For(in Input) []Check {
	comparison, applies := in.comparison(m)
	return only(applies, MatchesReference{comparison})
}

// Check implements [Check].
func (m MatchesReference) Check(_ context.Context, h *history.History) (*Violation, error) {
	found, err := m.first(h, m.Reference.StateDiff)
	if found == nil || !slices.ContainsFunc(found.differences, state.Difference.IsOfAttempts) {
		return found.violation("a run without faults"), err
	}
	graver, err := m.first(h, func(round int, view state.View) []state.Difference {
		return slices.DeleteFunc(m.Reference.StateDiff(round, view), state.Difference.IsOfAttempts)
	})
	return cmp.Or(graver.violation("a run without faults"), found.violation("a run without faults").warning("An owner may have chosen to keep a record of attempts.")), err
}
