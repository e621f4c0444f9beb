package pattern

import (
	"context"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

var slowPods = Pattern{
	Name: "slow-pods",
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			if r.StartsPods {
				p.add(plan.Fault{Step: r.First})
			}
		}
	},
	Describe: func(f plan.Fault) string { return during(f) + "the new pods are slow to turn Ready" },
	Arm: func(_ context.Context, s *trial.Stage, _ plan.Fault) (trial.Armed, error) {
		if s.Cluster == nil || s.Cluster.Pods() == nil {
			return trial.Armed{}, trial.Inapplicable("the pods are real, and cannot be held back")
		}
		delay := toxics.DelayPods(s.Recorder, s.Cluster.Pods().Hold)
		return trial.Armed{Heal: func(ctx context.Context) error {
			s.RestartClocks()
			err := s.AwaitAtMost(ctx, s.Times.Timeout/2, func(status settle.Status) bool { return status.Unchanged >= s.Times.Patience })
			if err != nil {
				return err
			}
			s.NoteUnready()
			defer s.RestartClocks()
			return delay.Heal(ctx)
		}}, nil
	},
}
