// Command goose applies the migrations in a folder, as `goose up` does. With LOCK set, it takes goose's session lock first.
package main

import (
	"context"
	"database/sql"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

func main() {
	if err := up(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func up(ctx context.Context, dir string) error {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	if os.Getenv("LOCK") == "" {
		return goose.UpContext(ctx, db, dir)
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 60)) // It tries each second, in place of each 5.
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS(dir), goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
