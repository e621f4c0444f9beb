package explore

import (
	"context"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

const replays = 3

// entry is a plan with all that is known of it.
type entry struct {
	candidate
	outcome
	// cut tells that the budget ran out first.
	cut bool
	// ran tells that it has a history.
	ran bool
	// pinned is the plan as it is handed to the user.
	pinned     config.Plan
	reproduced reports.Reproduced
}

// damage is equal for runs that show the same thing.
func (o outcome) damage() string {
	if len(o.differences) > 0 {
		return state.Signature(o.differences)
	}
	var parts []string
	for _, violation := range o.Violations {
		parts = append(parts, violation.Summary)
	}
	return strings.Join(parts, " ")
}

func (o outcome) isViolated() bool { return o.Verdict == invariants.Violated }

// byDamage groups the violated entries, keeping their order.
func byDamage(entries []*entry) [][]*entry {
	var groups [][]*entry
	for _, e := range entries {
		if !e.isViolated() {
			continue
		}
		at := slices.IndexFunc(groups, func(group []*entry) bool { return group[0].damage() == e.damage() })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], e)
	}
	return groups
}

// confirm replays each violated plan, and shortens the first of each group.
func (x *explorer) confirm(ctx context.Context, entries []*entry, base *baseline) {
	groups := byDamage(entries)
	violated := slices.Concat(groups...)
	inParallel(len(violated), func(i int) bool {
		e := violated[i]
		e.pinned = x.upToDamage(e)
		isFirst := slices.ContainsFunc(groups, func(group []*entry) bool { return group[0] == e })
		if isFirst && !x.overBudget() {
			if shorter, itsBase := x.shorten(ctx, e, base); itsBase != nil {
				if reproduced := x.reproduce(ctx, e, shorter, itsBase); reproduced.Hits == replays {
					e.pinned, e.reproduced = shorter, reproduced
					return true
				}
			}
		}
		e.reproduced = x.reproduce(ctx, e, e.pinned, base)
		return true
	})
}

// upToDamage drops the steps that the run never reached.
func (x *explorer) upToDamage(e *entry) config.Plan {
	plan := e.Plan
	// An eventually invariant speaks of the end of the whole workload.
	if len(e.differences) > 0 && !slices.ContainsFunc(x.config.Invariants, func(i config.Invariant) bool { return i.Eventually != "" }) {
		plan.Steps = plan.Steps[:max(e.settled[len(e.settled)-1].Step, plan.Fault.LastStep(), 1)]
	}
	return plan
}

func (x *explorer) again(ctx context.Context, e *entry, plan config.Plan, base *baseline) outcome {
	return x.try(ctx, attempt{id: e.id, dir: x.scratchDir(), plan: plan, base: base, exclusive: base.exclusive, settle: base.settle})
}

func (x *explorer) reproduce(ctx context.Context, e *entry, plan config.Plan, base *baseline) reports.Reproduced {
	var reproduced reports.Reproduced
	for _, run := range inParallel(replays, func(int) outcome { return x.again(ctx, e, plan, base) }) {
		if run.err == nil || ctx.Err() == nil { // An interrupted replay is none.
			reproduced.Runs++
		}
		if run.isViolated() {
			reproduced.Hits++
		} else if ctx.Err() == nil {
			x.progress.say("%s: a replay did not show it, and ended %s", e.id, run.Judgement)
		}
	}
	return reproduced
}

// shorten drops each step without which the same damage shows. The baseline is
// nil if there is none.
func (x *explorer) shorten(ctx context.Context, e *entry, base *baseline) (config.Plan, *baseline) {
	type shortened struct {
		plan config.Plan
		base *baseline
	}
	without := func(drop ...int) shortened {
		plan, possible := e.pinned.Without(drop...)
		if !possible || !isSelfContained(plan.Steps, e.pinned.Steps) {
			return shortened{}
		}
		itsBase, _, err := x.learn(ctx, plan, base.settle, base.exclusive, x.scratchDir())
		if itsBase == nil || err != nil {
			return shortened{}
		}
		if run := x.again(ctx, e, plan, itsBase); !run.isViolated() || run.damage() != e.damage() {
			return shortened{}
		}
		return shortened{plan, itsBase}
	}
	// What the run never reached is sure to be spare, if the invariants allow.
	rounds, reached := roundsOf(e.pinned.Steps), len(e.settled)
	var spare [][]int
	for i := 1; i < len(rounds); i++ {
		if spare = append(spare, numbers(rounds[i].number, rounds[i].last())); i >= reached && len(e.differences) > 0 {
			spare[len(spare)-1] = numbers(rounds[i].number, len(e.pinned.Steps))
			break
		}
	}
	var best shortened
	var needless []int
	var found int
	for i, result := range inParallel(len(spare), func(i int) shortened { return without(spare[i]...) }) {
		if result.base != nil {
			best, needless, found = result, append(needless, spare[i]...), found+1
		}
	}
	if found > 1 {
		if all := without(needless...); all.base != nil {
			best = all
		}
	}
	return best.plan, best.base
}

func numbers(first, last int) []int {
	var all []int
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}

// isSelfContained spares the runs of steps that edit an object whose apply was dropped.
func isSelfContained(steps, whole []config.Step) bool {
	applies := func(steps []config.Step, target config.Target) bool {
		return slices.ContainsFunc(steps, func(s config.Step) bool { return s.Apply != nil && slices.Contains(s.Targets(), target) })
	}
	for i, step := range steps {
		if step.Apply == nil && slices.ContainsFunc(step.Targets(), func(t config.Target) bool { return applies(whole, t) && !applies(steps[:i], t) }) {
			return false
		}
	}
	return true
}
