package pattern

import (
	"context"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const pause, cutOff = "pause", "cut"

// failover kills the leader of two replicas.
//
//   - pause: It is paused until its successor has acted.
//   - cut: It is cut off from etcd until its successor has acted.
var failover = Pattern{
	Name: "failover", Variants: []string{pause, cutOff},
	Needs: func(f plan.Fault) string { return unless(f.Variant != cutOff || f.Store != "", "a store") },
	Plans: func(p *Proposals) {
		for _, actor := range p.Config.Actors() {
			for _, r := range p.rounds() {
				if actor.Replicas < 2 || actor.Once {
					continue
				}
				p.add(plan.Fault{Actor: actor.Name, Step: r.First})
				if lease := r.Leases[actor.Name]; lease.Store == history.Etcd && lease.Lasts > p.Config.Settle.LongestLease() {
					p.prune(2, longLease)
					continue
				}
				p.add(plan.Fault{Actor: actor.Name, Step: r.First, Variant: pause})
				if r.Leases[actor.Name].Store == history.Etcd {
					p.add(plan.Fault{Actor: actor.Name, Step: r.First, Variant: cutOff, Store: history.Etcd})
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		leader := "the leader"
		if f.Actor != "" {
			leader += " of " + f.Actor
		}
		switch f.Variant {
		case pause:
			return during(f) + leader + " is paused, and resumes after its successor has acted"
		case cutOff:
			return during(f) + leader + " is cut off from " + f.Store + " until its successor has acted"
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
	switch f.Variant {
	case pause:
		fault, err = toxics.Pause(ctx, s.Recorder, old)
	case cutOff:
		fault, err = s.Network.Cut(ctx, toxics.Between(old.Name(), s.Servers(f.Store)...))
	default:
		fault, err = toxics.Kill(ctx, s.Recorder, old)
	}
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer old.KeptDown.Store(false)
		if err := awaitSuccessor(ctx, s, f.ActorName(), old); err != nil {
			return err
		}
		// The successor has done its part once the state is right, or will not be.
		if err := s.Settle(ctx, 2*s.Times.Quiet); err != nil {
			return err
		}
		defer s.RestartClocks()
		return trial.IgnoreExit(fault.Heal(ctx))
	}}, err
}

// awaitSuccessor waits until a replica leads no longer.
func awaitSuccessor(ctx context.Context, s *trial.Stage, actor string, old *trial.Replica) error {
	defer s.RestartClocks()
	return s.AwaitAtMost(ctx, s.Times.Timeout+s.LeaseOf(actor).Lasts, func(settle.Status) bool {
		leader, elects := s.Tracker.Leader(actor)
		return !elects || leader != old.Name()
	})
}
