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
//   - retried: Meanwhile, after a create under a generated name, the next write is refused, and so is the first that records the name.
var staleCache = Pattern{
	Name: "stale-cache", Variants: []string{twoSteps, retried},
	Needs: func(f plan.Fault) string {
		if f.Variant == retried {
			return cmp.Or(needsStore(f), needsCall(f))
		}
		return needsStore(f)
	},
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			p.prune(len(r.Watching)-len(r.Heard), noEvent)
			next, _, mayOverlap := p.next(r)
			for _, w := range r.Heard {
				f := plan.Fault{Actor: w.Actor, Step: r.First, Store: w.Store, Kind: w.Kind}
				p.add(f)
				for _, create := range repeatableCreates(r, w) {
					again := f
					again.Variant, again.Call = retried, &create.Trigger
					p.add(again)
				}
				if mayOverlap && len(next.Heard) > 0 {
					f.Variant = twoSteps
					p.addOverlapping(r, next, f)
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		story := throughout(f) + fmt.Sprintf("%s hears of changes to %s late", who(f), cmp.Or(f.Kind, f.Store))
		if f.Variant == retried {
			story += fmt.Sprintf(", and a write after its %s is refused", f.Call)
		}
		return story
	},
	Arm: armStaleCache,
}

func armStaleCache(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	armed, awaitRetry := trial.Armed{Overlap: func(ctx context.Context) error { return overlap(ctx, s) }}, func(context.Context) error { return nil }
	if f.Variant == retried {
		retry := forceRetry(s, f)
		armed.Disarm, awaitRetry = retry.Release, retry.await
	}
	planned := s.Position()
	hold := s.Gate.HoldEvents(ofWatches(s, f.ActorName(), toxics.Match{Store: f.Store, Kind: f.Kind}, traffic.Watch{Actor: f.ActorName(), Store: f.Store, Kind: f.Kind}))
	armed.Heal = func(ctx context.Context) error {
		defer s.RestartClocks()
		defer hold.Release()
		if _, err := awaitFiring(ctx, s, planned); err != nil {
			return err
		}
		if err := awaitRetry(ctx); err != nil {
			return err
		}
		return s.AwaitIdle(ctx)
	}
	return armed, nil
}

const twoSteps = "two-steps"

func ofWatches(s *trial.Stage, actor string, m toxics.Match, watches ...traffic.Watch) toxics.Match {
	return s.Work(actor, m, func(call history.Call) bool { return slices.Contains(watches, s.WatchOf(call)) })
}
