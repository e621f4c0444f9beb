package judge

import (
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
)

// otherWay is steps that a fault may make an operator see in place of the plan's.
type otherWay struct {
	*expectation
	// from is the plan's round from which both have asked for the same.
	from int
	// fresh, if set, applies the spec that they have come to by then. The other way is
	// then sound only if it differs from the plan's in what depends on the path anyway.
	fresh *expectation
}

// otherWays returns those that the plan's faults allow. base is that of its steps.
func (w *workload) otherWays(p plan.Plan, base *baseline.Baseline) (ways []otherWay) {
	if bound := pattern.Bind(p); len(p.Faults) == 0 || bound.Expect != nil || bound.Oracle.Check != "" {
		return nil
	}
	var idle []int
	for i, step := range p.Steps {
		if step.Vary != nil {
			idle = append(idle, i+1)
		}
	}
	p, _ = p.Without(idle...) // No fault acts in one of those.
	of := func(steps []plan.Step) *expectation {
		return w.expect(plan.Plan{Steps: steps, Partial: true, Foreign: p.Foreign}, studyKind{madeUp: true})
	}
	f, rounds := p.Faults[0], plan.Rounds(p.Steps)
	from := plan.RoundOf(rounds, f.LastStep())
	if f.Step == 0 || f.LastStep() > f.Step+1 {
		return nil
	}
	for _, steps := range plan.Reordered(p.Steps, f.Step, f.LastStep()) {
		ways = append(ways, otherWay{expectation: of(steps), from: from})
	}
	merged, creates, ok := plan.Merged(p.Steps, f.Step)
	if f.Through == 0 || !ok {
		return ways
	}
	switch deletes := p.Steps[f.Step].Delete != nil; {
	case deletes && !creates && base.Traces[from].Finalized: // A finalizer gets to see the edit.
	case creates || deletes:
		ways = append(ways, otherWay{expectation: of(merged), from: from})
	default: // A flaw may show for one large edit too.
		if fresh, ok := plan.Fresh(p.Steps[:rounds[from].Last()]); ok {
			ways = append(ways, otherWay{of(merged), from, of(fresh)})
		}
	}
	return ways
}

// lingering returns the plan's steps with as long a stay in one round as its run made, if a timer may explain the
// difference: the programs went on by themselves after more stillness than any witness waits out, or the run
// waited a whole timeout for a status, which the fault may only have brought up to date early.
func (w *workload) lingering(p plan.Plan, record *ledger.Record) []otherWay {
	run, ok := w.j.runOf(record)
	if !ok || pattern.Bind(p).Expect != nil {
		return nil
	}
	for round, settled := range slices.Backward(run.Settled) {
		if settled.Events <= settled.Began {
			continue
		}
		events := run.History.Events[settled.Began:settled.Events]
		lasted := run.History.Events[min(settled.Events, len(run.History.Events)-1)].At - events[0].At
		if lasted >= w.pace.Timeout || longestPause(run.Actors, events) > w.pace.Deadline {
			stay := min(lasted.Truncate(w.pace.Deadline)+w.pace.Deadline, w.pace.Longest())
			kind := studyKind{madeUp: true, linger: ledger.Linger{Round: round, For: stay}}
			return []otherWay{{expectation: w.expect(plan.Plan{Steps: p.Steps, Partial: true, Foreign: p.Foreign}, kind), from: round}}
		}
	}
	return nil
}

// hear reports whether the runs of the other way are there, and asks for them if not.
func (o otherWay) hear() bool {
	_, isHeard := o.at(references, ledger.Always)
	if o.fresh != nil {
		_, isFreshHeard := o.fresh.at(references, ledger.Always)
		return isHeard && isFreshHeard
	}
	return isHeard
}

// admit adds the states of an other way that has been heard to those of base, if it is sound.
func (o otherWay) admit(base *baseline.Baseline) *baseline.Baseline {
	other := o.last.base
	if other == nil || o.fresh != nil && o.fresh.last.base == nil {
		return base
	}
	if o.fresh != nil {
		own := base.Through(o.from)
		byPath := own.DifferencesAtEnd(o.fresh.last.base.End())
		for _, d := range own.DifferencesAtEnd(other.Through(o.from + len(other.Rounds) - len(base.Rounds)).End()) {
			if !slices.ContainsFunc(byPath, func(like state.Difference) bool {
				return d.Store == like.Store && d.Kind == like.Kind && d.Path == like.Path && d.Damage == like.Damage
			}) {
				return base
			}
		}
	}
	return base.Admit(o.from, other)
}
