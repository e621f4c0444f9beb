// Package pgobserve records the committed changes of one Postgres database.
package pgobserve

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed" // for the triggers
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/racelab/racelab/history"
)

// Triggers must be run in a database, or its template, before it has tables.
//
//go:embed triggers.sql
var Triggers string

// Mark is a statement that makes Follow call back with its parameter, once all
// earlier commits are recorded.
const Mark = `SELECT racelab.tell(jsonb_build_object('mark', $1::bigint))`

type message struct {
	Mark               int64
	Table, Transaction int64
	// Whole means that Rows replace the table. Name and Key come with DDL.
	Whole bool
	Name  string
	Key   []string
	Old   json.RawMessage
	Rows  []json.RawMessage
}

type table struct {
	name string
	key  []string
	rows map[string]json.RawMessage
}

type follower struct {
	recorder              *history.Recorder
	tables                map[int64]*table
	revision, transaction int64
}

// Listen subscribes conn to the changes. Follow then reads them.
func Listen(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "LISTEN racelab")
	return err
}

// Follow records changes until ctx ends or the connection fails.
func Follow(ctx context.Context, conn *pgx.Conn, recorder *history.Recorder, marked func(int64)) error {
	f := follower{recorder: recorder, tables: map[int64]*table{}}
	var body []byte
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		fields := strings.SplitN(notification.Payload+"  ", " ", 3)
		if body, err = base64.StdEncoding.AppendDecode(body, []byte(strings.TrimSpace(fields[2]))); err != nil {
			return err
		}
		if partsLeft := fields[1]; partsLeft != "0" {
			continue
		}
		var m message
		if err := json.Unmarshal(body, &m); err != nil {
			return err
		}
		if body = nil; m.Mark != 0 {
			marked(m.Mark)
		} else {
			f.apply(m)
		}
	}
}

func (f *follower) apply(m message) {
	f.transaction = m.Transaction
	t := f.tables[m.Table]
	if t == nil {
		t = &table{rows: map[string]json.RawMessage{}}
		f.tables[m.Table] = t
	}
	if m.Name != "" {
		t.name, t.key = m.Name, m.Key
	}
	// before holds the rows that this message replaces.
	before := map[string]json.RawMessage{}
	if m.Whole {
		before, t.rows = t.rows, before
	} else if string(m.Old) != "null" {
		key := t.keyOf(m.Old, -1)
		before[key] = t.rows[key]
		delete(t.rows, key)
	}
	for _, row := range m.Rows {
		key := t.keyOf(row, 0)
		if t.rows[key] = row; !bytes.Equal(before[key], row) {
			f.record(history.Record{Key: key, Value: history.Value(row)})
		}
		delete(before, key)
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		f.record(history.Record{Key: key, Deleted: true})
	}
}

func (f *follower) record(record history.Record) {
	f.revision++
	record.Revision = f.revision
	f.recorder.Add(history.Event{Change: &history.Change{Store: history.Postgres, Record: record, Transaction: f.transaction}})
}

// keyOf keys a row by its primary key. With none, equal rows are numbered, and
// offset picks the next free number (0) or the last taken one (-1).
func (t *table) keyOf(row json.RawMessage, offset int) string {
	if len(t.key) == 0 {
		sum := sha256.Sum256(row)
		numbered := func(n int) string { return fmt.Sprintf("%s/%x-%d", t.name, sum[:6], n) }
		free := 1
		for t.rows[numbered(free)] != nil {
			free++
		}
		return numbered(free + offset)
	}
	columns, _ := history.Decode[map[string]history.Value](history.Value(row))
	parts := []string{t.name}
	for _, column := range t.key {
		text, err := history.Decode[string](columns[column])
		if err != nil {
			text = columns[column].String()
		}
		parts = append(parts, history.RedactColumn(column, text))
	}
	return strings.Join(parts, "/")
}
