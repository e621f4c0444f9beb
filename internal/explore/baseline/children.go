package baseline

import (
	"reflect"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// Child is an object that an actor made.
type Child struct {
	// Target has * for each part of the name that varies, and no namespace if that is the run's.
	plan.Target
	// Set are the fields that the actor gave it, and that it has kept.
	Set []plan.Leaf
}

// TargetOf names an object as a [Child] does.
func TargetOf(o model.Object, namespace string, stable state.Namer) plan.Target {
	target := plan.Target{APIVersion: o.APIVersion, Kind: o.Kind, Name: stable(history.Kubernetes, o.Metadata.Name)}
	if o.Metadata.Namespace != namespace {
		target.Namespace = stable(history.Kubernetes, o.Metadata.Namespace)
	}
	return target
}

func childrenOf(run Run, within check.Stretch, stable state.Namer) []Child {
	h, existed, now := run.History, map[string]bool{}, map[string]history.Record{}
	for _, e := range h.Events[:within.To] {
		if c := e.Change; c != nil && c.Store == history.Kubernetes {
			now[c.Key] = c.Record
			if e.Seq < within.From {
				existed[c.Key] = !c.Deleted
			}
		}
	}
	var children []Child
	for _, e := range h.Events[within.From:within.To] {
		if e.Call == nil || !run.Actors.IsWork(*e.Call) || e.Call.Subresource != "" {
			continue
		}
		op, body := h.Operation(e.Seq), e.Call.Input
		if op.Verb == "create" && len(op.Writes) == 1 {
			body = op.Writes[0].Value
		} else if op.Verb != "patch" || model.ObjectOf(history.Record{Value: body}).Kind == "" { // An apply names its kind.
			continue
		}
		if !op.Result.Committed || len(op.Result.Records) != 1 {
			continue
		}
		record, exists := now[op.Result.Records[0].Key]
		o := model.ObjectOf(record)
		if !exists || record.Deleted || existed[record.Key] || o.Metadata.DeletionTimestamp != "" {
			continue
		}
		child := Child{TargetOf(o, run.Setting.Namespace, stable), commonLeaves(leavesOf(body), leavesOf(record.Value))}
		if !slices.ContainsFunc(children, func(other Child) bool { return other.Target == child.Target }) && !isUsers(h, record.Key) {
			children = append(children, child)
		}
	}
	return children
}

// isUsers reports whether the first write that named the object was the user's.
func isUsers(h *history.History, key string) bool {
	for op := range h.Operations() {
		if op.Key == key && op.Commits {
			return op.Client == traffic.User
		}
	}
	return false
}

func leavesOf(value history.Value) []plan.Leaf {
	tree, _ := history.Decode[any](value)
	return plan.Leaves(tree)
}

func commonLeaves(ours, theirs []plan.Leaf) []plan.Leaf {
	return slices.DeleteFunc(slices.Clone(ours), func(leaf plan.Leaf) bool {
		return !slices.ContainsFunc(theirs, func(other plan.Leaf) bool { return reflect.DeepEqual(leaf, other) })
	})
}

func commonChildren(ours, theirs []Child) []Child {
	var both []Child
	for _, child := range ours {
		if at := slices.IndexFunc(theirs, func(other Child) bool { return other.Target == child.Target }); at >= 0 {
			both = append(both, Child{child.Target, commonLeaves(child.Set, theirs[at].Set)})
		}
	}
	return both
}
