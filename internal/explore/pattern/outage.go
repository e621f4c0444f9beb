package pattern

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const (
	// repeated refuses one write several times in a row.
	repeated = "repeated"
	// throttled answers every call with 429 for a while. With no variant, they get a 500.
	throttled = "throttled"
	// pastLease cuts the link for longer than the actor's Lease lasts.
	pastLease = "past-lease"
	// pausedPastLease freezes the actor for as long.
	pausedPastLease = "paused-past-lease"
	// leaseMargin lets both the store and the client notice that a lease has run out.
	leaseMargin = 2 * time.Second
	longLease   = "the lease lasts more than twice settle.timeout"

	refusalsInARow = 5
	// outageTime is long enough to show whether retries back off, and short enough
	// that one which doubles is back within the deadline.
	outageTime = 2 * time.Second
)

// outage refuses every call to a store for 2 s.
//
//   - repeated: One write is refused five times.
//   - throttled: The refusals say "too many requests".
//   - past-lease: The link is cut for longer than the program's lease.
//   - paused-past-lease: The program is paused for longer than its etcd lease.
var outage = Pattern{
	Name: "outage", Variants: []string{repeated, throttled, pastLease, pausedPastLease},
	Needs: func(f plan.Fault) string {
		if f.Variant == repeated {
			return needsCall(f)
		}
		return needsStore(f)
	},
	Plans: planOutages,
	Describe: func(f plan.Fault) string {
		switch f.Variant {
		case repeated:
			return during(f) + fmt.Sprintf("%s's %s is refused several times in a row", who(f), f.Call)
		case throttled:
			return during(f) + fmt.Sprintf("%s tells %s for a while that it sends too many requests", f.Store, who(f))
		case pastLease:
			return during(f) + fmt.Sprintf("%s is cut off from %s for longer than its lease", who(f), f.Store)
		case pausedPastLease:
			return during(f) + who(f) + " is paused for longer than its lease"
		}
		return during(f) + fmt.Sprintf("%s refuses all of %s's calls for a while", f.Store, who(f))
	},
	Arm: armOutage,
}

func planOutages(p *Proposals) {
	onWrites(repeated)(p)
	lostLease := map[string]bool{}
	for _, r := range p.rounds() {
		for _, link := range r.Links {
			f := plan.Fault{Actor: link.Actor, Step: r.First, Store: link.Store}
			isOnLink := func(call baseline.Call) bool { return call.Actor == link.Actor && call.Store == link.Store }
			if !slices.ContainsFunc(r.All(), isOnLink) {
				p.prune(1, "the link was idle in the step")
				continue
			}
			p.add(f)
			if link.Store != history.Postgres && slices.ContainsFunc(r.Writes, isOnLink) {
				f.Variant = throttled
				p.add(f)
			}
		}
		// Each takes as long as a lease, so there is one for each actor.
		for _, actor := range slices.Sorted(maps.Keys(r.Leases)) {
			lease := r.Leases[actor]
			if lostLease[actor] || len(r.Writes) == 0 || p.actor(actor).Once {
				continue
			}
			lostLease[actor] = true
			if lease.Lasts > p.Config.Settle.LongestLease() {
				p.prune(1, longLease)
				continue
			}
			f := plan.Fault{Variant: pastLease, Actor: actor, Step: r.First, Store: lease.Store}
			p.add(f)
			if lease.Store == history.Etcd {
				f.Variant = pausedPastLease
				p.add(f)
			}
		}
	}
}

func armOutage(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	switch f.Variant {
	case pastLease:
		return cutFor(ctx, s, f, s.LeaseOf(f.ActorName()).Lasts+leaseMargin)
	case pausedPastLease:
		return pauseFor(ctx, s, f, s.LeaseOf(f.ActorName()).Lasts+leaseMargin)
	}
	m, failure, most := s.Work(f.ActorName(), toxics.Match{Store: f.Store}, func(call history.Call) bool { return call.Verb != "watch" }), toxics.ServerError, -1
	switch f.Variant {
	case throttled:
		failure = toxics.Throttled
	case repeated:
		m, most = s.Before(f), refusalsInARow
	}
	// The gate asks one call at a time.
	fits, ends := m.Where, sync.OnceValue(func() time.Time { return time.Now().Add(min(outageTime, s.Times.Deadline/2)) })
	m.Where = func(call history.Call) bool {
		if most == 0 || !fits(call) || time.Now().After(ends()) {
			return false
		}
		most--
		return true
	}
	return trial.Armed{Disarm: s.Gate.FailEach(m, failure).Release}, nil
}

func pauseFor(ctx context.Context, s *trial.Stage, f plan.Fault, d time.Duration) (trial.Armed, error) {
	paused, err := toxics.Pause(ctx, s.Recorder, s.Leader(f.ActorName()))
	return trial.Armed{Heal: func(ctx context.Context) error {
		if err := s.Pass(ctx, d); err != nil {
			return err
		}
		defer s.RestartClocks()
		return paused.Heal(ctx)
	}}, err
}
