package pgobserve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/racelab/racelab/history"
)

// literal is a value in its type's text form.
type literal struct {
	oid  uint32
	text string
}

// plainJSON returns what to_jsonb makes of an integer, or of a text that it need not escape. Otherwise it returns nil.
func (l literal) plainJSON() json.RawMessage {
	switch l.oid {
	case pgtype.TextOID, pgtype.VarcharOID:
		if !strings.ContainsFunc(l.text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
			return json.RawMessage(`"` + l.text + `"`)
		}
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return json.RawMessage(l.text)
	}
	return nil
}

// values holds what to_jsonb makes of each literal.
type values map[literal]json.RawMessage

// valuesPerQuery is below the server's limit on the columns of a result.
const valuesPerQuery = 1000

// convert finds the JSON of every value in the transaction. It asks the server for all but the plain ones.
func convert(ctx context.Context, pool *pgxpool.Pool, t *transaction) (values, error) {
	v := values{}
	for _, c := range t.changes {
		for _, row := range append([]tuple{c.old}, c.rows...) {
			for _, column := range c.table.Columns {
				if f, present := row[column.Name]; present && !f.kept {
					l := literal{column.Type, f.text}
					v[l] = l.plainJSON()
				}
			}
		}
	}
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(v)), func(l literal) bool { return v[l] != nil })
	if len(v) == 0 || len(unknown) == 0 && !t.beyondRows {
		return v, nil
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	// A commit is in the log a moment before other sessions see the types that it made.
	for hidden := t.beyondRows; hidden; {
		if err := conn.QueryRow(ctx, "SELECT NOT pg_visible_in_snapshot($1::bigint::text::xid8, pg_current_snapshot())", t.id).Scan(&hidden); err != nil {
			return nil, err
		}
	}
	for literals := range slices.Chunk(unknown, valuesPerQuery) {
		if err := v.ask(ctx, conn.Conn().PgConn(), literals); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v values) ask(ctx context.Context, conn *pgconn.PgConn, literals []literal) error {
	calls, texts, oids := make([]string, len(literals)), make([][]byte, len(literals)), make([]uint32, len(literals))
	for i, l := range literals {
		calls[i], texts[i], oids[i] = fmt.Sprintf("to_jsonb($%d)", i+1), []byte(l.text), l.oid
	}
	result := conn.ExecParams(ctx, "SELECT "+strings.Join(calls, ","), texts, oids, nil, nil).Read()
	_, refused := errors.AsType[*pgconn.PgError](result.Err)
	switch first := literals[0]; {
	case result.Err == nil:
		for i, l := range literals {
			v[l] = result.Rows[0][i]
		}
	case !refused || conn.IsClosed():
		return result.Err
	case len(literals) > 1:
		half := len(literals) / 2
		return errors.Join(v.ask(ctx, conn, literals[:half]), v.ask(ctx, conn, literals[half:]))
	case first.oid == pgtype.JSONOID && json.Valid(texts[0]): // jsonb cannot hold \u0000.
		v[first] = texts[0]
	default: // Its type may be gone by now.
		v[first] = json.RawMessage(history.ValueOf(first.text))
	}
	return nil
}
