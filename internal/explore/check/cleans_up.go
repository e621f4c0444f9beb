package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// CleansUp holds if a deleted object goes away. What was made for it and stays, in any store, is a warning.
//
//   - Level: error
//   - Fix: Take "not found" as done while finalizing, and give children an owner.
//   - Real bug: https://github.com/rabbitmq/messaging-topology-operator/issues/277
type CleansUp struct{ Run }

// Name is "cleans-up".
func (CleansUp) Name() string { return "cleans-up" }

// For implements [Check]. A run that ended early has left its deletions unfinished,
// and one whose end is compared leaves just what its reference left.
func (CleansUp) For(in Input) []Check {
	isCompared := in.Reference != nil && len(in.Reference.Steps[len(in.Reference.Steps)-1]) > 0
	return only(in.Finished && !isCompared, CleansUp{in.Run})
}

// request is an object that the user made, and may have deleted.
type request struct {
	model.Object
	key              string
	created, deleted *history.Event
	// handled tells that an actor has watched or read its kind.
	handled bool
}

// Check implements [Check].
func (c CleansUp) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := c.fits(h); err != nil {
		return nil, err
	}
	requests, live := c.requests(h), objectsAfter(h.Events)
	var leak *Violation
	for _, r := range requests {
		if r.deleted == nil {
			continue
		}
		at := slices.IndexFunc(live, func(o object) bool { return o.Metadata.UID == r.Metadata.UID })
		if at >= 0 {
			if stuck := c.stuck(h, r, live[at], requests); stuck != nil {
				return stuck, nil
			}
		} else if leak == nil && r.handled {
			leak = c.leak(h, r, requests, live)
		}
	}
	return leak, nil
}

func (c CleansUp) requests(h *history.History) []*request {
	var requests []*request
	by, read, known := authors(h), map[string]bool{}, map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Call != nil && c.Actors.IsWork(*e.Call):
			read[e.Call.Kind] = true
		case e.Call != nil && e.Call.Client == traffic.User && e.Call.Verb == "delete" && h.Operation(e.Seq).Result.Committed:
			for _, r := range requests {
				isInside := e.Call.Kind == "namespaces" && r.Metadata.Namespace == e.Call.Name
				if (r.key == e.Call.Key || isInside) && r.deleted == nil {
					r.deleted = e
				}
			}
		case e.Change != nil && e.Change.Store == history.Kubernetes:
			o := model.ObjectOf(e.Change.Record)
			if op, seen := by[version{e.Change.Key, e.Change.Revision}]; seen && isUser(op) && !known[o.Metadata.UID] {
				requests = append(requests, &request{Object: o, key: e.Change.Key, created: op.Began})
			}
			known[o.Metadata.UID] = true
		}
	}
	for _, r := range requests {
		resource, _ := model.Of(history.Kubernetes).Item(r.key)
		r.handled = read[resource]
	}
	return requests
}

// stuck returns nil unless it is for an actor to let the object go.
func (c CleansUp) stuck(h *history.History, r *request, now object, requests []*request) *Violation {
	read := c.reader(h)
	if _, shown := read(*now.event.Change); !shown {
		return nil
	}
	by, added, held := authors(h), "", r.Metadata.Finalizers
	for e := range h.Changes(history.Kubernetes, r.key) {
		if o := model.ObjectOf(e.Change.Record); o.Metadata.UID == r.Metadata.UID {
			op, seen := by[version{e.Change.Key, e.Change.Revision}]
			for _, finalizer := range o.Metadata.Finalizers {
				if seen && c.Actors.IsWork(*op.Call) && !slices.Contains(held, finalizer) && slices.Contains(now.Metadata.Finalizers, finalizer) {
					added = finalizer
				}
			}
			held = o.Metadata.Finalizers
		}
	}
	if added == "" {
		return nil
	}
	v := &Violation{
		Summary:  fmt.Sprintf("%s was deleted, and stays: its finalizer %s is not removed.", r, added),
		Evidence: withFaults(h.Events, cite(r.deleted, "the user deletes it"), cite(now.event, "its last change")),
		Damage:   "stuck " + r.Kind + " " + added,
	}
	for _, other := range requests {
		record, exists := h.Latest(history.Kubernetes, other.key)
		// An item's fields leave out its own name, which is often like that of its neighbours.
		item, _ := read(history.Change{Store: history.Kubernetes, Record: record})
		if exists && other.deleted == nil && slices.ContainsFunc(item.Fields, func(f state.Field) bool { return mentions([]byte(f.Value), r.Metadata.Name) }) {
			return v.warning(fmt.Sprintf("An owner may have chosen to keep it while %s refers to it.", other))
		}
	}
	return v
}

// leak looks for an item that came while the request existed, and is of no other.
func (c CleansUp) leak(h *history.History, r *request, requests []*request, live []object) *Violation {
	read, by, born := c.reader(h), authors(h), map[string]*history.Event{}
	for _, e := range h.Events {
		if e.Change == nil {
			continue
		}
		if key := e.Change.Store + ":" + e.Change.Key; e.Change.Deleted {
			delete(born, key)
		} else if born[key] == nil {
			born[key] = e
		}
	}
	for _, e := range h.Events[r.created.Seq:max(r.created.Seq, r.deleted.Seq)] {
		if e.Change == nil || born[e.Change.Store+":"+e.Change.Key] != e {
			continue
		}
		record, _ := h.Latest(e.Change.Store, e.Change.Key)
		item, shown := read(history.Change{Store: e.Change.Store, Record: record})
		if shown && c.isActorsWork(h, e, by, live) && isOnlyFor(r, record, requests) {
			return leakOf(item.Identity, r, e, h)
		}
	}
	return nil
}

func leakOf(id state.Identity, r *request, made *history.Event, h *history.History) *Violation {
	return (&Violation{
		Summary:  fmt.Sprintf("%s was made for %s, and is still there after its deletion.", id, r),
		Evidence: withFaults(h.Events, cite(made, "%s is made", id), cite(r.deleted, "the user deletes %s", r)),
		Damage:   "left " + id.Store + " " + id.Kind,
	}).warning("An owner may have chosen to retain it.")
}

// isActorsWork leaves out what the user or Kubernetes made, such as a StatefulSet's
// claims, and what still has an owner.
func (c CleansUp) isActorsWork(h *history.History, made *history.Event, by map[version]history.Operation, live []object) bool {
	if made.Change.Store != history.Kubernetes {
		// A row or key does not say who wrote it, so the user must have written none in that step.
		for op := range h.Operations() {
			if isUser(op) && op.Store == made.Change.Store && op.Result.Committed && c.roundAt(op.Began.Seq) == c.roundAt(made.Seq) {
				return false
			}
		}
		return true
	}
	op, seen := by[version{made.Change.Key, made.Change.Revision}]
	record, _ := h.Latest(history.Kubernetes, made.Change.Key)
	for _, owner := range model.ObjectOf(record).Metadata.OwnerReferences {
		seen = seen && !slices.ContainsFunc(live, func(o object) bool { return o.Metadata.UID == owner.UID })
	}
	return seen && c.Actors.IsWork(*op.Call)
}

// isOnlyFor reports whether a record bears r's UID or name, and no remaining request could want it.
func isOnlyFor(r *request, record history.Record, requests []*request) bool {
	text := append([]byte(record.Key+" "), record.Value...)
	bears := func(r *request) bool { return mentions(text, r.Metadata.UID) || mentions(text, r.Metadata.Name) }
	return bears(r) && !slices.ContainsFunc(requests, func(other *request) bool {
		return other.deleted == nil && other.handled && bears(other) && (other.Kind == r.Kind || !mentions(text, r.Metadata.UID) && other.Metadata.Name == r.Metadata.Name)
	})
}

func mentions(text []byte, word string) bool {
	return regexp.MustCompile(`(^|[^\pL\pN])` + regexp.QuoteMeta(word) + `([^\pL\pN]|$)`).Match(text)
}
