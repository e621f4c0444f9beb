package pattern

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const noEvent = "the watch had no event in the step"

// staleCache holds one watched kind's events for a step, while the rest flow.
//
//   - two-steps: They are held for two steps.
var staleCache = Pattern{
	Name: "stale-cache", Variants: []string{twoSteps}, Needs: needsStore,
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			p.prune(len(r.Watching)-len(r.Heard), noEvent)
			next, _, mayOverlap := p.next(r)
			for _, w := range r.Heard {
				f := plan.Fault{Actor: w.Actor, Step: r.First, Store: w.Store, Kind: w.Kind}
				p.add(f)
				if mayOverlap && len(next.Heard) > 0 {
					f.Variant = twoSteps
					p.addOverlapping(r, next, f)
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return throughout(f) + fmt.Sprintf("%s hears of changes to %s late", who(f), cmp.Or(f.Kind, f.Store))
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		planned := s.Position()
		hold := s.Gate.HoldEvents(ofWatches(s, f.ActorName(), toxics.Match{Store: f.Store, Kind: f.Kind}, traffic.Watch{Actor: f.ActorName(), Store: f.Store, Kind: f.Kind}))
		return trial.Armed{
			Overlap: func(ctx context.Context) error { return overlap(ctx, s) },
			Heal: func(ctx context.Context) error {
				defer s.RestartClocks()
				defer hold.Release()
				if _, err := awaitFiring(ctx, s, planned); err != nil {
					return err
				}
				return s.AwaitIdle(ctx)
			},
		}, nil
	},
}

const twoSteps = "two-steps"

func ofWatches(s *trial.Stage, actor string, m toxics.Match, watches ...traffic.Watch) toxics.Match {
	return s.Work(actor, m, func(call history.Call) bool { return slices.Contains(watches, s.WatchOf(call)) })
}
