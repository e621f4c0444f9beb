package main

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// migrate may be run at any time, and by several at once.
func migrate(ctx context.Context, url string, b bug) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if b != twoMigrators {
		if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock(1)"); err != nil {
			return err
		}
	}
	var hasTable, isOpen bool
	if err := conn.QueryRow(ctx, "SELECT to_regclass('entries') IS NOT NULL").Scan(&hasTable); err != nil {
		return err
	}
	if !hasTable || b != halfMigration {
		for _, statement := range []string{
			"CREATE TABLE IF NOT EXISTS entries (number serial PRIMARY KEY, id text UNIQUE, amount int NOT NULL)",
			"CREATE INDEX IF NOT EXISTS entries_by_amount ON entries (amount)",
		} {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
	}
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM entries)").Scan(&isOpen); err != nil || isOpen {
		return err
	}
	_, err = conn.Exec(ctx, "INSERT INTO entries (amount) VALUES (100)")
	return err
}
