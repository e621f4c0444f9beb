package pattern

import (
	"context"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const pause = "pause"

var failover = Pattern{
	Name: "failover", Variants: []string{pause},
	Plans: func(p *Proposals) {
		for _, actor := range p.Config.Actors() {
			for _, r := range p.rounds() {
				if actor.Replicas == 2 {
					p.add(plan.Fault{Actor: actor.Name, Step: r.First})
					p.add(plan.Fault{Actor: actor.Name, Step: r.First, Variant: pause})
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		leader := "the leader"
		if f.Actor != "" {
			leader += " of " + f.Actor
		}
		if f.Variant == pause {
			return during(f) + leader + " is paused, and resumes after its successor has acted"
		}
		return during(f) + leader + " is killed, and the standby takes over"
	},
	Arm: armFailover,
}

func armFailover(ctx context.Context, s *trial.Stage, f plan.Fault) (_ trial.Armed, err error) {
	if len(s.Replicas(f.ActorName())) < 2 {
		return trial.Armed{}, trial.Inapplicable("failover needs replicas: 2")
	}
	old := s.Leader(f.ActorName())
	old.KeptDown.Store(true)
	var fault *toxics.Fault
	if f.Variant == pause {
		fault, err = toxics.Pause(ctx, s.Recorder, old)
	} else {
		fault, err = toxics.Kill(ctx, s.Recorder, old)
	}
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer old.KeptDown.Store(false)
		err := s.AwaitAtMost(ctx, s.Times.Timeout, func(settle.Status) bool {
			leader, elects := s.Tracker.Leader(f.ActorName())
			return !elects || leader != old.Name()
		})
		if err != nil {
			return err
		}
		// The successor has done its part once the state is right, or will not be.
		s.RestartClocks()
		if err := s.Settle(ctx, 2*s.Times.Quiet); err != nil {
			return err
		}
		defer s.RestartClocks()
		return trial.IgnoreExit(fault.Heal(ctx))
	}}, err
}
