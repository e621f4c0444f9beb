package plan

import (
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Merged returns the steps as an operator has them that sees step first and the next
// as one, and whether first makes the object that the next edits or deletes. It
// reports false unless both are about one object, and the first is all that is missed.
func Merged(steps []Step, first int) (merged []Step, creates, ok bool) {
	if first < 1 || first >= len(steps) || len(steps[first].Targets()) != 1 || steps[first].Restore != nil || steps[first].Patch != nil && steps[first].Patch.Subresource != "" {
		return nil, false, false
	}
	one, target := steps[first-1], steps[first].Targets()[0]
	if _, onlyShapes := Fresh(steps[:first]); !onlyShapes || one.Delete != nil || !slices.ContainsFunc(one.Targets(), target.Same) {
		return nil, false, false
	}
	was, wasErr := Object(steps[:first-1], target)
	is, isErr := Object(steps[:first+1], target)
	var both []Step
	switch {
	case one.Apply != nil:
		one.Apply = slices.DeleteFunc(slices.Clone(one.Apply), func(o manifests.Object) bool { return TargetOf(o).Same(target) })
		if isErr == nil {
			one.Apply = append(one.Apply, is)
		}
		if len(one.Apply) > 0 {
			both = []Step{one}
		}
	case isErr == nil:
		if step, differs := PatchBetween(one, was, is); differs {
			both = []Step{step}
		}
	}
	if wasErr == nil && isErr != nil {
		both = append(both, steps[first])
	}
	return slices.Concat(steps[:first-1], both, steps[first+1:]), wasErr != nil, true
}

// PatchBetween returns the merge patch that takes an object from one form to another,
// as a step that stands where at does. It reports false if there is none.
func PatchBetween(at Step, from, to manifests.Object) (Step, bool) {
	if reflect.DeepEqual(from.Object, to.Object) || from.GetAPIVersion() != to.GetAPIVersion() {
		return Step{}, false
	}
	patch, err := jsonpatch.CreateMergePatch(history.ValueOf(from.Object), history.ValueOf(to.Object))
	return MergeStep(at, TargetOf(to), patch), err == nil
}

// MergeStep returns a merge patch that stands where another step does.
func MergeStep(at Step, target Target, patch []byte) Step {
	merge := &JSON{}
	_ = json.Unmarshal(patch, &merge.Value) // It was made from JSON.
	return Step{Place: at.Place, sources: at.sources, Patch: &Patch{Target: target, Merge: merge}}
}

// ApplyStep returns an apply that stands where another step does.
func ApplyStep(at Step, objects ...manifests.Object) Step {
	return Step{Place: at.Place, sources: at.sources, Apply: objects}
}
