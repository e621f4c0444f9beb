package plan

import (
	"errors"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Applied returns the objects that the steps apply and do not delete, as the
// steps' patches leave them.
func Applied(steps []Step) (Objects, error) {
	var objects Objects
	find := func(target Target) int {
		return slices.IndexFunc(objects, func(o manifests.Object) bool { return target.Name != "" && TargetOf(o).Same(target) })
	}
	for _, step := range steps {
		for _, branch := range step.Branches() {
			for _, o := range branch.Apply {
				if at := find(TargetOf(o)); at >= 0 {
					objects[at] = o
				} else {
					objects = append(objects, o)
				}
			}
			if target := branch.Delete; target != nil && find(*target) >= 0 {
				objects = slices.Delete(objects, find(*target), find(*target)+1)
			}
			if p := branch.Patch; p != nil && p.Subresource == "" && find(p.Target) >= 0 {
				at := find(p.Target)
				patched, err := p.applyTo(objects[at])
				if err != nil {
					return nil, fmt.Errorf("the patch of %s fits only what the server adds: %w", p.Target, err)
				}
				objects[at] = patched
			}
		}
	}
	return objects, nil
}

func (p Patch) applyTo(o manifests.Object) (_ manifests.Object, err error) {
	data := []byte(history.ValueOf(o.Object))
	if p.Merge != nil {
		data, err = jsonpatch.MergePatch(data, history.ValueOf(p.Merge.Value))
	} else if operations, decodeErr := jsonpatch.DecodePatch(history.ValueOf(p.JSON.Value)); decodeErr != nil {
		err = decodeErr
	} else {
		data, err = operations.Apply(data)
	}
	if err != nil {
		return o, err
	}
	patched := manifests.Object{Unstructured: &unstructured.Unstructured{}, Place: o.Place}
	return patched, patched.UnmarshalJSON(data)
}

// Object returns one of the objects of [Applied].
func Object(steps []Step, target Target) (manifests.Object, error) {
	objects, err := Applied(steps)
	if err != nil {
		return manifests.Object{}, err
	}
	for _, o := range objects {
		if TargetOf(o).Same(target) {
			return o, nil
		}
	}
	return manifests.Object{}, errors.New("no earlier step applies it, or one has deleted it")
}

// Fresh returns one step that applies what the steps leave. It reports false if
// they do more than shape those objects, or leave none.
func Fresh(steps []Step) ([]Step, bool) {
	for i, step := range steps {
		if step.IsRequest() || step.Finish != nil || step.Together != nil || step.Restore != nil || step.Patch != nil && step.Patch.Subresource != "" {
			return nil, false
		}
		for _, target := range step.Targets() {
			if _, err := Object(steps[:i], target); target.Name == "" || step.Apply == nil && err != nil {
				return nil, false
			}
		}
	}
	objects, err := Applied(steps)
	if err != nil || len(objects) == 0 {
		return nil, false
	}
	return []Step{ApplyStep(steps[0], objects...)}, true
}
