package history

import (
	"slices"
	"strings"
)

// Statements returns the calls of the SQL transaction that a call ends, the call itself last. For any other call, that is all.
func (h *History) Statements(op Operation) []Operation {
	statements := []Operation{op}
	if op.Store != Postgres || op.Verb != "commit" || op.Session == 0 {
		return statements
	}
	for _, e := range slices.Backward(h.Events[:op.Began.Seq]) {
		if e.Call == nil || e.Call.Client != op.Client || e.Call.Session != op.Session {
			continue
		}
		if e.Call.Commits || e.Call.Verb == "commit" || e.Call.Verb == "rollback" {
			break
		}
		if statements = append(statements, h.Operation(e.Seq)); e.Call.Verb == "begin" {
			break
		}
	}
	slices.Reverse(statements)
	return statements
}

// Committer returns the call that committed a change in Postgres, if the gate waited for the observer: of the writes
// that were under way, the first to end. One that was held, or waited for a lock, began earlier, and ends later.
func (h *History) Committer(change *Event) (committer Operation, found bool) {
	table, _, _ := strings.Cut(change.Change.Key, "/")
	namesTable := func(op Operation) bool {
		return slices.ContainsFunc(h.Statements(op), func(statement Operation) bool { return statement.Kind == table })
	}
	for _, e := range h.Events[change.Seq:] {
		if e.Return == nil || e.Return.Call > change.Seq || !e.Return.Committed || e.Return.Unchanged {
			continue
		}
		switch op := h.Operation(e.Return.Call); {
		case op.Store != Postgres:
		case namesTable(op):
			return op, true
		case !found:
			committer, found = op, true
		}
	}
	return committer, found
}
