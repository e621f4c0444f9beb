package pattern

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/vary"
	"github.com/racelab/racelab/internal/store/model"
)

// varyFields makes and undoes each edit of a `vary` step. Edits come from the CRD's schema, or else from the sample.
var varyFields = Generator{
	Name: "vary", NeedsObject: true,
	Workloads: func(p *Proposals) {
		for _, r := range p.rounds() {
			for i, step := range r.Steps {
				if step.Vary != nil {
					p.generateEdits(r, r.First+i)
				}
			}
		}
	},
	Describe: describeEdit,
	Oracle: func(s plan.Situation) check.Oracle {
		return check.Oracle{Check: check.PathIndependent{}.Name(), Field: s.Field}
	},
	Expect: func(_ plan.Situation, steps []plan.Step) []plan.Step { return sameSpec(steps) },
}

func describeEdit(s plan.Situation) string {
	return inStep(s, "the user edits %s (%s)", s.Object, s.Edit)
}

// Varies reports whether vary steps get their plans.
func (s Selection) Varies() bool { return len(s.Only(varyFields.Name).Generators) > 0 }

// Edits returns those of the last of the steps, which is a vary step. It asks accepts about the same ones each time.
func Edits(c *config.Config, steps []plan.Step, accepts func(plan.Patch) bool) (plan.Target, []vary.Edit, vary.Coverage) {
	step := steps[len(steps)-1]
	target := step.Vary.Target
	object, err := plan.Object(steps, target)
	if err != nil { // The config was refused for that.
		return target, nil, vary.Coverage{}
	}
	target.APIVersion = object.GetAPIVersion()
	edits, coverage := vary.Edits(object.Unstructured, c.CRD(target), int64(step.Vary.Seed), step.Vary.Edits, func(edit vary.Edit) bool {
		return accepts(*plan.MergeStep(step, target, edit.Patch).Patch)
	})
	return target, edits, coverage
}

func (p *Proposals) generateEdits(r round, number int) {
	step, answers, asked := p.Whole.Steps[number-1], p.Accepted[number], 0
	target, edits, coverage := Edits(p.Config, p.Whole.Steps[:number], func(plan.Patch) bool {
		asked++
		return answers == nil || asked <= len(answers) && answers[asked-1]
	})
	p.prune(min(asked, len(answers))-len(edits), "the API server refuses the edit, or stores what it had")
	for _, edit := range edits {
		s := plan.Situation{Step: r.Last() + 1, Object: &target, Edit: edit.Text}
		if target.APIVersion == "v1" && target.Kind == "Secret" {
			s.Edit = "change " + edit.Path
		}
		if edit.HasEffect && p.Config.CRD(target) != nil {
			s.Field = edit.Path
		}
		p.generate(p.through(r, plan.MergeStep(step, target, edit.Patch), plan.MergeStep(step, target, edit.Undo)), s)
		p.Candidates[len(p.Candidates)-1].Edit = &Edit{target, edit.Path, coverage.Fields}
	}
}

// badEdit sets an image that cannot be pulled, and then sets it back.
var badEdit = Generator{
	Name: "bad-edit", NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		const mostImages = 2
		if !p.servesPods(s) {
			return
		}
		edits := vary.Images(s.subject.Unstructured, p.Config.CRD(*s.target()), model.NoRegistry)
		for _, edit := range edits[:min(len(edits), mostImages)] {
			steps := p.through(s.round, plan.MergeStep(s.step(), *s.target(), edit.Patch), plan.MergeStep(s.step(), *s.target(), edit.Undo))
			p.generate(steps, plan.Situation{Step: s.Last() + 1, Object: s.target(), Edit: edit.Path})
		}
	}),
	Describe: func(s plan.Situation) string {
		return inStep(s, "the user gives %s an image that cannot be pulled (%s), and then takes that back", s.Object, s.Edit)
	},
	Oracle: judgedBy(check.PathIndependent{}),
	Expect: func(_ plan.Situation, steps []plan.Step) []plan.Step {
		isBad := func(leaf plan.Leaf) bool { return strings.HasPrefix(fmt.Sprint(leaf.Value), model.NoRegistry) }
		if slices.ContainsFunc(steps[len(steps)-1].Values(), isBad) {
			return nil
		}
		return sameSpec(steps)
	},
}

func (p *Proposals) servesPods(s scene) bool {
	return slices.ContainsFunc(p.rounds()[:s.index], func(r round) bool { return len(r.Pods) > 0 })
}

const undo = "undo"

// pathIndependence compares each edit among your steps with the same spec applied fresh.
//
//   - undo: The edit is also taken back.
var pathIndependence = Generator{
	Name: "path-independence", Variants: []string{undo},
	Workloads: func(p *Proposals) {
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
				p.generate(steps, plan.Situation{Step: r.First})
			}
			if step, exists := undoing(before, steps, r.step().Targets()[edited]); exists && len(r.step().Targets()) == 1 {
				p.generate(p.through(r, step), plan.Situation{Variant: undo, Step: r.Last() + 1})
			}
		}
	},
	Describe: func(s plan.Situation) string {
		if s.Variant == undo {
			return inStep(s, "the user undoes the edit before it")
		}
		return fmt.Sprintf("The spec of step %d is reached by edits", s.Step)
	},
	Oracle: judgedBy(check.PathIndependent{}), Expect: varyFields.Expect,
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
