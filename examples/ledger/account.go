package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// account never goes below zero.
type account struct {
	primary, replica *pgxpool.Pool
	bug              bug
}

var errNotCovered = errors.New("the balance does not cover that")

const sum = "SELECT sum(amount) FROM entries"

func (a account) serveEntry(w http.ResponseWriter, r *http.Request) {
	var entry struct{ Amount int }
	if err := json.NewDecoder(r.Body).Decode(&entry); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id := r.PathValue("id")
	if a.bug == earlyAnswer {
		time.AfterFunc(100*time.Millisecond, func() { log.Print(id, a.add(context.Background(), id, entry.Amount)) })
		return
	}
	if err := a.add(r.Context(), id, entry.Amount); errors.Is(err, errNotCovered) {
		http.Error(w, err.Error(), http.StatusConflict)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

// add is safe to repeat.
func (a account) add(ctx context.Context, id string, amount int) error {
	return pgx.BeginFunc(ctx, a.primary, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "LOCK entries IN EXCLUSIVE MODE"); err != nil {
			return err
		}
		query := tx.QueryRow
		if a.bug == replicaRead {
			query = a.replica.QueryRow
		}
		var balance int
		if err := query(ctx, sum+" WHERE id IS DISTINCT FROM $1", id).Scan(&balance); err != nil {
			return err
		} else if balance+amount < 0 {
			return errNotCovered
		}
		_, err := tx.Exec(ctx, "INSERT INTO entries (id, amount) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING", id, amount)
		return err
	})
}

// reader returns the replica if that has all that has been acknowledged, and else the primary.
func (a account) reader(ctx context.Context) *pgxpool.Pool {
	var position string
	var isCurrent bool
	if a.primary.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&position) == nil &&
		a.replica.QueryRow(ctx, "SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn", position).Scan(&isCurrent) == nil && isCurrent {
		return a.replica
	}
	return a.primary
}

func (a account) serveBalance(w http.ResponseWriter, r *http.Request) {
	var balance int
	if err := a.reader(r.Context()).QueryRow(r.Context(), sum).Scan(&balance); err != nil && a.bug != defaultBalance {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "{\"balance\": %d}\n", balance)
}

func (a account) serveEntries(w http.ResponseWriter, r *http.Request) {
	rows, _ := a.reader(r.Context()).Query(r.Context(), "SELECT id FROM entries WHERE id IS NOT NULL ORDER BY id") // The rows have its error.
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintln(w, strings.Join(ids, "\n"))
}
