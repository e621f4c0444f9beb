package search

import (
	"context"
	"slices"
	"sync"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
)

// maxTries is how many plans of a finding are replayed in search of a steady one.
const maxTries = 3

// confirmation is what has been done about one finding.
type confirmation struct {
	sync.Mutex
	tries  int
	steady bool
}

// entryOf returns what a map of the workload's has for a key, which it makes if need be.
func entryOf[K comparable, V any](w *workload, all *map[K]*V, key K) *V {
	w.mu.Lock()
	defer w.mu.Unlock()
	if *all == nil {
		*all = map[K]*V{}
	}
	if (*all)[key] == nil {
		(*all)[key] = new(V)
	}
	return (*all)[key]
}

// confirm finds the entry's causes. It then shrinks and replays its plan, unless
// another has shown each of them every time.
func (w *workload) confirm(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	defer func() { e.Run = baseline.Run{} }()
	var controlled sync.WaitGroup
	defer controlled.Wait()
	found := *e
	controlled.Go(func() {
		for _, damage := range damages {
			w.doubtAbout(damage).controlled.Do(func() { w.controlFor(ctx, &found) })
		}
	})
	w.identify(ctx, e, damages)
	for _, damage := range damages {
		c, isBelieved := entryOf(w, &w.confirmations, string(damage.Level)+e.Explanations[damage].ID), func() bool {
			return w.doubtAbout(damage).reason.Load() == nil && ctx.Err() == nil && e.Dir != ""
		}
		c.Lock()
		if !c.steady && c.tries < maxTries && isBelieved() {
			announced := false
			announce := func() {
				if controlled.Wait(); isBelieved() {
					announced = w.search.announce(e, damage)
				}
			}
			if c.tries++; e.Reproduced.Runs > 0 {
				announce()
			} else if isShrunk := w.confirmNow(ctx, e, damages, announce); isShrunk && announced {
				w.search.options.Confirmed(triage.Finding{Damage: damage, Entries: []*triage.Entry{e}})
			}
			c.steady = e.Reproduced.Hits == triage.Replays
		}
		c.Unlock()
	}
}

// confirmNow calls replayed as soon as the entry's own plan has been, and its lines are known.
func (w *workload) confirmNow(ctx context.Context, e *triage.Entry, damages []triage.Damage, replayed func()) (isShrunk bool) {
	w.search.progress.say("%s: replaying and shrinking", e.ID)
	var beside sync.WaitGroup
	found := *e
	beside.Go(func() { w.controlFor(ctx, &found) })
	for _, x := range e.Explanations {
		look := w.prepareSites(&found, x.Cause)
		beside.Go(func() { x.Sites = look(ctx) })
	}
	probes := slices.ContainsFunc(damages, func(d triage.Damage) bool { return d.Check == check.Recovers{}.Name() })
	confirmer := triage.Confirmer{Want: damages, Hurry: !w.search.hasTimeFor(8 * w.times.Deadline), Run: func(ctx context.Context, p plan.Plan) triage.Run {
		base, _ := w.baselineFor(ctx, p, probes)
		dir := w.search.scratchDir()
		return triage.Run{Outcome: w.run(ctx, trial.Attempt{ID: e.ID, Dir: dir, Plan: p, Urgent: true}, base), Dir: dir}
	}}
	confirmer.Replayed = func() {
		beside.Wait()
		replayed()
	}
	if err := confirmer.Confirm(ctx, e); err != nil {
		e.Dir, e.Judgement = "", invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
		return false
	}
	if isShrunk = e.Run.History != found.Run.History; isShrunk { // The story must be that of the history that is kept.
		for damage, x := range e.Explanations {
			x.Cause = w.causeOf(ctx, e, e.Pinned, damage)
		}
	}
	return isShrunk
}
