package pgobserve

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/racelab/racelab/history"
)

//go:embed schema.sql
var schemaQuery string

// schema is the definitions that have been recorded, by their keys.
type schema struct {
	definitions map[string]string
	// isStale tells that DDL has committed since they were read.
	isStale bool
}

// RecordSchema makes each Sync from now on record the changes to the schema too, as rows of [history.PostgresSchema].
func (o *Observer) RecordSchema() {
	o.applying.Lock()
	defer o.applying.Unlock()
	o.schema = &schema{isStale: true}
}

// readSchema leaves the work to a later call if DDL that has yet to commit holds a lock.
func (o *Observer) readSchema(ctx context.Context) error {
	o.applying.Lock()
	defer o.applying.Unlock()
	if o.schema == nil || !o.schema.isStale {
		return nil
	}
	now := map[string]string{}
	err := pgx.BeginFunc(ctx, o.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = '50ms'"); err != nil {
			return err
		}
		var name, definition string
		rows, _ := tx.Query(ctx, schemaQuery) // The rows have its error.
		_, err := pgx.ForEachRow(rows, []any{&name, &definition}, func() error {
			now[history.PostgresSchema+"/"+name] = definition
			return nil
		})
		return err
	})
	// An object may also be dropped while it is being read.
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && slices.Contains([]string{"55P03", "40P01", "42P01", "XX000"}, refusal.Code) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the schema: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(o.schema.definitions)) {
		if now[key] == "" {
			o.tables.record(history.Record{Key: key, Deleted: true}, 0)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if now[key] != o.schema.definitions[key] {
			o.tables.record(history.Record{Key: key, Value: history.Value(now[key])}, 0)
		}
	}
	o.schema = &schema{definitions: now}
	return nil
}
