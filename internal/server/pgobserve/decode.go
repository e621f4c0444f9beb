package pgobserve

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The prefixes of the observer's own messages in the log.
const (
	ddlPrefix  = "racelab"
	markPrefix = "racelab-mark"
)

// description is a table as describe.sql gives it.
type description struct {
	ID            uint32
	Schema, Table string
	// Name starts the keys of its rows. A partition has that of its partitioned table.
	Name string
	// File changes when the table is rewritten.
	File                          uint32
	Columns                       []column
	Key                           []string
	Deferrable, Unlogged, Dropped bool
	// Rows is nil unless the table was read.
	Rows [][]*string
}

type column struct {
	Name string
	Type uint32
}

func (d *description) sameColumns(other *description) bool {
	return slices.Equal(d.Columns, other.Columns)
}

func (d *description) tuples() []tuple {
	tuples := make([]tuple, len(d.Rows))
	for i, texts := range d.Rows {
		tuples[i] = tuple{}
		for j, text := range texts {
			if text != nil {
				tuples[i][d.Columns[j].Name] = field{text: *text}
			}
		}
	}
	return tuples
}

// tuple holds a row's columns by name, but for those that are null.
type tuple map[string]field

type field struct {
	text string
	// kept marks a large value that an update left alone, and the log left out.
	kept bool
}

type changeKind int

const (
	// written takes away the old row, if any, and adds the rows, if any.
	written changeKind = iota
	// replaced makes the rows the whole of the table.
	replaced
	// renamed keeps the table's rows, under a name or key that may be new.
	renamed
)

type change struct {
	kind  changeKind
	table *description
	old   tuple
	rows  []tuple
}

type transaction struct {
	id      int64
	changes []change
	// beyondRows is set by DDL, and by writes to what is not recorded.
	beyondRows bool
	isMark     bool
}

type qualifiedName struct{ schema, table string }

// decoder gathers the lines of test_decoding into transactions.
type decoder struct {
	tables map[qualifiedName]*description
	open   *transaction
}

func newDecoder() *decoder { return &decoder{tables: map[qualifiedName]*description{}} }

// take returns a transaction if the line is its last.
func (d *decoder) take(line string) (committed *transaction, err error) {
	word, rest, _ := strings.Cut(line, " ")
	switch {
	case word == "BEGIN":
		d.open = &transaction{}
		d.open.id, err = strconv.ParseInt(rest, 10, 64)
	case d.open == nil: // A program's message, outside any transaction.
	case word == "COMMIT":
		committed, d.open = d.open, nil
	case word == "table":
		err = d.takeRow(&scanner{rest: rest})
	case strings.HasPrefix(rest, "transactional: 1 prefix: "+markPrefix+","):
		d.open.isMark = true
	case strings.HasPrefix(rest, "transactional: 1 prefix: "+ddlPrefix+","):
		_, content, _ := strings.Cut(rest, " content:")
		err = d.takeDDL(content)
	default:
		d.open.beyondRows = true
	}
	return committed, err
}

func (d *decoder) takeDDL(content string) error {
	d.open.beyondRows = true
	now := &description{}
	if err := json.Unmarshal([]byte(content), now); err != nil || now.ID == 0 {
		return err
	}
	var before *description
	maps.DeleteFunc(d.tables, func(_ qualifiedName, table *description) bool {
		if table.ID == now.ID {
			before = table
		}
		return table.ID == now.ID
	})
	c := change{kind: renamed, table: now}
	// The rows were read with the transaction's snapshot, which may be old. So they
	// count only if the DDL can have changed them.
	if now.Dropped || now.Rows != nil && (before == nil || before.File != now.File || !before.sameColumns(now)) {
		c.kind, c.rows = replaced, now.tuples()
	}
	if now.Rows = nil; !now.Dropped {
		d.tables[qualifiedName{now.Schema, now.Table}] = now
	}
	d.open.changes = append(d.open.changes, c)
	return nil
}

// takeRow reads a line such as
//
//	public.a: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:2 body[text]:'it''s'
func (d *decoder) takeRow(s *scanner) error {
	var tables []*description
	for more := true; more; more = s.skip(", ") {
		schema := s.name()
		s.skip(".")
		// The rows of CREATE TABLE AS come before its description, which repeats them.
		if table := d.tables[qualifiedName{schema, s.name()}]; table != nil {
			tables = append(tables, table)
		} else {
			d.open.beyondRows = true
		}
	}
	var c change
	switch {
	case s.skip(": INSERT:"):
		c.rows = []tuple{s.tuple()}
	case s.skip(": DELETE:"):
		c.old = s.tuple()
	case s.skip(": UPDATE: old-key:"):
		c.old = s.tuple()
		s.skip(newTuple)
		c.rows = []tuple{s.tuple()}
	case s.skip(": UPDATE:"):
		c.old = s.tuple() // The key is the same.
		c.rows = []tuple{c.old}
	case s.skip(": TRUNCATE:"):
		c.kind, s.rest = replaced, ""
	}
	for _, c.table = range tables {
		if s.rest != "" {
			return fmt.Errorf("the log does not say which row of %s changed, or how", c.table.Name)
		}
		d.open.changes = append(d.open.changes, c)
	}
	return nil
}

const newTuple = " new-tuple:"

type scanner struct{ rest string }

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// until reads up to the first of the characters, or to the end.
func (s *scanner) until(characters string) (text string) {
	end := strings.IndexAny(s.rest, characters)
	if end < 0 {
		end = len(s.rest)
	}
	text, s.rest = s.rest[:end], s.rest[end:]
	return text
}

// quoted reads the rest of a text in which the quote is doubled.
func (s *scanner) quoted(quote string) string {
	var text strings.Builder
	for {
		text.WriteString(s.until(quote))
		if s.skip(quote); !s.skip(quote) {
			return text.String()
		}
		text.WriteString(quote)
	}
}

func (s *scanner) name() string {
	if s.skip(`"`) {
		return s.quoted(`"`)
	}
	return s.until(".,:[")
}

func (s *scanner) tuple() tuple {
	t := tuple{}
	for !strings.HasPrefix(s.rest, newTuple) && !strings.HasPrefix(s.rest, " (no-tuple-data)") && s.skip(" ") {
		name := s.name()
		for s.until(`":`); s.skip(`"`); s.until(`":`) { // The type, whose name may be quoted.
			s.quoted(`"`)
		}
		s.skip(":")
		if s.skip("'") || s.skip("B'") {
			t[name] = field{text: s.quoted("'")}
		} else if word := s.until(" "); word != "null" {
			t[name] = field{text: word, kept: word == "unchanged-toast-datum"}
		}
	}
	return t
}
