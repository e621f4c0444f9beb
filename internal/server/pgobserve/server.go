package pgobserve

import (
	"context"
	_ "embed" // for the event triggers
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Template must be run in a database, or its template, before it has tables.
//
//go:embed describe.sql
var Template string

// firstSlot is the replication slot of which each observer takes a copy. To
// create a slot is to wait for every open transaction on the server, and another
// scenario may be holding one. A copy waits for nothing, and belongs to the
// database in which it is made.
const firstSlot = "racelab"

// Prepare readies a fresh server for observers, and keeps it ready until life ends.
func Prepare(life context.Context, admin *pgxpool.Pool) error {
	if _, err := admin.Exec(life, "SELECT pg_create_logical_replication_slot($1, 'test_decoding')", firstSlot); err != nil {
		return fmt.Errorf("start logical decoding (test_decoding is one of PostgreSQL's contrib modules, which some systems pack apart): %w", err)
	}
	go func() {
		// A slot that stood still would keep the whole log, and each copy would read it.
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				_, _ = admin.Exec(life, "SELECT pg_replication_slot_advance($1, pg_current_wal_flush_lsn())", firstSlot)
			case <-life.Done():
				return
			}
		}
	}()
	return nil
}

// Release ends all decoding of a database, which cannot be dropped before.
func Release(ctx context.Context, admin *pgxpool.Pool, database string) error {
	_, err := admin.Exec(ctx, "SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots WHERE database = $1", database)
	return err
}

// Slots tells how an observer gets its replication slot.
type Slots int

// The ways.
const (
	// CopiedSlot is for a server that has been through Prepare.
	CopiedSlot Slots = iota
	// OwnSlot is for a server on which no transaction is open.
	OwnSlot
)

// Mark commits a write that no observer records, and returns its place in the log.
func Mark(ctx context.Context, primary *pgxpool.Pool) (position string, err error) {
	err = primary.QueryRow(ctx, "SELECT pg_logical_emit_message(true, $1, '')::text", markPrefix).Scan(&position)
	return position, err
}
