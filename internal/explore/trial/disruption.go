package trial

import (
	"context"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/state"
)

// DisruptAtEnd has disrupt called once the last step has been judged, in place of
// the probe. From there on the state is compared with no reference.
func (s *Stage) DisruptAtEnd(disrupt func(context.Context) error) { s.disrupt = disrupt }

// AwaitHonestStatus waits, while a pod is struck, until the actors are idle and no status
// claims what the pods lack. Then, or when the time is up, the statuses are judged.
func (s *Stage) AwaitHonestStatus(ctx context.Context) error {
	if err := s.CatchUp(ctx); err != nil {
		return err
	}
	if err := s.AwaitIdle(ctx); err != nil {
		return err
	}
	isHonest := s.cachedByState(func() bool {
		now := s.input
		now.Settled, now.Unready = nil, []state.Settled{s.moment()}
		return s.violation(ctx, check.HonestStatus{}, now) == nil
	})
	limit := s.Times.Deadline
	if s.Times.Lenient { // A periodic pass may put it right.
		limit = max(limit, s.Times.Timeout/2)
	}
	if err := s.awaitMending(ctx, limit, isHonest); err != nil {
		return err
	}
	s.NoteUnready()
	return nil
}

func (s *Stage) takeDisruption(ctx context.Context) error {
	s.recordPanics()
	s.input.Disrupted = s.Position()
	if err := s.disrupt(ctx); err != nil {
		return err
	}
	if err := s.CatchUp(ctx); err != nil {
		return err
	}
	// An operator may look at its pods only now and then, so it gets the whole timeout.
	survived := s.cachedByState(func() bool { return !s.Shows(ctx, check.SurvivesPods{}) })
	return s.awaitMending(ctx, s.Times.Timeout, func() bool { return s.Times.Idle(s.Status(), s.Times.Quiet) && survived() })
}
