package invariants

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// finalSnapshots returns each source's last reading of the store.
func finalSnapshots(h *history.History, store string) ([]*history.Event, error) {
	var last []*history.Event
	for _, e := range h.Events {
		if e.Snapshot != nil && e.Snapshot.Store == store {
			last = slices.DeleteFunc(last, func(other *history.Event) bool { return other.Snapshot.Source == e.Snapshot.Source })
			last = append(last, e)
		}
	}
	if h.End() == nil || len(last) == 0 {
		return nil, fmt.Errorf("%s: %w", store, errUnfinished)
	}
	return last, nil
}

// finalRecords returns the store's last reading, and its records under prefix.
func finalRecords(h *history.History, store, prefix string) (*history.Event, []history.Record, error) {
	snapshots, err := finalSnapshots(h, store)
	if err != nil {
		return nil, nil, err
	}
	last := snapshots[len(snapshots)-1]
	return last, slices.DeleteFunc(slices.Clone(last.Snapshot.Records), func(r history.Record) bool { return !strings.HasPrefix(r.Key, prefix) }), nil
}

// writerOf returns the call that committed a change in etcd or Kubernetes, if a
// gate saw it.
func writerOf(h *history.History, change *history.Change) (history.Operation, bool) {
	for op := range h.Operations() {
		if op.Store == change.Store && op.Result.Committed && op.Result.Revision == change.Revision {
			return op, true
		}
	}
	return history.Operation{}, false
}

// lastCall returns the last call that succeeded before the given position, and fits.
func lastCall(h *history.History, before int, fits func(history.Operation) bool) (history.Operation, bool) {
	for _, e := range slices.Backward(h.Events[:before]) {
		if e.Return != nil && e.Return.Outcome == history.OK {
			if op := h.Operation(e.Return.Call); fits(op) {
				return op, true
			}
		}
	}
	return history.Operation{}, false
}

// baseName returns what follows the key's last slash.
func baseName(key string) string { return key[strings.LastIndexByte(key, '/')+1:] }

func decodeRecord[T any](record history.Record) (T, error) {
	value, err := history.Decode[T](record.Value)
	if err != nil {
		err = fmt.Errorf("read %s: %w", record.Key, err)
	}
	return value, err
}
