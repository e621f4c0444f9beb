package pgserver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/wire/pgwire"
)

// Script is a file of SQL, such as pg_dump writes, cut into statements.
type Script struct {
	path, sql  string
	statements []statement
}

type statement struct {
	pgwire.Statement
	// rows follow a COPY FROM stdin, from the offset rowsStart.
	rows      string
	rowsStart int
}

const byteOrderMark = "\ufeff"

var endOfRows = regexp.MustCompile(`^\\\.\r?\n?$`)

// ParseScript cuts up the text of the file at path.
func ParseScript(path, sql string) (*Script, error) {
	// In a file with both line ends, a CR may be data.
	if strings.Count(sql, "\r\n") == strings.Count(sql, "\n") {
		sql = strings.ReplaceAll(sql, "\r\n", "\n")
	}
	s := &Script{path: path, sql: sql}
	if at := strings.IndexByte(sql, 0); at >= 0 {
		return nil, s.errorAt(at, errors.New("a NUL byte is not SQL; if this is a dump, make it with --format=plain"))
	}
	for at := 0; ; {
		next, found := pgwire.NextStatement(sql, at)
		if !found {
			return s, nil
		}
		st := statement{Statement: next}
		at = st.End
		switch {
		case strings.HasPrefix(sql[st.Start:], byteOrderMark): // as in files that were joined
			at = st.Start + len(byteOrderMark)
			continue
		case st.is(`\restrict`), st.is(`\unrestrict`), st.is(`\echo`), st.is(`\set`, "ON_ERROR_STOP"):
			continue
		// The text is UTF-8 by now. Servers before 17 do not know the timeout that newer dumps turn off.
		case st.is("set", "client_encoding"), st.is("set", "transaction_timeout"):
			continue
		case st.is(`\connect`), st.is(`\c`):
			return nil, s.errorAt(st.Start, fmt.Errorf("%s leaves the run's database; if this is a dump, make it with pg_dump, without --create", st.Words[0]))
		case sql[st.Start] == '\\':
			return nil, s.errorAt(st.Start, fmt.Errorf("%s is a command of psql, not SQL", st.Words[0]))
		case st.is("copy") && slices.Equal(st.after("from", 1), []string{"stdin"}):
			at = st.readRows(sql)
		}
		s.statements = append(s.statements, st)
	}
}

// SQL returns the text, with LF for the line ends of a file that has CRLF throughout.
func (s *Script) SQL() string { return s.sql }

// readRows takes the lines after the statement's, and returns where they end.
func (st *statement) readRows(sql string) int {
	_, rest, _ := strings.Cut(sql[st.End:], "\n")
	st.rowsStart = len(sql) - len(rest)
	size := 0
	for line := range strings.Lines(rest) {
		if line[0] == '\\' && endOfRows.MatchString(line) {
			st.rows = rest[:size]
			return st.rowsStart + size + len(line)
		}
		size += len(line)
	}
	st.rows = rest
	return len(sql)
}

func (st statement) is(words ...string) bool {
	return len(st.Words) >= len(words) && slices.Equal(st.Words[:len(words)], words)
}

func (st statement) has(words ...string) bool {
	return slices.ContainsFunc(st.Words, func(word string) bool { return slices.Contains(words, word) })
}

// after returns up to n words that follow the first use of a word.
func (st statement) after(word string, n int) []string {
	at := slices.Index(st.Words, word)
	if at < 0 {
		return nil
	}
	return st.Words[at+1 : min(at+1+n, len(st.Words))]
}

// role returns the role that the statement creates, alters or drops, as written.
func (st statement) role() string {
	w := st.Words
	if len(w) < 3 || !slices.Contains([]string{"create", "alter", "drop"}, w[0]) || !slices.Contains([]string{"role", "user", "group"}, w[1]) ||
		w[1] == "user" && w[2] == "mapping" {
		return ""
	}
	return w[2]
}

// isServerWide reports whether the statement acts on what all databases share.
func (st statement) isServerWide() bool {
	membership := (st.is("grant") || st.is("revoke")) && !st.has("on")
	return st.role() != "" || membership || st.is("comment", "on", "role") || st.is("create", "database") || st.is("drop", "database") ||
		st.is("alter", "database") || (st.is("grant") || st.is("revoke")) && slices.Equal(st.after("on", 1), []string{"database"})
}

func (st statement) controlsTransaction() bool {
	return st.is("begin") || st.is("start") || st.is("commit") || st.is("end") || st.is("rollback") || st.is("abort")
}

func (s *Script) line(offset int) int { return 1 + strings.Count(s.sql[:offset], "\n") }

func (s *Script) errorAt(offset int, err error) error {
	return fmt.Errorf("%s:%d: %w", s.path, s.line(offset), err)
}
