package pattern

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// These are for the patterns that strike a store's own servers.

// heal ends a fault, once that has lasted long enough.
type heal func(context.Context) error

// atCall has strike run while the fault's call is held on its way or, if it has none, just before its step.
func atCall(ctx context.Context, s *trial.Stage, f plan.Fault, strike func(context.Context) (heal, error)) (trial.Armed, error) {
	if f.Call == nil {
		end, err := strike(ctx)
		return trial.Armed{Heal: end}, err
	}
	planned, trap := s.Position(), s.Gate.Hold(s.Before(f))
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer trap.Release()
		if fired, err := awaitFiring(ctx, s, planned); !fired {
			return err
		}
		end, err := strike(ctx)
		trap.Release()
		if err != nil || end == nil {
			s.RestartClocks()
			return err
		}
		return end(ctx)
	}}, nil
}

// lasting ends a fault on a store after a time. An actor that gives up meanwhile is restarted afterwards.
func lasting(s *trial.Stage, f plan.Fault, fault *toxics.Fault, d time.Duration) heal {
	if fault != nil {
		s.HealAtEnd(fault)
	}
	return func(ctx context.Context) error {
		resume := s.DelayRestarts(f.ActorName())
		err := s.Pass(ctx, d)
		resume()
		if err != nil {
			return err
		}
		return healStore(ctx, s, fault)
	}
}

// healStore also waits for the calls that the store has left hanging, as etcd does for 7 s with a proposal that it has dropped.
func healStore(ctx context.Context, s *trial.Stage, fault *toxics.Fault) error {
	defer s.RestartClocks()
	if err := fault.Heal(ctx); err != nil {
		return err
	}
	healed := s.Position()
	_, err := s.Await(ctx, s.Times.Timeout, s.Cached(func() bool { return !hasOpenCallBefore(s, healed) }))
	return err
}

func hasOpenCall(s *trial.Stage) bool { return hasOpenCallBefore(s, math.MaxInt) }

func hasOpenCallBefore(s *trial.Stage, position int) (has bool) {
	s.Recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			has = has || op.Began.Seq < position && op.Ended == nil && op.Store != ""
		}
	})
	return has
}

// onStore proposes each variant once for each round and actor that uses the store: at the first write there, or else before the step.
func (p *Proposals) onStore(rounds []round, store string, variants ...string) {
	for _, r := range rounds {
		for _, link := range r.Links {
			f := plan.Fault{Actor: link.Actor, Step: r.First}
			at := slices.IndexFunc(r.Writes, func(write baseline.Call) bool { return write.Actor == link.Actor && write.Store == store })
			if link.Store != store || at < 0 && r.index == 0 {
				continue
			}
			if at >= 0 {
				f = onCall(r, r.Writes[at])
			}
			for _, f.Variant = range variants {
				p.add(f)
			}
		}
	}
}

// onStaleReads proposes a lag for each read that accepts old data: from its own step on, and from the last one before it that changes the store.
func (p *Proposals) onStaleReads(store string, fault func(baseline.Call) plan.Fault) {
	changes := func(r round) bool {
		return slices.ContainsFunc(r.Changed, func(a model.Access) bool { return a.Store == store })
	}
	for _, r := range p.rounds() {
		earlier, reaches := p.lastBefore(r, changes)
		for _, read := range r.Reads {
			if !read.MayBeStale || read.Store != store {
				continue
			}
			f := fault(read)
			f.Actor, f.Step = read.Actor, r.First
			if changes(r) {
				p.add(f)
			}
			if reaches {
				p.addOverlapping(earlier, r, f)
			}
		}
	}
}

// lastBefore returns the last earlier step that fits, and whether a fault can last from there through r.
func (p *Proposals) lastBefore(r round, fits func(round) bool) (_ round, reaches bool) {
	for _, earlier := range slices.Backward(p.rounds()[:r.index-1]) {
		if _, _, mayOverlap := p.next(earlier); !mayOverlap || fits(earlier) {
			return earlier, mayOverlap
		}
	}
	return round{}, false
}

// doAll takes each action in turn and returns the first error. It goes on after one, so that a fault is healed even if a wait has failed.
func doAll(ctx context.Context, actions ...func(context.Context) error) (first error) {
	for _, do := range actions {
		if err := do(ctx); first == nil {
			first = err
		}
	}
	return first
}

// whileLagging keeps a part of a store behind until the steps are over, and a program that polls has read again. end is called after that.
func whileLagging(s *trial.Stage, lag *toxics.Fault, isStale func(history.Call) bool, end func()) trial.Armed {
	s.HealAtEnd(lag)
	return trial.Armed{
		Overlap: func(ctx context.Context) error { return overlap(ctx, s) },
		Heal: func(ctx context.Context) error {
			defer end()
			if err := s.AwaitIdle(ctx); err != nil {
				return err
			}
			since := s.Position()
			if _, err := s.Await(ctx, s.Times.Patience, func() bool { return calledSince(s, since, isStale) }); err != nil {
				return err
			}
			return doAll(ctx, s.AwaitIdle, func(ctx context.Context) error { return healStore(ctx, s, lag) })
		},
	}
}

// throughout starts the description of a fault that may last through a further step.
func throughout(f plan.Fault) string {
	if f.Through > 0 {
		return fmt.Sprintf("From step %d through step %d, ", f.Step, f.Through)
	}
	return during(f)
}

// asCallComes ends the description of a fault that [atCall] arms.
func asCallComes(f plan.Fault) string {
	if f.Call == nil {
		return ""
	}
	return fmt.Sprintf(" while %s's %s is on its way", who(f), f.Call)
}

func needsCallIfAny(f plan.Fault) string {
	if f.Call == nil {
		return ""
	}
	return needsCall(f)
}

func clientsOf(s *trial.Stage, actor string) (clients []string) {
	for _, replica := range s.Replicas(actor) {
		clients = append(clients, replica.Name())
	}
	return clients
}

// expectWatches makes the next settling wait until the actor has opened its watches on a store again.
func expectWatches(s *trial.Stage, actor, store string) {
	s.ExpectWatches(actor, slices.DeleteFunc(s.Tracker.Watches(actor), func(w traffic.Watch) bool { return w.Store != store }))
}
