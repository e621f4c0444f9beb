package pgwire

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/racelab/racelab/history"
)

// isolation is a transaction's level. Zero is none in particular.
type isolation int

const (
	readCommitted isolation = iota + 1
	repeatableRead
	serializable
)

func isolationNamed(words []string) isolation {
	switch {
	case slices.Contains(words, "serializable"):
		return serializable
	case slices.Contains(words, "repeatable"):
		return repeatableRead
	case slices.Contains(words, "committed"), slices.Contains(words, "uncommitted"):
		return readCommitted
	}
	return 0
}

func isolationSetBy(words []string) isolation {
	sets := words[0] == "set" && !slices.Contains(words, "characteristics") &&
		(slices.Contains(words, "transaction") || slices.Contains(words, "transaction_isolation"))
	if sets || words[0] == "begin" || words[0] == "start" {
		return isolationNamed(words)
	}
	return 0
}

// changesDefault finds the text that may change a session's default isolation.
var changesDefault = regexp.MustCompile(`(?i)default_transaction_isolation|characteristics|set_config|reset\s+all|discard\s+all`)

// transaction is what the client's statements imply so far.
type transaction struct {
	open, failed bool
	isolation    isolation
	reach        reach
	// written is its first write.
	written *command
}

// describe fills in the execution's call, and follows its statements.
func (s *Session) describe(e *Execution) {
	call := &e.Call
	for i, c := range e.portal.statement.commands {
		commits := s.follow(e, &c)
		if i == 0 || commits && !call.Commits {
			call.Verb, call.Kind, call.Commits = c.verb, c.table, commits
		}
	}
	call.Verb = cmp.Or(call.Verb, "ping")
	if call.Kind != "" {
		call.Key, call.Prefix = call.Kind+"/", true
	}
}

// follow reports whether the command commits a write that the text shows.
func (s *Session) follow(e *Execution, c *command) (commits bool) {
	t := &s.transaction
	t.isolation = cmp.Or(c.isolation, t.isolation, s.defaultIsolation)
	e.isolation = max(e.isolation, t.isolation)
	// A failed transaction refuses all statements, and its COMMIT only rolls back.
	conflicts := t.isolation == repeatableRead && c.locksRows && !t.failed
	switch {
	case c.verb == "begin":
		t.open = true
	case c.verb == "rollback to":
		t.failed = false
	case c.verb == "commit", c.verb == "rollback":
		if c.verb == "commit" {
			e.reach = max(e.reach, t.reach)
			conflicts = t.isolation == serializable && t.reach != reachesNothing && !t.failed
			if commits = t.written != nil; commits {
				c.table = t.written.table
			}
		}
		e.endsBlock = true
		if ended := *t; c.chains {
			*t = transaction{open: true, isolation: ended.isolation}
		} else {
			*t = transaction{}
		}
	case t.open:
		if t.reach = max(t.reach, c.reach); c.writes && t.written == nil {
			t.written = c
		}
	default:
		commits, e.reach = c.writes, max(e.reach, c.reach)
		conflicts = conflicts || t.isolation == serializable && c.reach != reachesNothing
	}
	e.Call.MayConflict = e.Call.MayConflict || conflicts
	return commits
}

// MayCommit reports whether the execution ends a transaction that may have written.
func (e *Execution) MayCommit() bool { return e.reach != reachesNothing }

// OnlyQueries reports whether that transaction wrote through a function or not at all.
func (e *Execution) OnlyQueries() bool { return e.reach == reachesFunctions }

// Confirm corrects the result of an execution that MayCommit, given whether any
// transaction wrote while it ran, and whether any changed something.
func (e *Execution) Confirm(wrote, changed bool) {
	switch r := &e.Result; {
	case r.Outcome == history.OK && !e.rolledBack:
		r.Committed = wrote || e.reach >= reachesRows
		r.Unchanged = r.Committed && !changed
	case wrote && e.mayBePartial:
		r.Outcome, r.Committed = history.Unknown, true
	}
}
