package invariants

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/racelab/racelab/history"
)

// AcknowledgedWrites says that a key whose create or put was acknowledged is on
// every member at the end, unless someone asked to delete it. A key that was put
// only once must also have that value.
type AcknowledgedWrites struct {
	Store  string `json:"store"`
	Prefix string `json:"prefix"`
}

// Name is "acknowledged-writes".
func (AcknowledgedWrites) Name() string { return "acknowledged-writes" }

// Check implements [Invariant].
func (a AcknowledgedWrites) Check(_ context.Context, h *history.History) (*Violation, error) {
	snapshots, err := finalSnapshots(h, a.Store)
	if err != nil {
		return nil, err
	}
	var acknowledged []history.Operation
	calls := map[string][]history.Operation{}
	for op := range h.Operations() {
		if !strings.HasPrefix(op.Key, a.Prefix) || op.Result.Outcome == history.Failed || !op.Commits {
			continue
		}
		calls[op.Key] = append(calls[op.Key], op)
		if op.Acknowledged() && (op.Verb == "create" || op.Verb == "put") {
			acknowledged = append(acknowledged, op)
		}
	}
	for _, snapshot := range snapshots {
		stored := map[string]history.Value{}
		for _, record := range snapshot.Snapshot.Records {
			stored[record.Key] = record.Value
		}
		for _, op := range acknowledged {
			value, present := stored[op.Key]
			onlyPut := op.Verb == "put" && len(calls[op.Key]) == 1 && len(op.Writes) == 1
			if present && (!onlyPut || bytes.Equal(value, op.Writes[0].Value)) || !present && mayDelete(calls[op.Key], op) {
				continue
			}
			return violation(fmt.Sprintf("The write of %s was acknowledged, but %s does not have it at the end.", op.Key, snapshot.Snapshot.Source),
				cite(op.Ended, "%s is told that its %s succeeded", op.Client, op.Verb),
				cite(snapshot, "%s is read, and lacks that write", snapshot.Snapshot.Source)), nil
		}
	}
	return nil, nil
}

func mayDelete(calls []history.Operation, write history.Operation) bool {
	for _, op := range calls {
		if op.Verb == "delete" && (op.Result.Outcome == history.Unknown || op.Ended.Seq > write.Began.Seq) {
			return true
		}
	}
	return false
}
