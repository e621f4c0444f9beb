package invariants

import (
	"errors"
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

// errUnfinished is the doubt of an invariant about the end state.
var errUnfinished = errors.New("the final state was never read")
