package judge

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// cut is a part of a plan that it may do without: a fault, by index, or some steps, by number.
type cut struct{ faults, steps []int }

type variantKey struct {
	of  *variant
	cut string
}

// shrink drops each fault and each step without which the same damage shows. It tries
// them side by side, and then all that worked at once, or else one by one. It reports
// false while a run is lacking.
func (c *confirmation) shrink(v *variant) (_ *variant, isKnown bool) {
	isKnown = true
	works := func(part cut) bool {
		smaller := c.without(v, part)
		if smaller == nil {
			return false
		}
		records, all := c.run(smaller, smaller.runs[:1])
		isKnown = isKnown && all
		return len(records) > 0 && c.shows(records[0])
	}
	var spare []cut
	var all cut
	for _, part := range partsOf(v.plan) {
		if works(part) {
			spare, all = append(spare, part), all.with(part)
		}
	}
	if isKnown && len(spare) > 1 && !works(all) {
		all = spare[0]
		for _, part := range spare[1:] {
			if isKnown && len(spare) > 2 && works(all.with(part)) {
				all = all.with(part)
			}
		}
	}
	switch {
	case !isKnown || len(spare) == 0:
		return v, isKnown
	case len(all.faults) > 0: // A step could not go while that fault needed it.
		return c.shrink(c.without(v, all))
	}
	return c.without(v, all), true
}

func (part cut) with(other cut) cut {
	return cut{slices.Concat(part.faults, other.faults), slices.Concat(part.steps, other.steps)}
}

func partsOf(p plan.Plan) []cut {
	var parts []cut
	for i := range p.Faults {
		if len(p.Faults) > 1 || p.Situation != nil {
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

// without returns nil if no plan is left.
func (c *confirmation) without(whole *variant, part cut) *variant {
	return remember(&c.smaller, variantKey{whole, fmt.Sprint(part)}, func() *variant {
		p := whole.plan
		p.Faults = nil
		for i, f := range whole.plan.Faults {
			if !slices.Contains(part.faults, i) {
				p.Faults = append(p.Faults, f)
			}
		}
		p, possible := p.Without(part.steps...)
		if !possible || p.IsPlain() || !isSelfContained(p.Steps, whole.plan.Steps) {
			return nil
		}
		if bound := pattern.Bind(p); bound.Oracle.Check == (check.PathIndependent{}).Name() && bound.Oracle.Round < 2 && len(p.Steps) == bound.From {
			return nil
		}
		p.Partial = p.Partial || len(part.steps) > 0 && !c.wants(check.Eventually{})
		return c.variantOf(p, true)
	})
}

// isSelfContained spares the runs of steps that edit an object whose apply was dropped.
func isSelfContained(steps, whole []plan.Step) bool {
	applies := func(steps []plan.Step, target plan.Target) bool {
		return slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Undoes(plan.Step{Delete: &target}) })
	}
	for i, step := range steps {
		if _, lacksOne := step.Lacks(steps[:i], whole); lacksOne {
			return false
		}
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
