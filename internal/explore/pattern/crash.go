package pattern

import (
	"context"
	"fmt"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
)

var crash = Pattern{
	Name: "crash", Plans: onWrites(""), Needs: needsCall,
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("%s is killed once its %s has committed, and restarts", who(f), f.Call)
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Disarm: s.Gate.KillAfter(s.After(f), s.Leader(f.ActorName())).Release}, nil
	},
}
