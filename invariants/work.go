package invariants

import (
	"context"
	"fmt"

	"github.com/racelab/racelab/history"
)

// EnoughWork is never violated. It makes a run that did too little inconclusive.
type EnoughWork struct {
	// Commits is the least number of writes that the stores must have accepted.
	Commits int `json:"commits"`
	// Faults is the least number of faults that must have fired.
	Faults int `json:"faults"`
}

// Name is "enough-work".
func (EnoughWork) Name() string { return "enough-work" }

// Check implements [Invariant].
func (w EnoughWork) Check(_ context.Context, h *history.History) (*Violation, error) {
	var commits, faults int
	for _, e := range h.Events {
		if e.Return != nil && e.Return.Committed {
			commits++
		}
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			faults++
		}
	}
	if commits < w.Commits || faults < w.Faults {
		return nil, fmt.Errorf("%d writes committed and %d faults fired, short of %d and %d", commits, faults, w.Commits, w.Faults)
	}
	return nil, nil
}
