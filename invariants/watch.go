package invariants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
)

// WatchesComplete says that each etcd watch of the prefix is sent the changes
// from its start revision in order, with no duplicate and no gap, until it ends.
type WatchesComplete struct {
	Prefix string `json:"prefix"`
}

// Name is "watches-complete".
func (WatchesComplete) Name() string { return "watches-complete" }

// Check implements [Invariant].
func (w WatchesComplete) Check(_ context.Context, h *history.History) (*Violation, error) {
	if h.End() == nil {
		return nil, errUnfinished // A client may be ahead of the observer.
	}
	changes := slices.Collect(h.Changes(history.Etcd, w.Prefix))
	next := map[int]int{} // a watch's call -> the index of the change that it is due
	for _, e := range h.Events {
		if e.Shown == nil {
			continue
		}
		watch := h.Operation(e.Shown.Call)
		if watch.Store != history.Etcd || watch.Key != w.Prefix {
			continue
		}
		due, started := next[e.Shown.Call]
		if !started {
			due, _ = slices.BinarySearchFunc(changes, cmp.Or(watch.Revision, watch.Result.Revision+1),
				func(change *history.Event, revision int64) int { return cmp.Compare(change.Change.Revision, revision) })
		}
		for _, record := range e.Shown.Records {
			shown := cite(e, "%s is sent revision %d of %s", watch.Client, record.Revision, record.Key)
			if due == len(changes) {
				return violation(fmt.Sprintf("%s's watch was sent revision %d after the last change.", watch.Client, record.Revision), shown), nil
			}
			if want := changes[due]; !sameRecord(record, want.Change.Record) {
				return violation(fmt.Sprintf("%s's watch was sent revision %d where revision %d was due.", watch.Client, record.Revision, want.Change.Revision),
					shown, cite(want, "the store's next change is revision %d of %s", want.Change.Revision, want.Change.Key)), nil
			}
			due++
		}
		next[e.Shown.Call] = due
	}
	if len(next) == 0 {
		return nil, errors.New("no watch was sent an event")
	}
	return nil, nil
}
