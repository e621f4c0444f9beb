package baseline

import (
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Probe is a further step that every run served.
type Probe struct {
	Step plan.Step
	// Writes tells that an actor answered it with a write.
	Writes bool
}

// ProbeStep returns a step that may show, after all the others, whether the actors
// still serve: the first custom objects again under other names, or else the last
// command again. The runs without a fault find out if it does.
func ProbeStep(steps []plan.Step) (plan.Step, bool) {
	var custom, builtIn, command *plan.Step
	for _, step := range steps {
		for _, branch := range step.Branches() {
			copies := renamed(branch.Apply)
			switch own := slices.DeleteFunc(slices.Clone(copies), isBuiltIn); {
			case branch.Exec != nil || branch.HTTP != nil:
				command = &branch
			case custom == nil && len(own) > 0:
				custom = &plan.Step{Place: branch.Place, Apply: own[len(own)-1:]}
			case builtIn == nil && len(copies) > 0:
				builtIn = &plan.Step{Place: branch.Place, Apply: copies}
			}
		}
	}
	for _, step := range []*plan.Step{custom, command, builtIn} {
		if step != nil {
			return *step, true
		}
	}
	return plan.Step{}, false
}

func isBuiltIn(o manifests.Object) bool {
	group := o.GroupVersionKind().Group
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

func renamed(objects plan.Objects) plan.Objects {
	var copies plan.Objects
	for _, o := range objects {
		o.Unstructured = o.DeepCopy()
		if o.GetName() != "" {
			o.SetName("probe-" + o.GetName())
		}
		copies = append(copies, o)
	}
	return copies
}

func (b *Baseline) learnProbe(runs []Run) {
	step, exists := ProbeStep(b.Steps)
	probe := Probe{Step: step, Writes: true}
	for _, run := range runs {
		if !exists || run.Probe == nil {
			return
		}
		served, wrote := run.Probe.Outcome(run.History, run.Actors)
		exists, probe.Writes = served, probe.Writes && wrote
	}
	if exists && (probe.Writes || step.IsRequest()) {
		b.Probe = &probe
	}
}
