package trial

import (
	"context"

	"github.com/racelab/racelab/internal/explore/settle"
)

// awaitLateCall is for a round that has settled before its fault has fired. A plan goes on as soon
// as its state is right, but its call was learnt from references, which stay longer. So it stays as long.
func (s *Stage) awaitLateCall(ctx context.Context) error {
	if s.allFired() {
		return nil
	}
	hasFired := s.Cached(s.allFired)
	err := s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool { return hasFired() || status.Unchanged >= s.Times.Patience })
	if err != nil || !s.allFired() {
		return err
	}
	s.RestartClocks()
	return s.settleRound(ctx)
}
