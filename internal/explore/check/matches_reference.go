package check

import (
	"context"

	"github.com/racelab/racelab/history"
)

// MatchesReference holds if, after each step, the stores hold what they held in a run without faults.
//
//   - Level: error
//   - Fix: Decide each write from what exists now. Take a failed call as one that may have happened.
//   - Real bug: https://github.com/Altinity/clickhouse-operator/issues/2026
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
	return found.violation("a run without faults"), err
}
