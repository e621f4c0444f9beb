package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Eventually holds if each `eventually` condition is true at the end. One that reads a missing field is false.
//
//   - Level: error
//   - Fix: Retry what failed for a passing reason.
//   - Real bug: https://github.com/argoproj/argo-workflows/issues/4464
type Eventually struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
}

// Name is "eventually".
func (Eventually) Name() string { return "eventually" }

// For implements [Check].
func (Eventually) For(in Input) (checks []Check) {
	for _, e := range in.Eventually {
		checks = append(checks, only(in.Finished, e)...)
	}
	return checks
}

// Check implements [Check].
func (v Eventually) Check(_ context.Context, h *history.History) (*Violation, error) {
	condition, err := state.Compile(v.CEL)
	if err != nil {
		return nil, err
	}
	if h.End() == nil {
		return nil, errors.New("the final state was never read")
	}
	last, run := h.Events[0], state.NewRun(state.Setting{})
	for e, now := range Commits(h) {
		last, run = e, now
	}
	holds, err := condition.Holds(run)
	if holds {
		return nil, nil
	}
	title := cmp.Or(v.Title, v.CEL)
	return &Violation{
		Summary:  fmt.Sprintf("%q is not true in the end.", title),
		Evidence: withFaults(h.Events, cite(last, "after this last change: %v", cmp.Or(err, errors.New("it is false")))),
		Damage:   title,
	}, nil
}
