package trial

import (
	"context"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/settle"
)

// DisruptAtEnd has disrupt called once the last step has been judged, in place of
// the probe. From there on the state is compared with no reference.
func (s *Stage) DisruptAtEnd(disrupt func(context.Context) error) { s.disrupt = disrupt }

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
	return s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool { return s.Times.Idle(status, s.Times.Quiet) && survived() })
}
