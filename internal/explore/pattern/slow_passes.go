package pattern

import (
	"context"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

// slowWrite is longer than the second to which Kubernetes rounds its times. A
// pass that writes "now" then never writes what is there, and wakes the next.
const slowWrite = 1100 * time.Millisecond

// slowPasses makes each update take over a second, so that a time in it never repeats.
var slowPasses = Pattern{
	Name: "slow-passes",
	Plans: func(p *Proposals) {
		for _, actor := range p.Config.Actors() {
			for _, r := range p.rounds() {
				if slices.ContainsFunc(r.Writes, func(w baseline.Call) bool { return w.Actor == actor.Name && isEdit(w.Store, w.Verb) }) {
					p.add(plan.Fault{Actor: actor.Name, Step: r.First})
				}
			}
		}
	},
	Describe: func(f plan.Fault) string { return during(f) + "each edit by " + who(f) + " takes over a second" },
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		planned := s.Position()
		edits := s.Work(f.ActorName(), toxics.Match{Store: history.Kubernetes, Commits: true}, func(call history.Call) bool { return isEdit(call.Store, call.Verb) })
		trap := s.Gate.Delay(edits, slowWrite)
		return trial.Armed{Heal: func(ctx context.Context) error {
			defer s.RestartClocks()
			defer trap.Release()
			if fired, err := awaitFiring(ctx, s, planned); !fired {
				return err
			}
			loops := s.Cached(func() bool { return s.Shows(ctx, check.HotLoop{}) })
			return s.AwaitAtMost(ctx, min(2*(check.LoopWrites+1)*slowWrite, s.Times.Timeout*2/5), func(status settle.Status) bool {
				return status.QuietFor(s.Times.Quiet) || loops()
			})
		}}, nil
	},
}

func isEdit(store, verb string) bool {
	return store == history.Kubernetes && (verb == "update" || verb == "patch")
}
