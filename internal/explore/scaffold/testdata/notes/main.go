// Command notes keeps notes in Postgres. It needs a table, and a SESSION_SECRET.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
)

type note struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

func main() {
	if os.Getenv("SESSION_SECRET") == "" {
		log.Fatal("SESSION_SECRET must be set")
	}
	http.HandleFunc("POST /notes", func(w http.ResponseWriter, r *http.Request) {
		var n note
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil || n.Text == "" {
			http.Error(w, "a note needs a text", http.StatusBadRequest)
			return
		}
		answer(r.Context(), w, "INSERT INTO notes (text) VALUES ($1) RETURNING json_build_object('id', id)", []byte(n.Text))
	})
	http.HandleFunc("GET /notes", func(w http.ResponseWriter, r *http.Request) {
		answer(r.Context(), w, "SELECT count(*) FROM notes")
	})
	http.HandleFunc("GET /notes/{id}", func(w http.ResponseWriter, r *http.Request) {
		answer(r.Context(), w, "SELECT text FROM notes WHERE id = $1", []byte(r.PathValue("id")))
	})
	http.HandleFunc("GET /broken", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "out of order", http.StatusInternalServerError)
	})
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func answer(ctx context.Context, w http.ResponseWriter, sql string, values ...[]byte) {
	conn, err := pgconn.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close(ctx)
	result := conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		http.Error(w, "no answer", http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(result.Rows[0][0])
}
