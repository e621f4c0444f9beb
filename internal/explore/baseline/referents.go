package baseline

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
)

// Referents returns the objects that o refers to. It names each, and an actor reads each:
// by its name, or by a list or a watch of its kind. A name alone may be chance.
func (b *Baseline) Referents(o manifests.Object, among plan.Objects) plan.Objects {
	naming := plan.Step{Apply: plan.Objects{o}}
	return slices.DeleteFunc(slices.Clone(among), func(other manifests.Object) bool {
		target := plan.TargetOf(other)
		return target.Same(plan.TargetOf(o)) || !naming.Names(target) || !b.IsRead(target)
	})
}

// IsRead reports whether an actor reads one of the user's objects.
func (b *Baseline) IsRead(target plan.Target) bool {
	return b.isCalled(target, func(call history.Call) bool { return !call.Commits && (call.Prefix || call.Name == target.Name) })
}

// IsEdited reports whether an actor writes to one of the user's objects, other than to its status.
func (b *Baseline) IsEdited(target plan.Target) bool {
	return b.isCalled(target, func(call history.Call) bool {
		return call.Commits && call.Name == target.Name && call.Subresource != "status"
	})
}

// NamespaceOf returns that which one of the user's objects had, or "" if it is cluster-scoped.
func (b *Baseline) NamespaceOf(target plan.Target) string {
	return model.ObjectOf(b.recordOf(target)).Metadata.Namespace
}

func (b *Baseline) recordOf(target plan.Target) history.Record {
	for e := range b.Example.History.Changes(history.Kubernetes, "") {
		if o := model.ObjectOf(e.Change.Record); o.Kind == target.Kind && o.Metadata.Name == target.Name {
			return e.Change.Record
		}
	}
	return history.Record{}
}

// isCalled reports whether an actor makes a call that fits to the target's resource.
func (b *Baseline) isCalled(target plan.Target, fits func(history.Call) bool) bool {
	resource, _ := model.Of(history.Kubernetes).Item(b.recordOf(target).Key)
	return slices.ContainsFunc(b.Example.History.Events, func(e *history.Event) bool {
		return e.Call != nil && e.Call.Store == history.Kubernetes && e.Call.Kind == resource && b.Example.Actors.IsWork(*e.Call) && fits(*e.Call)
	})
}
