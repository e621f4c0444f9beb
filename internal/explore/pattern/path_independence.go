package pattern

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
)

const undo = "undo"

var pathIndependence = Pattern{
	Name: "path-independence", Variants: []string{undo},
	Plans: func(p *Proposals) {
		if p.Config.Checks[check.PathIndependent{}.Name()] == check.Off {
			return
		}
		for _, r := range p.rounds() {
			before, steps := p.Whole.Steps[:r.First-1], p.through(r)
			edited := slices.IndexFunc(r.step().Targets(), func(target plan.Target) bool {
				return slices.ContainsFunc(before, func(earlier plan.Step) bool { return slices.ContainsFunc(earlier.Targets(), target.Same) })
			})
			if edited < 0 {
				continue
			}
			if sameSpec(steps) != nil {
				p.addOn(steps, plan.Fault{Step: r.First})
			}
			if step, exists := undoing(before, steps, r.step().Targets()[edited]); exists && len(r.step().Targets()) == 1 {
				p.addOn(p.through(r, step), plan.Fault{Variant: undo, Step: r.Last() + 1})
			}
		}
	},
	Describe: func(f plan.Fault) string {
		if f.Variant == undo {
			return during(f) + "the user undoes the edit before it"
		}
		return fmt.Sprintf("The spec of step %d is reached by edits", f.Step)
	},
	Oracle: comparesPaths, Expect: sameSpec,
}

func comparesPaths(plan.Fault) check.Oracle {
	return check.Oracle{Check: check.PathIndependent{}.Name()}
}

// sameSpec returns a shorter way to the objects that the steps leave: the steps
// before an edit that the last one undoes, or else one fresh apply.
func sameSpec(steps []plan.Step) []plan.Step {
	if rounds := plan.Rounds(steps); len(rounds) > 3 {
		edit, last := rounds[len(rounds)-2], rounds[len(rounds)-1]
		before := steps[:edit.First-1]
		if patch := last.Steps[0].Patch; patch != nil && slices.EqualFunc(edit.Steps[0].Targets(), last.Steps[0].Targets(), plan.Target.Same) {
			was, wasErr := plan.Object(before, patch.Target)
			is, isErr := plan.Object(steps, patch.Target)
			if wasErr == nil && isErr == nil && reflect.DeepEqual(was.Object, is.Object) {
				return before
			}
		}
	}
	fresh, _ := plan.Fresh(steps)
	return fresh
}

// undoing returns the patch that takes an object from after back to before.
func undoing(before, after []plan.Step, target plan.Target) (plan.Step, bool) {
	was, wasErr := plan.Object(before, target)
	is, isErr := plan.Object(after, target)
	if wasErr != nil || isErr != nil {
		return plan.Step{}, false
	}
	return plan.PatchBetween(after[len(after)-1], is, was)
}
