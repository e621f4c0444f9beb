package check

import (
	"context"

	"github.com/racelab/racelab/history"
)

// RepairsDrift holds if a child that another client deleted or edited comes back.
//
//   - Level: warning
//   - Fix: Watch each kind that you create.
//   - Real bug: https://github.com/datastax/kaap/issues/125
type RepairsDrift struct{ Comparison }

// Name is "repairs-drift".
func (RepairsDrift) Name() string { return "repairs-drift" }

// For implements [Check].
func (r RepairsDrift) For(in Input) []Check {
	comparison, applies := in.comparison(r)
	return only(applies, RepairsDrift{comparison})
}

// Check implements [Check].
func (r RepairsDrift) Check(_ context.Context, h *history.History) (*Violation, error) {
	found, err := r.first(h, r.Reference.StateDiff)
	return found.violation("a run in which nobody interfered").warning("An owner may have chosen to make it only once, or to look at it only now and then."), err
}
