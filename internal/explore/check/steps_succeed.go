package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/racelab/racelab/history"
)

// StepsSucceed holds if a step that succeeds without a fault does so after one, at its last attempt.
//
//   - Level: error
//   - Fix: Let a repeated request finish the work of the first.
//   - Real bug: https://github.com/idempot-dev/idempot-js/issues/185
type StepsSucceed struct{ StepFailure }

// StepFailure is a step whose last attempt may have failed.
type StepFailure struct {
	Step int    `json:"step"`
	Text string `json:"text"`
	// Calls has the step's attempts.
	Calls Stretch `json:"calls"`
}

// Name is "steps-succeed".
func (StepsSucceed) Name() string { return "steps-succeed" }

// For implements [Check].
func (StepsSucceed) For(in Input) []Check {
	if in.StepFailure == nil {
		return nil
	}
	return []Check{StepsSucceed{*in.StepFailure}}
}

// Check implements [Check].
func (s StepsSucceed) Check(_ context.Context, h *history.History) (*Violation, error) {
	last, found := lastAttempt(h, s.Calls)
	if !found {
		return nil, errors.New("the step made no call")
	}
	if last.Result.Outcome == history.OK {
		return nil, nil
	}
	return &Violation{
		Summary:  fmt.Sprintf("Step %d (%s) fails after the fault, and does not without one.", s.Step, s.Text),
		Evidence: withFaults(h.Events, cite(last.Began, "its last attempt: %s", last.Result.Error)),
		Damage:   s.Text,
	}, nil
}

// lastAttempt returns the user's call that was the last to end among those that
// began in the stretch. Of steps that ran together, one that failed is retried longest.
func lastAttempt(h *history.History, s Stretch) (last history.Operation, found bool) {
	for op := range h.Operations() {
		if isUser(op) && s.holds(op.Began.Seq) && op.Ended != nil && (!found || op.Ended.Seq > last.Ended.Seq) {
			last, found = op, true
		}
	}
	return last, found
}
