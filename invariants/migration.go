package invariants

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/history"
)

// MigrationComplete says that, at the end, every row that the table ever had is
// still there with its first values, and has a value in each of the new columns.
type MigrationComplete struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

// Name is "migration-complete".
func (MigrationComplete) Name() string { return "migration-complete" }

// Check implements [Invariant].
func (m MigrationComplete) Check(_ context.Context, h *history.History) (*Violation, error) {
	type row = map[string]history.Value
	end, records, err := finalRecords(h, history.Postgres, m.Table+"/")
	if err != nil {
		return nil, err
	}
	final := map[string]row{}
	for _, record := range records {
		if final[record.Key], err = decodeRecord[row](record); err != nil {
			return nil, err
		}
	}
	checked := map[string]bool{}
	for e := range h.Changes(history.Postgres, m.Table+"/") {
		key := e.Change.Key
		if checked[key] {
			continue
		}
		checked[key] = true
		first, err := decodeRecord[row](e.Change.Record)
		if err != nil {
			return nil, err
		}
		for _, column := range slices.Concat(m.Columns, slices.Sorted(maps.Keys(first))) {
			now, isNew := final[key][column], slices.Contains(m.Columns, column)
			if isNew && (now == nil || now.String() == "null") || !isNew && !bytes.Equal(now, first[column]) {
				return m.explain(h, e, end, column), nil
			}
		}
	}
	if len(checked) == 0 {
		return nil, fmt.Errorf("%s never had a row, and a migration of nothing proves nothing", m.Table)
	}
	return nil, nil
}

func (m MigrationComplete) explain(h *history.History, first, end *history.Event, column string) *Violation {
	v := violation(fmt.Sprintf("After the migration, row %s lacks its %s.", first.Change.Key, column),
		cite(first, "the row exists before the migration"), cite(end, "at the end its %s is missing or changed", column))
	for op := range h.Operations() {
		if op.Store == history.Postgres && op.Result.Outcome == history.Failed {
			v.Evidence = append(v.Evidence, cite(op.Ended, "%s fails: %s", op.Statement, op.Result.Error))
			break
		}
	}
	return v
}
