package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/toxics"
)

// restore takes a restore step. The actors see nothing of the old object's end, as in a new cluster.
func (s *Stage) restore(ctx context.Context, number int, step plan.Step) error {
	var backup *kubernetes.Backup
	err := s.unseen(ctx, func() (err error) {
		if backup, err = s.Cluster.TakeAway(ctx, *step.Restore, s.user); err != nil {
			return s.halfTaken(stepError{number: number, step: step, err: err})
		}
		_, err = s.Await(ctx, s.Times.Timeout, s.cachedByState(backup.IsCollected))
		return err
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(s.supervise(ctx), s.AwaitRecovery(ctx)); err != nil {
		return err
	}
	defer s.RestartClocks()
	if step.Restore.Order != plan.OwnerFirst {
		if err := s.putBack(ctx, number, step, backup.PutChildrenBack); err != nil {
			return err
		}
		return s.putBack(ctx, number, step, backup.PutOwnerBack)
	}
	if err := cmp.Or(s.putBack(ctx, number, step, backup.PutOwnerBack), s.CatchUp(ctx), s.AwaitIdle(ctx)); err != nil {
		return err
	}
	return cmp.Or(s.putBack(ctx, number, step, backup.PutChildrenBack), s.CatchUp(ctx))
}

// halfTaken ends a run whose restore has stopped half-way, since the actors would see half a deletion.
// Admission may protect an object from a restore that racelab has made up. Any other error is one.
func (s *Stage) halfTaken(failure stepError) error {
	switch {
	case s.attempt.Plan.Situation == nil:
		return failure
	case failure.isRefusal():
		return Inapplicable("the old objects cannot be taken away\n%w", failure.err)
	}
	return stuckError{fmt.Errorf("take the old objects away: %w", failure.err)}
}

// putBack persists as a step does, since the webhooks have only just come back.
func (s *Stage) putBack(ctx context.Context, number int, step plan.Step, put func(context.Context) error) error {
	s.act([]plan.Step{step}, func(a *action) error { return s.persist(ctx, a, number, step, put) })
	return s.AwaitSteps(ctx)
}

// unseen calls do so that no actor acts on it, and leaves them killed.
func (s *Stage) unseen(ctx context.Context, do func() error) error {
	if !s.config.HasWebhooks() {
		defer s.keepDown()()
		if err := s.killActors(ctx); err != nil {
			return err
		}
		return do()
	}
	// They must stay up for their webhooks, so a pass that is under way or on a timer may still write.
	defer s.Gate.DeferEvents(toxics.Match{})()
	began := s.Position()
	err := do()
	defer s.keepDown()()
	if err := cmp.Or(err, s.killActors(ctx), s.sync(ctx)); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Tracker.Events[began:], func(e *history.Event) bool { return e.Call != nil && e.Call.Commits && s.input.Actors.IsWork(*e.Call) }) {
		return Inapplicable("a program wrote while the old objects were taken away, which no restore allows")
	}
	return nil
}

// keepDown leaves each replica out of restarts and of webhook calls, until undo.
func (s *Stage) keepDown() (undo func()) {
	were := make([]bool, len(s.replicas))
	for i, r := range s.replicas {
		were[i] = r.KeptDown.Swap(true)
	}
	return func() {
		for i, r := range s.replicas {
			r.KeptDown.Store(were[i])
		}
	}
}

// killActors is no fault, but a part of the steps. The next wait starts them again.
func (s *Stage) killActors(ctx context.Context) error {
	s.recordPanics()
	for _, r := range s.replicas {
		if err := r.Kill(ctx); err != nil {
			return err
		}
	}
	return nil
}

// restartAtRest restarts the actors once nothing has changed for long enough, so that what they do then shows
// what they had missed. If the stores never rest so long, the actors keep a timer, and it does nothing.
func (s *Stage) restartAtRest(ctx context.Context) error {
	rest := s.attempt.Oracle.RestartsAfter + s.Times.Timeout/2 // Work may wait in a delayed queue.
	isAtRest, err := s.Await(ctx, 2*rest, func() bool { return s.Status().Unchanged >= rest })
	if err != nil || !isAtRest {
		return err
	}
	if err := s.sync(ctx); err != nil {
		return err
	}
	s.input.Restarted = s.Position()
	s.Step("all is quiet, and the programs are restarted")
	if err := cmp.Or(s.killActors(ctx), s.supervise(ctx), s.AwaitRecovery(ctx)); err != nil {
		return err
	}
	return s.AwaitAtMost(ctx, s.Times.Deadline, func(status settle.Status) bool { return s.Times.Idle(status, 2*s.Times.Quiet) })
}

// WouldChange asks the API server, by a dry run, whether an edit is valid and alters its object.
func (s *Stage) WouldChange(ctx context.Context, edit plan.Patch) bool {
	return s.Cluster.WouldChange(ctx, edit, s.user)
}
