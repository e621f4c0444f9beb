package pgobserve

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

// row holds the JSON of each column.
type row map[string]json.RawMessage

// text prints the row as the server prints jsonb: short names first.
func (r row) text() []byte {
	text := bytes.NewBufferString("{")
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	for i, name := range slices.SortedFunc(maps.Keys(r), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
		if i > 0 {
			text.WriteString(", ")
		}
		_ = encoder.Encode(name)
		text.Truncate(text.Len() - len("\n"))
		text.WriteString(": ")
		text.Write(r[name])
	}
	return append(text.Bytes(), '}')
}

func (r row) equal(other row) bool {
	return r != nil && other != nil && maps.EqualFunc(r, other, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

type table struct {
	*description
	rows map[string]row
	// displaced holds the rows whose key another has taken, which a deferrable key
	// allows until the commit.
	displaced map[string][]row
}

// tables is a copy of the database, by which changes become records.
type tables struct {
	recorder *history.Recorder
	byID     map[uint32]*table
	revision int64
}

func newTables(recorder *history.Recorder) *tables {
	return &tables{recorder: recorder, byID: map[uint32]*table{}}
}

func (all *tables) unlogged() (found []*description) {
	for _, t := range all.byID {
		if t.Unlogged {
			found = append(found, t.description)
		}
	}
	slices.SortFunc(found, func(a, b *description) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

// apply records the transaction, and reports whether any row changed.
func (all *tables) apply(tx *transaction, v values) bool {
	began := all.revision
	for _, c := range tx.changes {
		t := all.byID[c.table.ID]
		if t == nil {
			t = &table{rows: map[string]row{}, displaced: map[string][]row{}}
			all.byID[c.table.ID] = t
		}
		t.description = c.table
		for _, record := range t.apply(c, v) {
			all.record(record, tx.id)
		}
		if t.Dropped {
			delete(all.byID, t.ID)
		}
	}
	return all.revision > began
}

func (all *tables) record(record history.Record, transaction int64) {
	all.revision++
	record.Revision = all.revision
	all.recorder.Add(history.Event{Change: &history.Change{Store: history.Postgres, Record: record, Transaction: transaction}})
}

func (t *table) apply(c change, v values) (records []history.Record) {
	// before holds the rows that the change takes away, and after those that it adds.
	before := map[string]row{}
	var old row
	var after []row
	switch {
	case c.kind != written:
		before, t.rows = t.rows, before
		clear(t.displaced)
	case c.old != nil:
		old = t.take(t.row(c.old, v, nil), before)
	}
	if c.kind == renamed {
		for _, key := range slices.Sorted(maps.Keys(before)) {
			after = append(after, before[key])
		}
	}
	for _, tuple := range c.rows {
		after = append(after, t.row(tuple, v, old))
	}
	for _, r := range after {
		key := t.keyOf(r, 0)
		if holder := t.rows[key]; holder != nil && t.Deferrable {
			t.displaced[key] = append(t.displaced[key], holder)
		}
		if t.rows[key] = r; !r.equal(before[key]) {
			records = append(records, history.Record{Key: key, Value: r.text()})
		}
		delete(before, key)
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		record := history.Record{Key: key, Deleted: true}
		if r := t.rows[key]; r != nil {
			record = history.Record{Key: key, Value: r.text()}
		}
		records = append(records, record)
	}
	return records
}

// take moves a row to taken, given at least its key, and returns the whole of it.
func (t *table) take(logged row, taken map[string]row) row {
	key := t.keyOf(logged, -1)
	known, displaced := t.rows[key], t.displaced[key]
	if at := slices.IndexFunc(displaced, logged.equal); at >= 0 {
		t.displaced[key] = slices.Delete(displaced, at, at+1)
		return logged
	}
	if known == nil {
		return logged
	}
	taken[key] = known
	if delete(t.rows, key); len(displaced) > 0 {
		t.rows[key], t.displaced[key] = displaced[0], displaced[1:]
	}
	return known
}

func (t *table) row(fields tuple, v values, old row) row {
	r := row{}
	for _, c := range t.Columns {
		switch f, present := fields[c.Name]; {
		case present && !f.kept:
			r[c.Name] = v[literal{c.Type, f.text}]
		case present && old[c.Name] != nil:
			r[c.Name] = old[c.Name]
		default:
			r[c.Name] = json.RawMessage("null")
		}
	}
	return r
}

// keyOf keys a row by its primary key. With none, equal rows are numbered, and
// offset picks the next free number (0) or the last taken one (-1).
func (t *table) keyOf(r row, offset int) string {
	if len(t.Key) == 0 {
		sum := sha256.Sum256(r.text())
		numbered := func(n int) string { return fmt.Sprintf("%s/%x-%d", t.Name, sum[:6], n) }
		free := 1
		for t.rows[numbered(free)] != nil {
			free++
		}
		return numbered(free + offset)
	}
	parts := []string{t.Name}
	for _, column := range t.Key {
		text, err := history.Decode[string](history.Value(r[column]))
		if err != nil {
			text = string(r[column])
		}
		parts = append(parts, redact.Column(column, text))
	}
	return strings.Join(parts, "/")
}
