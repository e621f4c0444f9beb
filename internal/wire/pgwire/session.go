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
	statements  map[string]*statement
	portals     map[string]portal
	transaction transaction
	// idle is set between transactions, while the server has nothing to answer.
	idle bool
	// defaultIsolation is the server's last answer to AskIsolation.
	defaultIsolation isolation
	knowsDefault     bool
	// awaited is what the server has yet to answer, in order.
	awaited []awaited
	// answered is the executions since the last ReadyForQuery.
	answered []*Execution
}

type statement struct {
	sql      string
	commands []command
	// setsDefault is set if it may change the default isolation level.
	setsDefault bool
	parameters  []uint32
	columns     []column
}

func newStatement(sql string, parameters []uint32) *statement {
	s := &statement{sql: sql, commands: commands(sql), parameters: parameters}
	s.setsDefault = slices.ContainsFunc(s.commands, func(c command) bool { return c.reach < reachesRows || c.verb == "do" }) && changesDefault.MatchString(sql)
	return s
}

type portal struct {
	statement *statement
	bind      pgproto3.Bind
}

// awaited is a message that the server answers: a Describe, an execution, a Sync,
// a simple query, which is both of the last two, or else a Parse, Bind or Close.
type awaited struct {
	described *statement
	execution *Execution
	ready     bool
	// hidden messages are the gate's own. If answered is set, the answer closes it.
	hidden   bool
	answered chan struct{}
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
	// mayBePartial is set if an error can leave some of the work committed.
	mayBePartial bool
	// rolledBack is set if an error later in its batch undid the execution.
	rolledBack bool
	// endsBlock marks a COMMIT or ROLLBACK. reach is that of all that it commits.
	endsBlock bool
	reach     reach
	isolation isolation
	refusal   *pgproto3.ErrorResponse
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
	s.idle = s.idle && f.Type() == 'H'
	if f.Type() == 'P' || f.Type() == 'B' || f.Type() == 'C' {
		s.awaited = append(s.awaited, awaited{})
	}
	switch f.Type() {
	case 'Q':
		var query pgproto3.Query
		_ = query.Decode(f.body())
		return s.execute(portal{statement: newStatement(query.String, nil)}, true)
	case 'P':
		var parse pgproto3.Parse
		_ = parse.Decode(f.body())
		s.statements[parse.Name] = newStatement(parse.Query, parse.ParameterOIDs)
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
	e := &Execution{Call: history.Call{Store: history.Postgres, Statement: p.statement.sql, Input: s.arguments(p)}, portal: p}
	s.describe(e)
	e.mayBePartial = e.Call.Verb == "do" || e.Call.Verb == "call"
	s.knowsDefault = s.knowsDefault && !p.statement.setsDefault
	s.awaited = append(s.awaited, awaited{execution: e, ready: simple})
	return e
}

// Answer is what a message from the server amounts to.
type Answer struct {
	// Frame is what to send the client, if anything.
	Frame Frame
	// To is the execution that it answers, if any.
	To *Execution
	// Ended is set at a ReadyForQuery: only then is it known whether the implicit
	// transaction of these executions committed.
	Ended []*Execution
}

// FromServer takes a message that the server sent.
func (s *Session) FromServer(f Frame) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.awaited) == 0 {
		s.idle = s.idle || f.Type() == 'Z' // Start-up ends in a ReadyForQuery too.
		return Answer{Frame: f}
	}
	if f.Type() == 'Z' {
		return s.ready(f)
	}
	next := s.awaited[0]
	answer := Answer{Frame: next.forClient(f), To: next.execution}
	switch {
	case next.hidden:
		s.takeOwn(f)
	case answer.Frame != nil:
		s.take(next, answer.Frame)
	}
	return answer
}

func (s *Session) takeOwn(f Frame) {
	var row pgproto3.DataRow
	switch {
	case f.Type() == 'D' && row.Decode(f.body()) == nil && len(row.Values) == 1:
		s.defaultIsolation = isolationNamed(strings.Fields(string(row.Values[0])))
	case strings.IndexByte("123C", f.Type()) >= 0 && !s.awaited[0].ready:
		s.awaited = s.awaited[1:]
	}
}

func (s *Session) take(next awaited, f Frame) {
	switch f.Type() {
	case '1', '2', '3':
		if next == (awaited{}) {
			s.awaited = s.awaited[1:]
		}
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
	}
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
	e.mayBePartial = e.mayBePartial || tag == "COMMIT"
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
		if e.rolledBack = true; e.Call.Commits {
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

func (s *Session) ready(f Frame) Answer {
	ended := s.answered
	s.answered = nil
	var last awaited
	for ; !last.ready && len(s.awaited) > 0; s.awaited = s.awaited[1:] {
		if last = s.awaited[0]; last.execution != nil {
			ended = append(ended, last.execution)
		}
	}
	if len(s.awaited) == 0 {
		status := string(f.body())
		if s.idle = status == "I"; s.idle {
			s.transaction = transaction{}
		}
		s.transaction.open, s.transaction.failed = !s.idle, status == "E"
	}
	if last.answered != nil {
		close(last.answered)
	}
	for _, e := range ended {
		e.Result.Outcome = cmp.Or(e.Result.Outcome, history.Failed)
		if e.Result.Outcome == history.OK {
			e.Result.Output = history.ValueOf(e.output)
		}
	}
	return Answer{Frame: last.forClient(f), Ended: ended}
}
