package pattern

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

// coalesce hides two adjacent steps. The watch then expires, so the program sees only the result.
var coalesce = Pattern{
	Name:  "coalesce",
	Needs: func(f plan.Fault) string { return unless(f.Through > 0, "a later step to last through") },
	Plans: func(p *Proposals) {
		for _, actor := range p.Config.Actors() {
			hears := func(r round) bool {
				return slices.ContainsFunc(r.Heard, func(w traffic.Watch) bool { return w.Actor == actor.Name })
			}
			for _, r := range p.rounds() {
				switch next, exists, mayOverlap := p.next(r); {
				case !exists:
				case !mayOverlap:
					p.prune(1, waitsForActors)
				case !hears(r) || !hears(next):
					p.prune(1, noEvent)
				default:
					p.addOverlapping(r, next, plan.Fault{Actor: actor.Name})
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return fmt.Sprintf("%s sees steps %d and %d as one change", strings.Replace(who(f), "the ", "The ", 1), f.Step, f.Through)
	},
	Arm: armCoalesce,
}

// armCoalesce keeps every event from the actor. It then lists the kinds that the
// steps wrote, and only after that hears what the cluster did about them.
func armCoalesce(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	actor := f.ActorName()
	written, err := watchesOfSteps(s, actor, s.Rounds[s.Round:plan.RoundOf(s.Rounds, f.Through)+1])
	if err != nil {
		return trial.Armed{}, err
	}
	hold := s.Gate.HoldEvents(ofWatches(s, actor, toxics.Match{}, written...))
	releaseRest := s.Gate.DeferEvents(s.Work(actor, toxics.Match{}, func(call history.Call) bool { return !slices.Contains(written, s.WatchOf(call)) }))
	return trial.Armed{
		Overlap: func(ctx context.Context) error { return overlap(ctx, s) },
		Heal: func(ctx context.Context) error {
			defer s.RestartClocks()
			defer releaseRest()
			if err := s.AwaitStepsUnderFault(ctx); err != nil {
				return err
			}
			s.ExpectWatches(actor, written)
			expired := s.Position()
			hold.Coalesce()
			if err := s.AwaitRecovery(ctx); err != nil {
				return err
			}
			if err := awaitLeadersWatches(ctx, s, actor, written, expired); err != nil {
				return err
			}
			// The client has asked again. The answer is in its cache once it is quiet.
			return s.AwaitAtMost(ctx, s.Times.Patience, func(status settle.Status) bool { return status.QuietFor(s.Times.Quiet / 3) })
		},
	}, nil
}

// awaitLeadersWatches waits until the leader itself has opened the watches since a position. A standby may have been first.
func awaitLeadersWatches(ctx context.Context, s *trial.Stage, actor string, watches []traffic.Watch, since int) error {
	if len(s.Replicas(actor)) < 2 {
		return nil
	}
	leader := s.Leader(actor).Name()
	_, err := s.Await(ctx, s.Times.Deadline, s.Cached(func() bool {
		return !slices.ContainsFunc(watches, func(w traffic.Watch) bool {
			return !calledSince(s, since, func(call history.Call) bool {
				return call.Client == leader && call.Verb == "watch" && s.WatchOf(call) == w
			})
		})
	}))
	return err
}

// watchesOfSteps returns the actor's watches on what the rounds' steps write. If
// that is not known, as for exec, it returns them all.
func watchesOfSteps(s *trial.Stage, actor string, rounds []plan.Round) ([]traffic.Watch, error) {
	var resources []string
	for _, r := range rounds {
		for _, target := range r.Steps[0].Targets() {
			resource, err := s.Cluster.Resource(target)
			if err != nil {
				return nil, err
			}
			resources = append(resources, resource)
		}
	}
	if written := slices.DeleteFunc(s.Tracker.Watches(actor), func(w traffic.Watch) bool { return !slices.Contains(resources, w.Kind) }); len(written) > 0 {
		return written, nil
	}
	return s.Tracker.Watches(actor), nil
}
