package pattern

import (
	"context"
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

// failedRead refuses a read with a server error.
var failedRead = Pattern{
	Name: "failed-read", AtStart: true, Needs: needsCall,
	Plans: func(p *Proposals) {
		start := p.round(0)
		for _, r := range p.withStart() {
			for _, read := range r.Reads {
				p.add(onCall(r, read))
			}
		}
		// A recent informer gets its first list from its watch.
		for _, w := range start.Watching {
			if w.Store == history.Kubernetes {
				p.add(onCall(start, baseline.Call{Actor: w.Actor, Trigger: plan.Trigger{Store: w.Store, Verb: "watch", Kind: w.Kind, Any: true, Occurrence: 1}}))
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("%s's %s is refused with a server error", who(f), f.Call)
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Disarm: s.Gate.Fail(s.Before(f), toxics.ServerError).Release}, nil
	},
}
