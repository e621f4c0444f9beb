package trial

import (
	"cmp"
	"context"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/toxics"
)

// restore takes a restore step. The actors see nothing of the old object's end, as in a new cluster.
func (s *Stage) restore(ctx context.Context, number int, step plan.Step) error {
	failed := func(err error) error {
		if err == nil {
			return nil
		}
		return stepError{number: number, step: step, err: err}
	}
	// They stay up meanwhile, since their webhooks may be asked.
	release := s.Gate.DeferEvents(toxics.Match{})
	defer release()
	backup, err := s.Cluster.TakeAway(ctx, *step.Restore, s.user)
	if err != nil {
		return failed(err)
	}
	if _, err := s.Await(ctx, s.Times.Timeout, s.cachedByState(backup.IsCollected)); err != nil {
		return err
	}
	if err := s.killActors(ctx); err != nil {
		return err
	}
	release()
	if err := cmp.Or(s.supervise(ctx), s.AwaitRecovery(ctx)); err != nil {
		return err
	}
	defer s.RestartClocks()
	if step.Restore.Order != plan.OwnerFirst {
		return failed(cmp.Or(backup.PutChildrenBack(ctx), backup.PutOwnerBack(ctx)))
	}
	if err := cmp.Or(failed(backup.PutOwnerBack(ctx)), s.CatchUp(ctx), s.AwaitIdle(ctx)); err != nil {
		return err
	}
	return cmp.Or(failed(backup.PutChildrenBack(ctx)), s.CatchUp(ctx))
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
	rest := s.attempt.Oracle.RestartsAfter
	isAtRest, err := s.Await(ctx, 3*rest, func() bool { return s.Status().Unchanged >= rest })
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
