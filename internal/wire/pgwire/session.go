package pgwire

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/racelab/racelab/history"
)

// Session follows one connection. Its two directions may be fed concurrently.
type Session struct {
	mu    sync.Mutex
	types *pgtype.Map
	// Clients prepare a statement once and then send only its name.
	statements map[string]*statement
	portals    map[string]portal
	// inTransaction and written are what the client's statements imply so far.
	inTransaction bool
	written       *command
	// awaited is what the server has yet to answer, in order.
	awaited []awaited
	// answered is the executions since the last ReadyForQuery.
	answered []*Execution
}

type statement struct {
	sql        string
	commands   []command
	parameters []uint32
	columns    []column
}

type portal struct {
	statement *statement
	bind      pgproto3.Bind
}

// awaited is a Describe, an execution, a Sync, or a simple query, which is both
// of the last two.
type awaited struct {
	described *statement
	execution *Execution
	ready     bool
}

// Execution is one simple query, or one Execute.
type Execution struct {
	Call history.Call
	// Result is complete once FromServer has returned the execution.
	Result history.Return

	portal portal
	output output
	// durable is set once a COMMIT within a simple query has succeeded.
	durable bool
}

// NewSession follows a connection from its start.
func NewSession() *Session {
	return &Session{types: pgtype.NewMap(), statements: map[string]*statement{}, portals: map[string]portal{}}
}

// FromClient takes a message that the client sent, and returns the execution
// that it starts, if any. A malformed message is left to the server.
func (s *Session) FromClient(f Frame) *Execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch f.Type() {
	case 'Q':
		var query pgproto3.Query
		_ = query.Decode(f.body())
		return s.execute(portal{statement: &statement{sql: query.String, commands: commands(query.String)}}, true)
	case 'P':
		var parse pgproto3.Parse
		_ = parse.Decode(f.body())
		s.statements[parse.Name] = &statement{sql: parse.Query, commands: commands(parse.Query), parameters: parse.ParameterOIDs}
	case 'B':
		var bind pgproto3.Bind
		if bind.Decode(f.body()) == nil {
			s.portals[bind.DestinationPortal] = portal{statement: s.statements[bind.PreparedStatement], bind: bind}
		}
	case 'D':
		var describe pgproto3.Describe
		_ = describe.Decode(f.body())
		described := s.statements[describe.Name]
		if describe.ObjectType == 'P' {
			described = s.portals[describe.Name].statement
		}
		s.awaited = append(s.awaited, awaited{described: cmp.Or(described, &statement{})})
	case 'E':
		var execute pgproto3.Execute
		_ = execute.Decode(f.body())
		bound := s.portals[execute.Portal]
		bound.statement = cmp.Or(bound.statement, &statement{})
		return s.execute(bound, false)
	case 'S', 'F':
		s.awaited = append(s.awaited, awaited{ready: true})
	}
	return nil
}

func (s *Session) execute(p portal, simple bool) *Execution {
	call := history.Call{Store: history.Postgres, Statement: p.statement.sql, Input: s.arguments(p)}
	for i, c := range p.statement.commands {
		commits := c.writes && !s.inTransaction
		switch {
		case c.verb == "begin":
			s.inTransaction = true
		case c.verb == "commit" && s.written != nil:
			commits, c.table = true, s.written.table
			fallthrough
		case c.verb == "commit", c.verb == "rollback":
			s.inTransaction, s.written = false, nil
		case c.writes && s.inTransaction && s.written == nil:
			s.written = &c
		}
		if i == 0 || commits && !call.Commits {
			call.Verb, call.Kind, call.Commits = c.verb, c.table, commits
		}
	}
	call.Verb = cmp.Or(call.Verb, "ping")
	if call.Kind != "" {
		call.Key, call.Prefix = call.Kind+"/", true
	}
	e := &Execution{Call: call, portal: p}
	s.awaited = append(s.awaited, awaited{execution: e, ready: simple})
	return e
}

// FromServer takes a message that the server sent. At a ReadyForQuery it
// returns the executions that have ended: only then is it known whether their
// implicit transaction committed.
func (s *Session) FromServer(f Frame) []*Execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.awaited) == 0 {
		return nil
	}
	next := s.awaited[0]
	switch f.Type() {
	case 't':
		var description pgproto3.ParameterDescription
		if next.described != nil && description.Decode(f.body()) == nil {
			next.described.parameters = description.ParameterOIDs
		}
	case 'T', 'n':
		if next.execution != nil {
			next.execution.portal.statement.columns = columnsOf(f)
		} else if next.described != nil {
			next.described.columns, s.awaited = columnsOf(f), s.awaited[1:]
		}
	case 'D':
		if next.execution != nil {
			s.addRow(next.execution, f)
		}
	case 'C', 'I', 's':
		s.complete(next, f)
	case 'G':
		// During COPY FROM the server ignores the Sync that followed the Execute.
		if !next.ready && len(s.awaited) > 1 && s.awaited[1] == (awaited{ready: true}) {
			s.awaited = slices.Delete(s.awaited, 1, 2)
		}
	case 'E':
		s.fail(f)
	case 'Z':
		return s.ready(f)
	}
	return nil
}

func (s *Session) complete(next awaited, f Frame) {
	e := next.execution
	if e == nil {
		return
	}
	tag := strings.TrimSuffix(string(f.body()), "\x00")
	e.output.Tag, e.Result.Outcome = tag, history.OK
	// The tag of a WITH counts the rows that it returns, not those that it wrote.
	noRows := strings.HasSuffix(tag, " 0") && !strings.HasPrefix(tag, "SELECT") && len(e.portal.statement.commands) == 1
	e.Result.Committed = e.Call.Commits && !noRows
	e.durable = e.durable || e.Call.Commits && tag == "COMMIT"
	if e.Call.Verb == "commit" && tag == "ROLLBACK" {
		e.Result = history.Return{Outcome: history.Failed, Error: "the transaction had failed, and was rolled back"}
	}
	if !next.ready {
		s.answered, s.awaited = append(s.answered, e), s.awaited[1:]
	}
}

// fail fails all up to the next Sync: the server skips what follows an error,
// and rolls back what came before it, back to the last COMMIT.
func (s *Session) fail(f Frame) {
	var problem pgproto3.ErrorResponse
	_ = problem.Decode(f.body())
	failure := history.Return{Outcome: history.Failed, Error: problem.Code + " " + problem.Message}
	for _, e := range slices.Backward(s.answered) {
		if e.Call.Verb == "commit" {
			break
		}
		if e.Call.Commits {
			e.Result = failure
		}
	}
	for _, a := range s.awaited {
		if e := a.execution; e != nil {
			if e.Result = failure; e.durable {
				e.Result.Outcome, e.Result.Committed = history.Unknown, true
			}
		}
		if a.ready {
			return
		}
	}
}

func (s *Session) ready(f Frame) []*Execution {
	ended := s.answered
	s.answered = nil
	for done := false; !done && len(s.awaited) > 0; s.awaited = s.awaited[1:] {
		if e := s.awaited[0].execution; e != nil {
			ended = append(ended, e)
		}
		done = s.awaited[0].ready
	}
	if len(s.awaited) == 0 {
		if s.inTransaction = string(f.body()) != "I"; !s.inTransaction {
			s.written = nil
		}
	}
	for _, e := range ended {
		e.Result.Outcome = cmp.Or(e.Result.Outcome, history.Failed)
		if e.Result.Outcome == history.OK {
			e.Result.Output = history.ValueOf(e.output)
		}
	}
	return ended
}
