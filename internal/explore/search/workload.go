package search

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// workload is the search of one list of steps, at one pace.
type workload struct {
	search *Search
	whole  plan.Plan
	times  settle.Times
	// base is nil if a run without a fault did not hold. reference is one of those runs.
	base      *baseline.Baseline
	exclusive bool
	reference *triage.Entry

	queue           []*triage.Entry
	coverage, notes []string
	// others has the baselines of other steps, and controls the runs that check a baseline.
	others, controls sync.Map
	// locations has what the runs that locate a call gave.
	locations  sync.Map
	confirming sync.WaitGroup
	stop       context.CancelCauseFunc

	mu        sync.Mutex
	entries   []*triage.Entry
	pruned    map[string]int
	triedKeys []string
	// confirmations are by the level and the id of a finding.
	confirmations map[string]*confirmation
	doubts        map[triage.Damage]*doubt
}

// keepReference lists the run without a fault among the results.
func (w *workload) keepReference() {
	if !slices.Contains(w.entries, w.reference) {
		w.entries = append(w.entries, w.reference)
	}
}

func (w *workload) propose() {
	if w.base == nil {
		return
	}
	proposals := pattern.Propose(w.search.options.Patterns, w.search.config, w.whole, w.base)
	w.pruned, w.coverage = proposals.Pruned, proposals.Coverage
	w.queue = w.admit(proposals.Candidates, true)
	w.search.progress.say("%s: plans with one fault: %d", w.whole.Workload, len(w.queue))
}

// admit returns the entries of the plans that are new, and this shard's, in the order in which to run them.
func (w *workload) admit(candidates []pattern.Candidate, shares bool) []*triage.Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	var entries []*triage.Entry
	for _, c := range Order(candidates) {
		key := situation(c.Plan, w.base)
		if _, tried := w.search.tried.LoadOrStore(key, true); tried {
			w.pruned["another plan has the same state and fault"]++
			continue
		}
		if w.triedKeys = append(w.triedKeys, key); !shares || ShardOf(c.Plan, w.search.options.Shards) == max(w.search.options.Shard, 1) {
			entries = append(entries, &triage.Entry{Candidate: c, Pinned: c.Plan, Outcome: trial.Outcome{DiffersAt: -1}})
		}
	}
	w.entries = append(w.entries, entries...)
	w.search.progress.add(w.whole.Workload, len(entries))
	return entries
}

// runPlans runs those with one fault, and then the pairs that their runs suggest.
// It gives up if the workload's times turn out to be too short.
func (w *workload) runPlans(ctx context.Context) (_ hastyError, isHasty bool) {
	ctx, cancel := w.search.withinBudget(ctx)
	defer cancel()
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	w.confirming.Go(func() { w.explainReference(ctx) })
	if w.base == nil {
		return w.conclude(ctx)
	}
	if w.search.options.Budget > 0 { // There may be no time for it once something is found.
		w.confirming.Go(func() { w.control(ctx, w.base) })
	}
	pairs := make([][]pattern.Candidate, len(w.queue))
	w.runAll(ctx, w.queue, func(i int, e *triage.Entry) {
		if e.Verdict == invariants.Held {
			pairs[i] = pattern.ProposeInRecovery(w.search.options.Patterns, w.base, e.Candidate, e.Run)
		}
	})
	w.runAll(ctx, w.admit(slices.Concat(pairs...), false), func(int, *triage.Entry) {})
	return w.conclude(ctx)
}

// conclude waits for the confirmations, and heeds what their control runs showed.
func (w *workload) conclude(ctx context.Context) (hasty hastyError, isHasty bool) {
	w.confirming.Wait()
	if hasty, isHasty = errors.AsType[hastyError](context.Cause(ctx)); !isHasty {
		w.takeBack(ctx)
	}
	return hasty, isHasty
}

// runAll calls ended with each entry, while it still has its history.
func (w *workload) runAll(ctx context.Context, entries []*triage.Entry, ended func(int, *triage.Entry)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, w.search.runner.Parallelism(w.exclusive))
	for i, e := range entries {
		slots <- struct{}{}
		free := sync.OnceFunc(func() { <-slots })
		running.Go(func() {
			defer free()
			w.runEntry(ctx, e, free)
			ended(i, e)
			w.search.progress.finished(e)
			if damages := w.ownDamages(e); len(damages) > 0 {
				w.confirming.Go(func() { w.confirm(ctx, e, damages) })
			} else {
				e.Run = baseline.Run{}
			}
		})
	}
	running.Wait()
}

func (w *workload) runEntry(ctx context.Context, e *triage.Entry, waiting func()) {
	switch {
	case e.Invalid != "":
		e.Judgement = skipped(e.Invalid)
	case errors.Is(context.Cause(ctx), trial.ErrBudget) || ctx.Err() == nil && !w.search.hasTimeFor(3*w.times.Deadline+w.times.Patience):
		e.Judgement = skipped(trial.ErrBudget.Error())
	case ctx.Err() != nil:
		e.Judgement = invariants.Judgement{Verdict: invariants.Error, Reason: "interrupted before it ran"}
	default:
		base, parts := w.baselineFor(ctx, e.Plan, false)
		for _, part := range parts {
			w.keepOther(ctx, e, part)
		}
		dir := filepath.Join(w.search.options.Out, e.ID)
		if e.Outcome = w.run(ctx, trial.Attempt{ID: e.ID, Dir: dir, Plan: e.Plan, Waiting: waiting}, base); e.Run.History != nil {
			e.Dir = dir
			w.excuseUnseenSpec(ctx, e, base.Baseline)
		}
	}
}

func skipped(reason string) invariants.Judgement {
	return invariants.Judgement{Verdict: invariants.Skipped, Reason: reason}
}

// run fills in what the attempt lacks.
func (w *workload) run(ctx context.Context, a trial.Attempt, base learnt) trial.Outcome {
	if base.Baseline == nil {
		outcome := trial.Outcome{Judgement: skipped(base.entry.Reason), DiffersAt: -1}
		switch base.entry.Verdict {
		case invariants.Violated:
			outcome.Reason = brokenSteps
		case invariants.Error, invariants.Inconclusive:
			outcome.Verdict, outcome.Err = base.entry.Verdict, base.entry.Err
		}
		return outcome
	}
	bound := pattern.Bind(a.Plan)
	a.Faults, a.Oracle, a.Base, a.Exclusive, a.Times = bound.Faults, bound.Oracle, base.Baseline, base.exclusive, cmp.Or(a.Times, w.times)
	if a.Control {
		a.Times = a.Times.Patient()
	}
	outcome := w.search.runner.Run(ctx, a)
	if errors.Is(outcome.Err, kubernetes.ErrNotAlone) { // A previous release may reach further than the baseline's.
		a.Exclusive = true
		return w.search.runner.Run(ctx, a)
	}
	return outcome
}

const brokenSteps = "its steps break a check without any fault"

// keepOther lists a run of other steps without a fault among the results, if it
// shows something of its own. It is named after the plan that needed it.
func (w *workload) keepOther(ctx context.Context, needer *triage.Entry, other learnt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := other.entry
	if e == nil || len(w.ownDamages(e)) == 0 || slices.Contains(w.entries, e) {
		return
	}
	e.ID, e.Order = needer.Workload+"/"+needer.Patterns()+"+"+plan.Reference+"/"+filepath.Base(needer.ID), needer.Order
	scratch := e.Dir
	e.Dir = filepath.Join(w.search.options.Out, e.ID)
	if slices.ContainsFunc(w.entries, func(listed *triage.Entry) bool { return listed.ID == e.ID }) {
		return
	}
	if err := trial.Replace(e.Dir, scratch); err != nil {
		e.Dir, e.Judgement = "", invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
	}
	w.entries = append(w.entries, e)
	w.confirming.Go(func() { w.explainUnfaulted(ctx, e, w.ownDamages(e)) })
}

// ownDamages leaves out the warnings that the workload has without any fault.
func (w *workload) ownDamages(e *triage.Entry) []triage.Damage {
	return slices.DeleteFunc(triage.Damages(e.Judgement), func(d triage.Damage) bool {
		return slices.Contains(triage.Damages(w.reference.Judgement), d)
	})
}

// replay runs one plan, and neither shrinks nor repeats it.
func (w *workload) replay(ctx context.Context, p plan.Plan) (e *triage.Entry, hasty hastyError, isHasty bool) {
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	e = &triage.Entry{Candidate: pattern.Candidate{Plan: p, ID: p.Workload + "/" + p.Patterns() + "/1"}, Pinned: p, Reproduced: reports.Reproduced{Runs: 1, Hits: 1}}
	w.entries = append(w.entries, e)
	w.search.progress.add(p.Workload, 1)
	w.runEntry(ctx, e, nil)
	w.search.progress.finished(e)
	if damages := w.ownDamages(e); len(damages) > 0 {
		w.confirming.Go(func() { w.explain(ctx, e, damages) })
		w.controlFor(ctx, e)
	}
	hasty, isHasty = w.conclude(ctx)
	return e, hasty, isHasty
}
