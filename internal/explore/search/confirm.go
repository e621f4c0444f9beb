package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
)

// errHasty means that the operator acts on a timer that the baseline did not wait for.
var errHasty = errors.New("the baseline is premature")

// maxTries is how many plans of a finding are replayed in search of a steady one.
const maxTries = 3

// confirmation is what has been done about one finding.
type confirmation struct {
	sync.Mutex
	tries  int
	steady bool
}

// suspicion is whether one damage is to be believed.
type suspicion struct {
	controlled sync.Once
	// doubt, if set, is why the damage proves nothing.
	doubt atomic.Pointer[history.End]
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

func (w *workload) suspicionOf(damage triage.Damage) *suspicion {
	return entryOf(w, &w.suspicions, damage)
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
			w.suspicionOf(damage).controlled.Do(func() { w.controlFor(ctx, &found) })
		}
	})
	w.identify(ctx, e, damages)
	for _, damage := range damages {
		c, isBelieved := entryOf(w, &w.confirmations, string(damage.Level)+e.Explanations[damage].ID), func() bool {
			return w.suspicionOf(damage).doubt.Load() == nil && ctx.Err() == nil && e.Dir != ""
		}
		c.Lock()
		if !c.steady && c.tries < maxTries && isBelieved() {
			if c.tries++; e.Reproduced.Runs == 0 {
				w.confirmNow(ctx, e, damages)
			}
			c.steady = e.Reproduced.Hits == triage.Replays
			if controlled.Wait(); isBelieved() {
				w.search.announce(e, damage)
			}
		}
		c.Unlock()
	}
}

func (w *workload) confirmNow(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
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
		return triage.Run{Outcome: w.run(ctx, trial.Attempt{ID: e.ID, Dir: dir, Plan: p}, base), Dir: dir}
	}}
	err := confirmer.Confirm(ctx, e)
	switch beside.Wait(); {
	case err != nil:
		e.Dir, e.Judgement = "", invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
	case e.Run.History != found.Run.History: // The story must be that of the history that is kept.
		for damage, x := range e.Explanations {
			x.Cause = w.causeOf(ctx, e, e.Pinned, damage)
		}
	}
}

// control runs a baseline's steps once more without a fault, waiting a whole deadline at each.
func (w *workload) control(ctx context.Context, base *baseline.Baseline) trial.Outcome {
	once, _ := w.controls.LoadOrStore(plan.Key(base.Steps), sync.OnceValue(func() trial.Outcome {
		p := plan.Plan{Workload: w.whole.Workload, Steps: base.Steps, Partial: true}
		exclusive := w.exclusive || len(base.Steps) > 0 && w.baselineOf(ctx, p, false).exclusive
		return w.run(ctx, trial.Attempt{ID: p.Workload + "/reference/control", Dir: w.search.scratchDir(), Plan: p, Control: true}, learnt{Baseline: base, exclusive: exclusive})
	}))
	run, _ := once.(func() trial.Outcome)
	return run()
}

// controlFor finds out whether the state that an entry differs from is to be trusted.
func (w *workload) controlFor(ctx context.Context, e *triage.Entry) {
	base, _ := w.baselineFor(ctx, e.Plan, false)
	if e.DiffersAt < 0 || base.Baseline == nil {
		return
	}
	source := base.Source(e.DiffersAt)
	isOwn := len(source.Steps) == 0 || &source.Steps[0] == &w.base.Steps[0]
	if isOwn && w.search.options.Budget > 0 {
		source = w.base
	}
	control := w.control(ctx, source)
	if control.DiffersAt < 0 || len(control.Violations) == 0 {
		return
	}
	found := control.Violations[0]
	for _, damage := range w.ownDamages(e) {
		switch {
		case !isOwn:
			w.doubt(damage, history.End{Skipped: "the runs of its steps without a fault disagree"})
		case w.times != w.times.Patient():
			w.stop(errHasty)
		case damage.What == found.Damage:
			w.doubt(damage, history.End{Inconclusive: fmt.Sprintf("a run without a fault differs from the reference in the same way (%s); "+
				"raise references, or add it to ignore", found.Evidence[0].Text)})
		}
	}
}

func (w *workload) doubt(damage triage.Damage, end history.End) {
	w.suspicionOf(damage).doubt.Store(&end)
}

// takeBack ends the history of each entry whose damage is in doubt with the reason.
func (w *workload) takeBack(ctx context.Context) {
	for _, e := range w.entries {
		for _, damage := range w.ownDamages(e) {
			end := w.suspicionOf(damage).doubt.Load()
			if end == nil {
				continue
			}
			if e.Judgement, e.Err = trial.Amend(ctx, e.Dir, nil, *end); e.Err != nil {
				e.Judgement = invariants.Judgement{Verdict: invariants.Error, Reason: e.Err.Error()}
			}
			break
		}
	}
}
