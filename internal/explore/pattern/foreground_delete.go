package pattern

import (
	"context"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
)

// foregroundDelete makes a deleted object outlast its dependents.
var foregroundDelete = Pattern{
	Name: "foreground-delete",
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			if r.step().Delete != nil {
				p.add(plan.Fault{Step: r.First})
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return during(f) + "the user deletes in the foreground, so that the object outlasts its dependents"
	},
	Arm: func(context.Context, *trial.Stage, plan.Fault) (trial.Armed, error) {
		return trial.Armed{Edit: func(step plan.Step) plan.Step {
			step.Foreground = true
			return step
		}}, nil
	},
}
