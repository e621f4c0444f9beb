package pattern

import (
	"context"
	"time"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
)

// latency slows a link by a quarter of `settle.quiet` each way.
var latency = Pattern{
	Name: "latency", Plans: onLinks, Needs: needsStore,
	Describe: func(f plan.Fault) string { return during(f) + who(f) + "'s link to " + f.Store + " is slow" },
	Arm: func(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		// It is short enough that a call on its way does not look like silence.
		slow, err := s.Network.Slow(ctx, s.Link(f.ActorName(), f.Store), max(s.Times.Quiet/4, 10*time.Millisecond), 0)
		return trial.Armed{Heal: func(ctx context.Context) error {
			if err := s.AwaitSteps(ctx); err != nil {
				return err
			}
			if err := s.AwaitAtMost(ctx, s.Times.Deadline, func(status settle.Status) bool { return s.Times.Idle(status, s.Times.Quiet) }); err != nil {
				return err
			}
			defer s.RestartClocks()
			return slow.Heal(ctx)
		}}, err
	},
}
