package pgwire

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
)

// ownName is that of the gate's own statement and portal. The unnamed ones are
// the client's.
const ownName = "racelab gate"

// missingName is that of a portal that does not exist.
const missingName = "racelab refusal"

// own returns messages that run a statement and leave nothing behind, and the
// answers to them, which the client does not get.
func own(sql string) ([]byte, []awaited) {
	hidden := awaited{hidden: true}
	return encode(
		&pgproto3.Parse{Name: ownName, Query: sql},
		&pgproto3.Bind{PreparedStatement: ownName, DestinationPortal: ownName},
		&pgproto3.Execute{Portal: ownName},
		&pgproto3.Close{ObjectType: 'S', Name: ownName},
	), []awaited{hidden, hidden, hidden, hidden}
}

func encode(messages ...pgproto3.Message) (data []byte) {
	for _, message := range messages {
		data, _ = message.Encode(data) // Only a message of a gigabyte fails.
	}
	return data
}

// AskIsolation returns messages that ask the server for the session's default
// isolation level, if that may have changed and the session is idle. The channel
// is closed once the server has answered.
func (s *Session) AskIsolation() ([]byte, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.idle || s.knowsDefault {
		return nil, nil
	}
	messages, answers := own("SHOW default_transaction_isolation")
	answered := make(chan struct{})
	s.awaited = append(append(s.awaited, answers...), awaited{hidden: true, ready: true, answered: answered})
	s.idle, s.knowsDefault = false, true
	return append(messages, encode(&pgproto3.Sync{})...), answered
}

// Refuse returns what to send in place of the execution's own message. It makes
// the server raise an error, so that all else follows as after a real failure:
// the messages before it count, those up to the next Sync are skipped, and the
// transaction is aborted. A COMMIT that fails is rolled back.
//
// FromServer turns that error into a serialization failure, or into what pg_cancel_backend gives.
func (s *Session) Refuse(e *Execution, conflict bool) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.refusal = &pgproto3.ErrorResponse{Code: "57014", Message: "canceling statement due to user request"}
	if conflict {
		e.refusal = serializationFailure(e.isolation)
	}
	at := slices.IndexFunc(s.awaited, func(a awaited) bool { return a.execution == e })
	commands := e.portal.statement.commands
	// Under REPEATABLE READ a conflict stops a simple query before its COMMIT.
	stopsEarly := conflict && e.isolation == repeatableRead && len(commands) > 1
	rollsBack := e.endsBlock && !stopsEarly
	switch {
	case at < 0:
		return nil
	case s.awaited[at].ready && rollsBack:
		return encode(&pgproto3.Query{String: `ROLLBACK; CLOSE "` + missingName + `"`})
	case s.awaited[at].ready && len(commands) > 1 && commands[0].verb == "begin":
		return encode(&pgproto3.Query{String: `BEGIN; CLOSE "` + missingName + `"`})
	case s.awaited[at].ready:
		return encode(&pgproto3.Query{String: `CLOSE "` + missingName + `"`})
	case rollsBack:
		messages, answers := own("ROLLBACK")
		s.awaited = slices.Insert(s.awaited, at, answers...)
		return append(messages, encode(&pgproto3.Execute{Portal: missingName})...)
	}
	return encode(&pgproto3.Execute{Portal: missingName})
}

// serializationFailure has the server's own words, which some clients go by.
func serializationFailure(level isolation) *pgproto3.ErrorResponse {
	if level != serializable {
		return &pgproto3.ErrorResponse{Code: "40001", Message: "could not serialize access due to concurrent update"}
	}
	return &pgproto3.ErrorResponse{
		Code: "40001", Message: "could not serialize access due to read/write dependencies among transactions",
		Detail: "Reason code: Canceled on identification as a pivot, during commit attempt.",
		Hint:   "The transaction might succeed if retried.",
	}
}

// forClient returns what the client gets of a message that answers a.
func (a awaited) forClient(f Frame) Frame {
	refused := a.execution != nil && a.execution.refusal != nil
	var problem pgproto3.ErrorResponse
	switch {
	case !a.hidden && !refused, f.Type() == 'A', f.Type() == 'S':
		return f
	case f.Type() == 'E' && problem.Decode(f.body()) == nil && refused && bytes.Contains(f, []byte(missingName)):
		refusal := a.execution.refusal
		problem.Code, problem.Message, problem.Detail, problem.Hint = refusal.Code, refusal.Message, refusal.Detail, refusal.Hint
		return encode(&problem)
	case refused && (f.Type() == 'E' || f.Type() == 'Z' || f.Type() == 'C' && bytes.HasPrefix(f.body(), []byte("BEGIN"))), problem.SeverityUnlocalized == "FATAL":
		return f
	}
	return nil
}
