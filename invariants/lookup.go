package invariants

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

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
