package check

import (
	"context"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// PathIndependent holds if a spec that is reached by edits gives the same state as when it is applied fresh.
//
//   - Level: warning
//   - Fix: Build each child from the spec alone, or make the field immutable.
//   - Real bug: https://github.com/rabbitmq/cluster-operator/issues/968
//
// A spec that the status declines need not undo what an earlier one made, but the former value must then be accepted again.
type PathIndependent struct{ Comparison }

// Name is "path-independent".
func (PathIndependent) Name() string { return "path-independent" }

// For implements [Check].
func (p PathIndependent) For(in Input) []Check {
	comparison, applies := in.comparison(p)
	return only(applies, PathIndependent{comparison})
}

// Check implements [Check].
func (p PathIndependent) Check(_ context.Context, h *history.History) (*Violation, error) {
	read := state.Replay(p.Setting, h.Events).Reader(p.Reference.Masks)
	edited, madeByOthers := map[state.Identity]bool{}, map[state.Identity]bool{}
	by, madeByActors := authors(h), map[state.Identity]bool{}
	for e := range h.Changes(history.Kubernetes, "") {
		item, _ := read(*e.Change)
		op, seen := by[version{e.Change.Key, e.Change.Revision}]
		if _, known := madeByOthers[item.Identity]; !known {
			madeByOthers[item.Identity], madeByActors[item.Identity] = !seen, seen && !isUser(op)
		}
		edited[item.Identity] = edited[item.Identity] || seen && isUser(op)
	}
	found, err := p.first(h, func(round int, view state.View) []state.Difference {
		if p.isDeclined(round, view, edited) && (round < len(p.Reference.Steps)-1 || !p.endsWhereItBegan()) {
			return nil
		}
		isHeldUp := waitsRightly(view)
		return slices.DeleteFunc(withoutCompletedSpecs(p.Reference.StateDiff(round, view), edited), func(d state.Difference) bool {
			// Kubernetes keeps the claims of a StatefulSet's former pods, and their volumes.
			isKept := d.Damage == state.Extra && (isClaim(d.Identity) || d.Group == "" && d.Kind == "PersistentVolume")
			// A rollout stops halfway at a pod that waits for something absent.
			isOfRollout := d.Group == "" && d.Kind == "Pod" || d.Group == "apps" && d.Kind == "ReplicaSet"
			return madeByOthers[d.Identity] && isKept || isHeldUp && (d.IsInStatus() || isOfRollout && !madeByActors[d.Identity])
		})
	})
	return found.violation("the same spec applied fresh").warning("An owner may have chosen a field that only counts at creation, or something that is retained."), err
}

// waitsRightly reports whether a pod is Pending that no actor has to replace. One whose image cannot be pulled is
// for them to replace, unless a StatefulSet rolls by itself: that Kubernetes then waits for a person is documented.
func waitsRightly(view state.View) bool {
	rollsByItself := slices.ContainsFunc(view.Items, func(item state.Item) bool {
		return item.Group == "apps" && item.Kind == "StatefulSet" && item.Value("spec.updateStrategy.type") == `"RollingUpdate"`
	})
	return slices.ContainsFunc(view.Items, func(item state.Item) bool {
		return isPending(item) && (rollsByItself || !slices.ContainsFunc(item.Fields, func(f state.Field) bool { return f.Value == `"ImagePullBackOff"` }))
	})
}

func isPending(item state.Item) bool {
	return item.Store == history.Kubernetes && item.Group == "" && item.Kind == "Pod" && item.Value("status.phase") == `"Pending"`
}

// endsWhereItBegan reports whether the last step undoes the one before it. What
// was good before must be accepted again.
func (p PathIndependent) endsWhereItBegan() bool {
	steps := p.Reference.Steps
	return len(steps) > 3 && len(steps[len(steps)-3]) > 0 && len(p.Reference.StateDiff(len(steps)-1, steps[len(steps)-3][0])) == 0
}

// isDeclined reports whether the status of one of the user's objects declines its
// spec, when that is reached by edits or when it is applied fresh. Such a spec need
// not undo what an earlier one made. What the status said from the first declines nothing.
func (p PathIndependent) isDeclined(round int, view state.View, edited map[state.Identity]bool) bool {
	first := map[state.Identity]string{}
	for _, views := range slices.Backward(p.Reference.Steps[:round]) {
		for _, earlier := range views {
			for _, item := range earlier.Items {
				first[item.Identity] = refusalOf(item)
			}
		}
	}
	return slices.ContainsFunc(append(slices.Clip(p.Reference.Steps[round]), view), func(now state.View) bool {
		return slices.ContainsFunc(now.Items, func(item state.Item) bool {
			return edited[item.Identity] && refusalOf(item) != "" && refusalOf(item) != first[item.Identity]
		})
	})
}

// withoutCompletedSpecs drops each field of a user's spec that a webhook has filled in
// from earlier values, and each other field that only passes such a value on.
func withoutCompletedSpecs(differences []state.Difference, edited map[state.Identity]bool) []state.Difference {
	completed := slices.DeleteFunc(slices.Clone(differences), func(d state.Difference) bool {
		return !edited[d.Identity] || !strings.HasPrefix(d.Path, "spec")
	})
	return slices.DeleteFunc(differences, func(d state.Difference) bool {
		return slices.ContainsFunc(completed, func(spec state.Difference) bool {
			value := strings.Trim(spec.Got, `"`)
			return d.IsOfField() && mentions([]byte(d.Got), value) || d.IsOfExistence() && spec.Got != "nothing" && isCount(value)
		})
	})
}

// isCount spots a value, such as a number of replicas, by which items come and go.
func isCount(value string) bool { return strings.Trim(value, "0123456789") == "" }
