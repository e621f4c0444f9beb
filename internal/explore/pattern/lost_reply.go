package pattern

import (
	"context"
	"fmt"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
)

// lostReply lets a write commit, and gives the program an error.
var lostReply = Pattern{
	Name: "lost-reply", AtStart: true, Plans: onWrites(""), Needs: needsCall,
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("%s's %s commits, but %[1]s gets an error", who(f), f.Call)
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Disarm: s.Gate.LoseReply(s.After(f)).Release}, nil
	},
}
