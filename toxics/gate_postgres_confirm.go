package toxics

import (
	"context"

	"github.com/racelab/racelab/internal/wire/pgwire"
)

// PostgresObserver tells a gate what a database has committed.
type PostgresObserver interface {
	// Sync returns how many transactions have written so far, and how many of them
	// changed a row's value or the schema.
	Sync(ctx context.Context) (wrote, changed int64, err error)
	// QueriesCanWrite reports whether there is a function by which a SELECT could write.
	QueriesCanWrite(ctx context.Context) (bool, error)
}

type pgCount struct{ wrote, changed int64 }

// count returns nil if no observer answers. It outlasts the client, so that the
// history learns what a last call did.
func (c *pgConnection) count() *pgCount {
	if c.observer == nil {
		return nil
	}
	wrote, changed, err := c.observer.Sync(c.gate.life)
	if err != nil {
		return nil
	}
	return &pgCount{wrote, changed}
}

// confirm credits the execution with all that was committed while it ran. The log
// does not say whose a transaction is, so in doubt a call has changed something.
func (c *pgConnection) confirm(e *pgwire.Execution, before, after *pgCount) {
	wrote, changed := true, true
	if before != nil && after != nil {
		wrote, changed = after.wrote > before.wrote, after.changed > before.changed
	}
	e.Confirm(wrote && (!e.OnlyQueries() || c.queriesCanWrite()), changed)
}

func (c *pgConnection) queriesCanWrite() bool {
	can, err := c.observer.QueriesCanWrite(c.gate.life)
	return can || err != nil
}
