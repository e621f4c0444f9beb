package trial

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
)

// isRepeatableInPostgres reports whether the statements never began, or were refused for a reason that passes.
func isRepeatableInPostgres(err error) bool {
	const readOnlyTransaction, serializationFailure, deadlockDetected = "25006", "40001", "40P01"
	_, neverBegan := errors.AsType[*pgconn.ConnectError](err)
	refusal, isRefused := errors.AsType[*pgconn.PgError](err)
	return neverBegan || isRefused && slices.Contains([]string{readOnlyTransaction, serializationFailure, deadlockDetected}, refusal.Code)
}

// query runs the statements as psql's -c does: in one transaction, unless they say otherwise.
func (s *Stage) query(ctx context.Context, sql plan.SQL) (answer check.Answer, err error) {
	if err := s.makeUserHome(ctx); err != nil {
		return answer, err
	}
	conn, err := pgconn.Connect(ctx, s.user[config.PostgresURL])
	if err != nil {
		return answer, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, s.user.Expand(string(sql))).ReadAll()
	for _, result := range results {
		if len(result.FieldDescriptions) > 0 || result.CommandTag.Select() {
			answer.Rows = rowsOf(result)
		}
	}
	if whole := answer.Value(); len(whole) > check.LargestAnswer {
		answer = check.Answer{Output: check.AnswerText(whole)}
	}
	return answer, err
}

// rowsOf numbers a column whose name an earlier one has.
func rowsOf(result *pgconn.Result) (rows []map[string]*string) {
	for _, values := range result.Rows {
		row := map[string]*string{}
		for i, value := range values {
			name := result.FieldDescriptions[i].Name
			if _, isTaken := row[name]; isTaken {
				name += strconv.Itoa(i + 1)
			}
			row[name] = nil
			if value != nil {
				row[name] = new(string(value))
			}
		}
		rows = append(rows, row)
	}
	return rows
}
