// Command river is a service that ships each order once, by a job in River.
//
//	river migrate   applies River's migrations
//	river serve     takes PUT /orders/{id} on PORT, and works the jobs
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

func main() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err == nil && os.Args[1] == "migrate" {
		err = migrate(ctx, pool)
	} else if err == nil {
		err = serve(ctx, pool)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

type shipment struct{ Order string }

func (shipment) Kind() string { return "ship" }

func serve(ctx context.Context, pool *pgxpool.Pool) error {
	workers := river.NewWorkers()
	// The row and the job's completion commit together, as River's docs advise for work that must happen once.
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[shipment]) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "INSERT INTO shipments VALUES ($1)", job.Args.Order); err != nil {
				return err
			}
			_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
			return err
		})
	}))
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1}}, Workers: workers,
		JobTimeout: 6 * time.Second, RescueStuckJobsAfter: 7 * time.Second, // The defaults are a minute and an hour.
	})
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	http.HandleFunc("PUT /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		err := pgx.BeginFunc(r.Context(), pool, func(tx pgx.Tx) error {
			added, err := tx.Exec(r.Context(), "INSERT INTO orders VALUES ($1) ON CONFLICT DO NOTHING", r.PathValue("id"))
			if err == nil && added.RowsAffected() > 0 {
				_, err = client.InsertTx(r.Context(), tx, shipment{r.PathValue("id")}, nil)
			}
			return err
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}
