package check

import (
	"context"
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// KeepsOthersChanges holds if another client's annotation survives the programs' writes. On a program's own object, a loss is a
// warning.
//
//   - Level: error
//   - Fix: Patch only your own fields. After a conflict, read again.
//   - Real bug: https://github.com/grafana/grafana-operator/issues/127
type KeepsOthersChanges struct {
	Actors traffic.Actors `json:"actors"`
}

// Name is "keeps-others-changes".
func (KeepsOthersChanges) Name() string { return "keeps-others-changes" }

// For implements [Check].
func (k KeepsOthersChanges) For(in Input) []Check {
	return only(in.Reference != nil, KeepsOthersChanges{in.Actors})
}

// Check implements [Check].
func (k KeepsOthersChanges) Check(_ context.Context, h *history.History) (*Violation, error) {
	by := authors(h)
	added, isOwn := map[string]*history.Event{}, map[string]bool{}
	for e := range h.Changes(history.Kubernetes, "") {
		o := model.ObjectOf(e.Change.Record)
		op, seen := by[version{e.Change.Key, e.Change.Revision}]
		uid, byActor := o.Metadata.UID, seen && k.Actors.IsWork(*op.Call)
		if _, known := isOwn[uid]; !known {
			isOwn[uid] = byActor
		}
		switch _, annotated := o.Metadata.Annotations[model.OtherWriterKey]; {
		case annotated && seen && op.Client == traffic.OtherWriter:
			added[uid] = e
		case annotated || added[uid] == nil:
		case !byActor || e.Change.Deleted:
			delete(added, uid)
		default:
			v := &Violation{
				Summary:  fmt.Sprintf("%s loses the annotation that another client gave it, in a write of %s.", o, traffic.Title(k.Actors.Of(op.Client))),
				Evidence: withFaults(h.Events[:e.Seq], cite(added[uid], "the annotation is stored"), cite(op.Began, "this %s takes it away", op.Verb)),
				Damage:   o.Kind,
			}
			if isOwn[uid] {
				return v.warning("An owner may have chosen to keep all of a child to itself."), nil
			}
			return v, nil
		}
	}
	return nil, nil
}
