package search

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// learnt is what the runs of some steps without a fault gave.
type learnt struct {
	// Baseline is nil unless each of them held.
	*baseline.Baseline
	exclusive bool
	// entry is the run that has the most to tell.
	entry *triage.Entry
}

// learn runs a plan's steps without its faults, in numbered folders under dir.
func (s *Search) learn(ctx context.Context, a trial.Attempt, each int, masks state.Masks) learnt {
	a.Plan.Faults = nil
	a.Exclusive = a.Exclusive || kubernetes.NeedsExclusive(s.config, a.Plan.Steps)
	wasSerial, sharedNetwork := s.runner.IsSerial(), s.runner.SharesContainerNetwork()
	attempts := make([]trial.Attempt, each*plan.Orders(a.Plan.Steps))
	staggers := make([]trial.Stagger, plan.Orders(a.Plan.Steps))
	for i := range attempts {
		attempts[i] = a
		attempts[i].ID, attempts[i].Dir = a.ID+"/"+strconv.Itoa(i+1), filepath.Join(a.Dir, strconv.Itoa(i+1))
		attempts[i].Skew, attempts[i].Order, attempts[i].Stagger = i%each, i/each, &staggers[i/each]
	}
	outcomes := triage.InParallel(len(attempts), func(i int) trial.Outcome { return s.runner.Run(ctx, attempts[i]) })
	var runs []baseline.Run
	for _, outcome := range outcomes {
		exit, exited := errors.AsType[trial.StartError](outcome.Err)
		if exited && exit.PortIsTaken() && sharedNetwork {
			s.runner.SeparateContainers()
			return s.learn(ctx, a, each, masks)
		}
		if exited && exit.PortIsTaken() && !wasSerial && s.config.Operator.Replicas == 1 {
			if s.runner.MakeSerial() {
				s.saySerial("the operator listens on a fixed port")
			}
			return s.learn(ctx, a, each, masks)
		}
		if errors.Is(outcome.Err, kubernetes.ErrNotAlone) && !a.Exclusive {
			a.Exclusive = true
			return s.learn(ctx, a, each, masks)
		}
		if outcome.Verdict == invariants.Held {
			runs = append(runs, outcome.Run)
		}
	}
	l := learnt{exclusive: a.Exclusive}
	if len(runs) == len(outcomes) {
		l.Baseline = baseline.Learn(a.Plan.Steps, runs, masks)
		for i := range outcomes {
			s.checkGenerated(ctx, l.Baseline, attempts[i].Dir, &outcomes[i])
		}
	}
	l.entry = mostTelling(attempts, outcomes)
	return l
}

// checkGenerated makes the one check that needs to know what varies between the runs.
func (s *Search) checkGenerated(ctx context.Context, base *baseline.Baseline, dir string, outcome *trial.Outcome) {
	in := check.Input{Run: outcome.Run.Run, Generated: base.Generated, Probe: outcome.Run.Probe, Levels: check.Levels(s.config.Checks)}
	in.Masks.Names = base.Reference.Masks.Names
	if declared := check.DeclareOne(check.KeepsGenerated{}, in); len(declared) > 0 {
		if outcome.Judgement, outcome.Err = trial.Amend(ctx, dir, declared, history.End{}); outcome.Err != nil {
			outcome.Verdict, outcome.Reason = invariants.Error, outcome.Err.Error()
		}
	}
}

func mostTelling(attempts []trial.Attempt, outcomes []trial.Outcome) *triage.Entry {
	weight := func(o trial.Outcome) int {
		switch o.Verdict {
		case invariants.Violated:
			return 1000
		case invariants.Held:
			return len(o.Warnings)
		}
		return 999
	}
	at := 0
	for i := range outcomes {
		if weight(outcomes[i]) > weight(outcomes[at]) {
			at = i
		}
	}
	a := attempts[at]
	e := &triage.Entry{Candidate: pattern.Candidate{Plan: a.Plan, ID: a.ID, Order: -1}, Outcome: outcomes[at], Pinned: a.Plan}
	if e.Run.History != nil {
		e.Dir = a.Dir
	}
	e.Reproduced = reports.Reproduced{Runs: len(outcomes)}
	for _, outcome := range outcomes {
		if slices.Equal(triage.Damages(outcome.Judgement), triage.Damages(e.Judgement)) {
			e.Reproduced.Hits++
		}
	}
	if e.Reproduced.Hits < e.Reproduced.Runs {
		e.Random = "Nothing was held, so it comes down to the programs' own timing."
	}
	return e
}

func (s *Search) learnWorkload(ctx context.Context, whole plan.Plan, times settle.Times) *workload {
	s.progress.say("%s: %d runs without a fault", whole.Workload, s.config.References*plan.Orders(whole.Steps))
	id := whole.Workload + "/" + plan.Reference
	l := s.learn(ctx, trial.Attempt{ID: id, Dir: filepath.Join(s.options.Out, id), Plan: whole, Times: times, Probes: true},
		s.config.References, state.NewMasks(s.config.IgnoreRules()))
	w := &workload{search: s, whole: whole, times: times, base: l.Baseline, exclusive: l.exclusive, reference: l.entry, pruned: map[string]int{}}
	if w.base == nil || len(triage.Damages(l.entry.Judgement)) > 0 {
		w.keepReference()
	}
	if w.base != nil {
		w.notes = w.base.Doubts()
	}
	return w
}

// ownRuns is how many runs teach the baseline of other steps than a workload's.
// They start from its masks, so two are enough.
const ownRuns = 2

// baselineOf returns that of some steps, which it learns at most once.
func (w *workload) baselineOf(ctx context.Context, p plan.Plan, probes bool) learnt {
	if round := plan.RoundOf(w.base.Rounds, len(p.Steps)); round >= 0 && w.base.Rounds[round].Last() == len(p.Steps) &&
		(&p.Steps[0] == &w.whole.Steps[0] || plan.Key(p.Steps) == plan.Key(w.whole.Steps[:len(p.Steps)])) {
		return learnt{Baseline: w.base.Through(round), exclusive: w.exclusive}
	}
	once, _ := w.others.LoadOrStore(fmt.Sprint(plan.Key(p.Steps), p.Partial), sync.OnceValue(func() learnt {
		a := trial.Attempt{ID: p.Workload + "/" + plan.Reference, Dir: w.search.scratchDir(), Plan: p, Times: w.times, Exclusive: w.exclusive, Probes: probes, Urgent: true}
		return w.search.learn(ctx, a, ownRuns, w.base.Reference.Masks)
	}))
	learn, _ := once.(func() learnt)
	return learn()
}

// baselineFor returns what a plan is compared with, and the runs that it took to learn that.
func (w *workload) baselineFor(ctx context.Context, p plan.Plan, probes bool) (_ learnt, parts []learnt) {
	bound := pattern.Bind(p)
	if bound.Expect == nil {
		l := w.baselineOf(ctx, p, probes)
		return l, []learnt{l}
	}
	of := func(steps []plan.Step) learnt {
		l := w.baselineOf(ctx, plan.Plan{Workload: p.Workload, Steps: steps, Partial: true}, false)
		parts = append(parts, l)
		return l
	}
	rounds := plan.Rounds(p.Steps)
	first := plan.RoundOf(rounds, bound.From)
	whole := of(p.Steps[:rounds[first-1].Last()])
	var ends []*baseline.Baseline
	for _, round := range rounds[first:] {
		var end learnt
		if steps := bound.Expect(p.Steps[:round.Last()]); steps != nil && whole.Baseline != nil {
			end = of(steps)
		}
		ends, whole.exclusive = append(ends, end.Baseline), whole.exclusive || end.exclusive
	}
	if failed := slices.IndexFunc(parts, func(l learnt) bool { return l.Baseline == nil }); failed >= 0 {
		return parts[failed], parts
	}
	whole.Baseline = whole.Extend(p.Steps, ends)
	return whole, parts
}
