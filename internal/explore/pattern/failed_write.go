package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const conflict = "conflict"

// failedWrite refuses a write with a server error.
//
//   - conflict: Another client writes first, or Postgres cannot serialize.
var failedWrite = Pattern{
	Name: "failed-write", AtStart: true, Variants: []string{conflict}, Needs: needsCall,
	Plans: func(p *Proposals) {
		onWrites("")(p)
		for _, r := range p.rounds() {
			for _, call := range slices.Concat(r.Writes, r.Contested) {
				if f := onCall(r, call); call.MayConflict {
					f.Variant = conflict
					p.add(f)
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("%s's %s is refused with a %s", who(f), f.Call, failureOf(f))
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Disarm: s.Gate.Fail(s.Before(f), failureOf(f)).Release}, nil
	},
}

func failureOf(f plan.Fault) toxics.Failure {
	if f.Variant == conflict {
		return toxics.Conflict
	}
	return toxics.ServerError
}
