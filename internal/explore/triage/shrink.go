package triage

import (
	"context"
	"slices"

	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// cut is a part of a plan that it may do without: a fault, by index, or some steps, by number.
type cut struct{ faults, steps []int }

// shrink drops each fault and each step without which the same damage shows. It
// tries them side by side, and then all that worked at once, or else one by one.
func (c Confirmer) shrink(ctx context.Context, p plan.Plan) (_ plan.Plan, isSmaller bool) {
	works := func(part cut) bool {
		smaller, possible := c.without(p, part)
		return possible && c.shows(c.Run(ctx, smaller))
	}
	parts := partsOf(p)
	var spare []cut
	var all cut
	for i, isSpare := range InParallel(len(parts), func(i int) bool { return works(parts[i]) }) {
		if isSpare {
			spare, all = append(spare, parts[i]), all.with(parts[i])
		}
	}
	if len(spare) > 1 && !works(all) {
		all = spare[0]
		for _, part := range spare[1:] {
			if len(spare) > 2 && works(all.with(part)) {
				all = all.with(part)
			}
		}
	}
	smaller, _ := c.without(p, all)
	if len(all.faults) > 0 { // A step could not go while that fault needed it.
		smaller, _ = c.shrink(ctx, smaller)
	}
	return smaller, len(spare) > 0
}

func (part cut) with(other cut) cut {
	return cut{slices.Concat(part.faults, other.faults), slices.Concat(part.steps, other.steps)}
}

func partsOf(p plan.Plan) []cut {
	var parts []cut
	for i := range p.Faults {
		if len(p.Faults) > 1 {
			parts = append(parts, cut{faults: []int{i}})
		}
	}
	for _, round := range plan.Rounds(p.Steps)[1:] {
		var numbers []int
		for n := round.First; n <= round.Last(); n++ {
			numbers = append(numbers, n)
		}
		parts = append(parts, cut{steps: numbers})
	}
	return parts
}

func (c Confirmer) without(whole plan.Plan, part cut) (plan.Plan, bool) {
	p := whole
	p.Faults = nil
	for i, f := range whole.Faults {
		if !slices.Contains(part.faults, i) {
			p.Faults = append(p.Faults, f)
		}
	}
	p, possible := p.Without(part.steps...)
	p.Partial = p.Partial || len(part.steps) > 0 && !c.needsTheEnd()
	if bound := pattern.Bind(p); possible && bound.Expect != nil && plan.RoundOf(plan.Rounds(p.Steps), bound.From) < 2 {
		return p, false
	}
	return p, possible && len(p.Faults) > 0 && isSelfContained(p.Steps, whole.Steps)
}

// isSelfContained spares the runs of steps that edit an object whose apply was dropped.
func isSelfContained(steps, whole []plan.Step) bool {
	applies := func(steps []plan.Step, target plan.Target) bool {
		return slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Undoes(plan.Step{Delete: &target}) })
	}
	for i, step := range steps {
		targets := step.Targets()
		if step.Vary != nil {
			targets = []plan.Target{step.Vary.Target}
		}
		if step.Apply == nil && slices.ContainsFunc(targets, func(t plan.Target) bool { return applies(whole, t) && !applies(steps[:i+1], t) }) {
			return false
		}
	}
	return true
}
