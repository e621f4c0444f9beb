package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const upgradeName = "upgrade"

// upgrade runs the `previous` release through a step, and then lets the new one take over.
var upgrade = Pattern{
	Name: upgradeName,
	Plans: func(p *Proposals) {
		if !slices.ContainsFunc(p.Config.Actors(), func(actor config.Actor) bool { return actor.Previous != nil }) {
			return
		}
		for _, r := range p.rounds() {
			p.add(plan.Fault{Step: r.First})
		}
	},
	Describe: func(f plan.Fault) string {
		return fmt.Sprintf("The previous release runs through step %d, and then the new one takes over", f.Step)
	},
	Oracle:  func(plan.Fault) check.Oracle { return check.Oracle{Check: check.MatchesFreshInstall{}.Name()} },
	Prepare: func(ctx context.Context, s *trial.Stage, f plan.Fault) error { return s.RunPrevious(ctx, f.Step) },
	Arm: func(_ context.Context, s *trial.Stage, _ plan.Fault) (trial.Armed, error) {
		return trial.Armed{Heal: func(ctx context.Context) error { return takeOver(ctx, s) }}, nil
	},
}

// IsUpgrade reports whether a plan begins with the previous release, so that the
// state of a run without faults says nothing of its own.
func IsUpgrade(p plan.Plan) bool {
	return slices.ContainsFunc(p.Faults, func(f plan.Fault) bool { return f.Pattern == upgradeName })
}

// takeOver ends all old replicas before it starts a new one, as a Deployment's Recreate does.
func takeOver(ctx context.Context, s *trial.Stage) error {
	if err := s.AwaitSettled(ctx); err != nil {
		return err
	}
	var ends []*toxics.Fault
	for _, replica := range s.Upgraded() {
		replica.KeptDown.Store(true)
		defer replica.KeptDown.Store(false)
		ended, err := toxics.Terminate(ctx, s.Recorder, withGrace{replica, s.Times.Deadline})
		if err != nil {
			return err
		}
		ends = append(ends, ended)
	}
	if err := s.RunCurrent(ctx); err != nil {
		return err
	}
	for _, ended := range ends {
		if err := trial.IgnoreExit(ended.Heal(ctx)); err != nil {
			return err
		}
	}
	return nil
}
