package invariants

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
)

// VersionResolves says that a version that is stored, or was written within the
// retention, gives the nodes that were written with it.
//
// It checks the stores, and the users' calls "resolve" and "next", whose output
// has "uid", "version" and the "nodes" that were found.
type VersionResolves struct{ Offload }

// Name is "version-resolves".
func (VersionResolves) Name() string { return "version-resolves" }

// Check implements [Invariant].
func (r VersionResolves) Check(_ context.Context, h *history.History) (*Violation, error) {
	if v, err := r.liveRowDeleted(h); v != nil || err != nil {
		return v, err
	}
	// Until the end, a row may be written and not yet observed.
	end, err := r.end(h)
	if err != nil {
		return nil, err
	}
	if v, err := r.checkReads(h); v != nil || err != nil {
		return v, err
	}
	stored := map[pointer]bool{}
	for _, row := range end.rows {
		stored[row.pointer] = true
	}
	for _, key := range end.keys {
		if w := end.objects[key]; w.Status.Version != "" && !stored[w.pointer()] {
			return violation(fmt.Sprintf("Workflow %s is left pointing to version %s, which Postgres does not have.", baseName(key), w.Status.Version),
				cite(end.objectsRead, "at the end the workflow has version %s", w.Status.Version),
				cite(end.rowsRead, "no row has that version")), nil
		}
	}
	return nil, nil
}

func (r VersionResolves) checkReads(h *history.History) (*Violation, error) {
	written, err := r.writtenRows(h)
	if err != nil {
		return nil, err
	}
	for op := range h.Operations() {
		if op.Store != "" || op.Verb != "resolve" && op.Verb != "next" || !op.Acknowledged() {
			continue
		}
		got, err := history.Decode[nodeRow](op.Result.Output)
		if err != nil {
			return nil, err
		}
		want, known := written[got.pointer]
		if got.Version == "" || known && got.Nodes != nil && maps.Equal(got.Nodes, want.Nodes) {
			continue
		}
		problem := "the nodes of another version"
		if got.Nodes == nil {
			problem = "no row"
			if age, err := want.age(h, op.Ended); err == nil && age >= r.Retention {
				continue
			}
		}
		v := violation(fmt.Sprintf("%s looked up version %s of workflow %s, and got %s.", op.Server, got.Version, baseName(op.Key), problem),
			cite(op.Ended, "%s answers with %s", op.Server, problem))
		if read, ok := lastCall(h, op.Ended.Seq, func(read history.Operation) bool {
			return read.Client == op.Server && read.Verb == "select" && mentions(read, got.Version)
		}); ok {
			v.Evidence = append(v.Evidence, cite(read.Ended, "%s asks Postgres for version %s, and gets %s", read.Client, got.Version, problem))
		}
		return v, nil
	}
	return nil, nil
}

// tenure is one stretch in which a workflow pointed to a version. Its end may be nil.
type tenure struct{ began, ended *history.Event }

func (r VersionResolves) tenures(h *history.History) (map[pointer][]*tenure, error) {
	all := map[pointer][]*tenure{}
	current := map[string]pointer{}
	for e := range h.Changes(history.Kubernetes, r.Workflows+"/") {
		w, err := decodeRecord[workflowObject](e.Change.Record)
		if err != nil {
			return nil, err
		}
		before, now := current[e.Change.Key], w.pointer()
		if e.Change.Deleted {
			now = pointer{}
		}
		if before == now {
			continue
		}
		if open := all[before]; len(open) > 0 && before.UID != "" {
			open[len(open)-1].ended = e
		}
		current[e.Change.Key], all[now] = now, append(all[now], &tenure{began: e})
	}
	return all, nil
}

// liveRowDeleted finds a row that was deleted while its workflow pointed to it.
// The two observers lag by different amounts, so the calls decide the order.
func (r VersionResolves) liveRowDeleted(h *history.History) (*Violation, error) {
	tenures, err := r.tenures(h)
	if err != nil {
		return nil, err
	}
	rows := map[string]pointer{}
	for e := range h.Changes(history.Postgres, r.Table+"/") {
		if !e.Change.Deleted {
			row, err := decodeRecord[nodeRow](e.Change.Record)
			if err != nil {
				return nil, err
			}
			rows[e.Change.Key] = row.pointer
			continue
		}
		p := rows[e.Change.Key]
		for _, t := range tenures[p] {
			if t.began.Seq > e.Seq || !outlasts(h, t, e) {
				continue
			}
			if deletion, known := deletionOf(h, e, p); known && t.began.Seq < deletion.Began.Seq {
				return r.explainDeletion(h, t, deletion, e, p), nil
			}
		}
	}
	return nil, nil
}

func outlasts(h *history.History, t *tenure, e *history.Event) bool {
	if t.ended == nil {
		return h.End() != nil
	}
	if t.ended.Seq < e.Seq {
		return false
	}
	write, known := writerOf(h, t.ended.Change)
	return known && write.Began.Seq > e.Seq
}

func deletionOf(h *history.History, change *history.Event, p pointer) (history.Operation, bool) {
	for _, e := range slices.Backward(h.Events[:change.Seq]) {
		if e.Call != nil && e.Call.Store == history.Postgres && e.Call.Verb == "delete" {
			if op := h.Operation(e.Seq); mentions(op, p.Version) && mentions(op, p.UID) {
				return op, true
			}
		}
	}
	return history.Operation{}, false
}

func (r VersionResolves) explainDeletion(h *history.History, t *tenure, deletion history.Operation, deleted *history.Event, p pointer) *Violation {
	key := t.began.Change.Key
	v := violation(fmt.Sprintf("%s deleted the row of version %s while workflow %s pointed to it.", deletion.Client, p.Version, baseName(key)),
		cite(t.began, "the workflow points to version %s, from revision %d", p.Version, t.began.Change.Revision),
		cite(deletion.Began, "%s deletes that version's row", deletion.Client),
		cite(deleted, "the row is gone, and the pointer leads nowhere"))
	for _, e := range slices.Backward(h.Events[:deletion.Began.Seq]) {
		if e.Shown == nil || h.Operation(e.Shown.Call).Client != deletion.Client || len(e.Shown.Records) == 0 || e.Shown.Records[0].Key != key {
			continue
		}
		if seen := e.Shown.Records[0].Revision; seen < t.began.Change.Revision {
			v.Evidence = append(v.Evidence, cite(e, "stale read: the last that %s is shown of the workflow is revision %d", deletion.Client, seen))
		}
		break
	}
	return v
}

// OrphansCollected says that, at the end, every row that is older than the
// retention is pointed to.
type OrphansCollected struct{ Offload }

// Name is "orphans-collected".
func (OrphansCollected) Name() string { return "orphans-collected" }

// Check implements [Invariant].
func (o OrphansCollected) Check(_ context.Context, h *history.History) (*Violation, error) {
	end, err := o.end(h)
	if err != nil {
		return nil, err
	}
	live := map[pointer]bool{}
	for _, w := range end.objects {
		live[w.pointer()] = true
	}
	for _, row := range end.rows {
		age, err := row.age(h, end.rowsRead)
		if err != nil {
			return nil, err
		}
		if !live[row.pointer] && age > o.Retention {
			return violation(fmt.Sprintf("The row of version %s was never collected, although nothing points to it.", row.Version),
				cite(end.rowsRead, "the row is %s old, and the retention is %s", age.Round(time.Millisecond), o.Retention),
				cite(end.objectsRead, "no workflow has that version")), nil
		}
	}
	return nil, nil
}
