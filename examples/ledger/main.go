// Command ledger keeps the entries of one account in Postgres, and knows nothing of racelab.
//
//	ledger migrate   makes the table, and ends
//	ledger serve     serves on PORT
//
// DATABASE_URL is its primary, and REPLICA_URL a replica. BUG switches on one of those in bugs.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	if err := run(context.Background(), os.Args[1:], bug(os.Getenv("BUG"))); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, b bug) error {
	if len(args) == 1 && args[0] == "migrate" {
		return migrate(ctx, os.Getenv("DATABASE_URL"), b)
	} else if len(args) != 1 || args[0] != "serve" {
		return errors.New("usage: ledger migrate | ledger serve")
	}
	primary, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	replica, err := pgxpool.New(ctx, cmp.Or(os.Getenv("REPLICA_URL"), os.Getenv("DATABASE_URL")))
	if err != nil {
		return err
	}
	a, routes := account{primary, replica, b}, http.NewServeMux()
	routes.HandleFunc("PUT /entries/{id}", a.serveEntry)
	routes.HandleFunc("GET /entries", a.serveEntries)
	routes.HandleFunc("GET /balance", a.serveBalance)
	return (&http.Server{Addr: ":" + cmp.Or(os.Getenv("PORT"), "8080"), Handler: routes, ReadHeaderTimeout: time.Second}).ListenAndServe()
}
