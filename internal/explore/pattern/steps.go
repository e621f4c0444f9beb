package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
)

// These are for the patterns that let one step run into the next.

// next returns the round after r, unless its step needs r's to have run its course.
func (p *Proposals) next(r round) (next round, exists, mayOverlap bool) {
	if r.index+1 == len(p.Base.Rounds) {
		return round{}, false, false
	}
	next = p.round(r.index + 1)
	return next, true, !r.Waits() && next.step().Finish == nil && next.step().Restore == nil && r.step().Restore == nil && r.step().Together == nil && next.step().Together == nil
}

const waitsForActors = "the second step waits for the operator"

// addOverlapping proposes a fault that lasts from one round through the next.
func (p *Proposals) addOverlapping(r, next round, f plan.Fault) {
	f.Step, f.Through = r.First, next.First
	p.add(f)
	if r.Finalized && next.step().Undoes(r.step()) {
		p.Candidates[len(p.Candidates)-1].Invalid = heldByFinalizer(r.step())
	}
}

func heldByFinalizer(deleting plan.Step) string {
	return fmt.Sprintf("a finalizer holds %s, so it cannot be made again before the operator has seen its deletion", deleting.Delete)
}

// overlap waits until the next step may begin although the fault lasts.
func overlap(ctx context.Context, s *trial.Stage) error {
	round := s.Rounds[s.Round]
	if round.Waits() {
		return trial.Inapplicable(waitsForActors)
	}
	if err := s.AwaitStepsUnderFault(ctx); err != nil || !s.Rounds[s.Round+1].Steps[0].Undoes(round.Steps[0]) {
		return err
	}
	for _, e := range slices.Backward(s.Tracker.Events[s.Began(s.Round):]) {
		if e.Change != nil && baseline.IsDeletionOf(*e.Change, round.Steps[0].Delete) {
			if !e.Change.Deleted {
				return trial.Inapplicable("%s", heldByFinalizer(round.Steps[0]))
			}
			break
		}
	}
	return nil
}

// awaitFiring waits for a fault that was planned at or after a position. Its cause
// may come late: from a controller that batches, or during a wait step.
func awaitFiring(ctx context.Context, s *trial.Stage, position int) (fired bool, err error) {
	return awaitCause(ctx, s, func() bool { return s.FiredSince(position) })
}

func awaitCause(ctx context.Context, s *trial.Stage, hasCome func() bool) (came bool, err error) {
	s.RestartClocks()
	err = s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool {
		came = hasCome()
		return came || !s.Rounds[s.Round].Waits() && status.Unchanged >= s.Times.Deadline
	})
	return came, err
}

// calledSince reports whether a call that fits has begun at or after a position.
func calledSince(s *trial.Stage, position int, fits func(history.Call) bool) bool {
	return slices.ContainsFunc(s.Tracker.Events[min(position, len(s.Tracker.Events)):], func(e *history.Event) bool { return e.Call != nil && fits(*e.Call) })
}
