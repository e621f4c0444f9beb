package trial

import (
	"context"

	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// reached returns what the operator has entered of its code, if it counts that. No verdict
// rests on it, so a run whose counters cannot be read only has none.
func (s *Stage) reached(ctx context.Context) reach.Set {
	program := s.config.Operator.Covered
	var homes []string
	for _, r := range s.Replicas(traffic.Operator) {
		if r.Server != nil {
			homes = append(homes, s.Home(r.Name()))
		}
	}
	if program == nil || len(homes) == 0 || !s.attempt.Why.LeavesHistory() {
		return nil
	}
	for _, name := range s.inits {
		homes = append(homes, s.Home(name))
	}
	spots, err := program.Read(ctx, homes...)
	if err != nil && ctx.Err() == nil {
		s.lane.runner.unreadCounters.Do(func() { s.lane.runner.say("the counters of %s cannot be read: %s", s.attempt.ID, err) })
	}
	return spots
}
