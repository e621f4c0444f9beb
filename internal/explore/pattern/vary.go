package pattern

import (
	"fmt"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/vary"
)

// varyFields makes one plan of each edit of a vary step: the edit, and its undoing.
var varyFields = Pattern{
	Name: "vary",
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			for _, step := range r.Steps {
				if step.Vary != nil {
					p.addEdits(r, step)
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("the user edits %s (%s)", f.Object, f.Edit)
	},
	Oracle: comparesPaths, Expect: sameSpec,
}

func (p *Proposals) addEdits(r round, step plan.Step) {
	target := step.Vary.Target
	object, err := plan.Object(p.through(r), target)
	if err != nil { // The config was refused for that.
		return
	}
	target.APIVersion = object.GetAPIVersion()
	edits, coverage := vary.Edits(object.Unstructured, p.Config.CRD(target), int64(step.Vary.Seed), step.Vary.Edits)
	for _, edit := range edits {
		text := edit.Text
		if target.APIVersion == "v1" && target.Kind == "Secret" {
			text = "change " + edit.Path
		}
		steps := p.through(r, plan.MergeStep(step, target, edit.Patch), plan.MergeStep(step, target, edit.Undo))
		p.addOn(steps, plan.Fault{Step: r.Last() + 1, Object: &target, Edit: text})
		p.Candidates[len(p.Candidates)-1].Edit = &Edit{target, edit.Path, coverage.Fields}
	}
}
