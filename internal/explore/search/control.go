package search

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
)

// hastyError means that the operator is slower than the search has allowed for.
type hastyError struct {
	// times suit it.
	times settle.Times
	why   string
}

func (e hastyError) Error() string { return e.why }

// doubt is whether one damage is to be believed.
type doubt struct {
	controlled sync.Once
	// reason, if set, is why the damage proves nothing.
	reason atomic.Pointer[history.End]
}

func (w *workload) doubtAbout(damage triage.Damage) *doubt {
	return entryOf(w, &w.doubts, damage)
}

// control runs a baseline's steps once more without a fault, waiting a whole deadline at each.
func (w *workload) control(ctx context.Context, base *baseline.Baseline) trial.Outcome {
	once, _ := w.controls.LoadOrStore(plan.Key(base.Steps), sync.OnceValue(func() trial.Outcome {
		p := plan.Plan{Workload: w.whole.Workload, Steps: base.Steps, Partial: true}
		exclusive := w.exclusive || len(base.Steps) > 0 && w.baselineOf(ctx, p, false).exclusive
		return w.run(ctx, trial.Attempt{ID: p.Workload + "/reference/control", Dir: w.search.scratchDir(), Plan: p, Control: true, Urgent: true}, learnt{Baseline: base, exclusive: exclusive})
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
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() { w.awaitBackOff(ctx, e, base) })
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
			w.disbelieve(damage, history.End{Skipped: "the runs of its steps without a fault disagree"})
		case w.times != w.times.Patient():
			w.stop(hastyError{w.times.Patient(), fmt.Sprintf("the operator acts on a timer, so it is explored again with settle.patience: %s", w.times.Deadline)})
		case damage.What == found.Damage:
			w.disbelieve(damage, history.End{Inconclusive: fmt.Sprintf("a run without a fault differs from the reference in the same way (%s); "+
				"raise references, or add it to ignore", found.Evidence[0].Text)})
		}
	}
}

// awaitBackOff is for a state that stayed wrong while a failed call was not made
// again. It runs the plan with a longer deadline, in case the retry is only late.
func (w *workload) awaitBackOff(ctx context.Context, e *triage.Entry, base learnt) {
	c, deadline := w.search.config, w.times.Deadline
	if c.SetsDeadline || deadline != c.Settle.Deadline || e.BackOff < deadline/2 {
		return
	}
	once, _ := w.controls.LoadOrStore(e.ID, sync.OnceValue(func() trial.Outcome {
		return w.run(ctx, trial.Attempt{ID: e.ID, Dir: w.search.scratchDir(), Plan: e.Plan, Times: w.times.WithDeadline(3 * deadline), Urgent: true}, base)
	}))
	run, _ := once.(func() trial.Outcome)
	if late := run(); late.Verdict == invariants.Held && late.DiffersAt < 0 && late.BackOff > deadline*4/5 {
		// A second failure doubles the pause.
		enough := (late.BackOff * 5 / 2).Round(time.Second)
		w.stop(hastyError{w.times.WithDeadline(enough), fmt.Sprintf(
			"the operator retries only after %s, so it is explored again with settle.deadline: %s", late.BackOff.Round(time.Second), enough)})
	}
}

func (w *workload) disbelieve(damage triage.Damage, end history.End) {
	w.doubtAbout(damage).reason.Store(&end)
}

// takeBack ends the history of each entry whose damage is in doubt with the reason.
func (w *workload) takeBack(ctx context.Context) {
	for _, e := range w.entries {
		for _, damage := range w.ownDamages(e) {
			end := w.doubtAbout(damage).reason.Load()
			if end == nil {
				continue
			}
			endAnew(ctx, e, *end)
			break
		}
	}
}

// endAnew gives the entry's history another end, and the entry the verdict that follows.
func endAnew(ctx context.Context, e *triage.Entry, end history.End) {
	if e.Judgement, e.Err = trial.Amend(ctx, e.Dir, nil, end); e.Err != nil {
		e.Judgement = invariants.Judgement{Verdict: invariants.Error, Reason: e.Err.Error()}
	}
}
