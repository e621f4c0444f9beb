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

// confirmation is what has been done about one damage.
type confirmation struct {
	sync.Mutex
	tries  int
	steady bool
	// doubt, if set, is why the damage proves nothing.
	doubt atomic.Pointer[history.End]
}

func (w *workload) confirmationOf(damage triage.Damage) *confirmation {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.confirmations == nil {
		w.confirmations = map[triage.Damage]*confirmation{}
	}
	if w.confirmations[damage] == nil {
		w.confirmations[damage] = &confirmation{}
	}
	return w.confirmations[damage]
}

// confirm shrinks and replays the entry's plan, unless another has shown each of its damages every time.
func (w *workload) confirm(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	defer func() { e.Run = baseline.Run{} }()
	for _, damage := range damages {
		c := w.confirmationOf(damage)
		c.Lock()
		if !c.steady && c.tries < maxTries && c.doubt.Load() == nil && ctx.Err() == nil {
			if c.tries++; e.Reproduced.Runs == 0 {
				w.confirmNow(ctx, e, damages)
			}
			c.steady = e.Reproduced.Hits == triage.Replays
		}
		c.Unlock()
	}
}

func (w *workload) confirmNow(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	w.search.progress.say("%s: replaying and shrinking", e.ID)
	var controlled sync.WaitGroup
	defer controlled.Wait()
	found := *e
	controlled.Go(func() { w.controlFor(ctx, &found) })
	probes := slices.ContainsFunc(damages, func(d triage.Damage) bool { return d.Check == check.Recovers{}.Name() })
	confirmer := triage.Confirmer{Want: damages, Hurry: !w.search.hasTimeFor(8 * w.times.Deadline), Run: func(ctx context.Context, p plan.Plan) triage.Run {
		base, _ := w.baselineFor(ctx, p, probes)
		dir := w.search.scratchDir()
		return triage.Run{Outcome: w.run(ctx, trial.Attempt{ID: e.ID, Dir: dir, Plan: p}, base), Dir: dir}
	}}
	if err := confirmer.Confirm(ctx, e); err != nil {
		e.Dir, e.Judgement = "", invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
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
	w.confirmationOf(damage).doubt.Store(&end)
}

// takeBack ends the history of each entry whose damage is in doubt with the reason.
func (w *workload) takeBack(ctx context.Context) {
	for _, e := range w.entries {
		for _, damage := range w.ownDamages(e) {
			end := w.confirmationOf(damage).doubt.Load()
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
