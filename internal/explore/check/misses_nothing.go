package check

import (
	"context"
	"errors"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// MissesNothing holds if a program acts on a timer without being restarted. racelab restarts it once the timer is due.
// It must then make and delete nothing, and change no phase or condition.
//
//   - Level: warning
//   - Fix: Return `RequeueAfter` with the time that is left.
//   - Real bug: https://github.com/kubeflow/trainer/issues/1533
type MissesNothing struct {
	Run
	// Restarted is its position.
	Restarted int `json:"restarted"`
}

// Name is "misses-nothing".
func (MissesNothing) Name() string { return "misses-nothing" }

// For implements [Check].
func (MissesNothing) For(in Input) []Check {
	return only(in.Restarted > 0, MissesNothing{in.Run, in.Restarted})
}

// hasShortTimers tells that the steps may ask for a write every few seconds.
func (in Input) hasShortTimers() bool { return in.Oracle.Check == MissesNothing{}.Name() }

// Check implements [Check].
func (m MissesNothing) Check(_ context.Context, h *history.History) (*Violation, error) {
	if m.Restarted < 1 || m.Restarted > len(h.Events) || len(m.Settled) == 0 {
		return nil, errors.New("the restart is not within the history")
	}
	end := state.Replay(m.Setting, h.Events)
	before, after := state.Replay(m.Setting, h.Events[:m.Restarted]).View(m.Masks), end.View(m.Masks)
	due := slices.DeleteFunc(state.Reference{Masks: m.Masks, Steps: [][]state.View{{after}}}.StateDiff(0, before), func(d state.Difference) bool {
		isOfPhase := d.IsInStatus() && (d.Path == "status.phase" || d.Path == "status.state" || conditionStatus.MatchString(d.Path))
		return !d.IsOfExistence() && !isOfPhase
	})
	if len(due) == 0 {
		return nil, nil
	}
	v := (&mismatch{m.Settled[len(m.Settled)-1], due, h.Events, end, m.Masks}).violation("the state after a restart")
	v.Summary, v.Differences = "Only a restart does what is overdue. "+v.Summary, nil // No other run has the right state.
	return v.warning("An owner may have chosen to look only now and then."), nil
}
