package pgserver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Loader runs scripts in the databases of one server. What they do to its roles,
// which all databases share, is done only the first time.
type Loader struct {
	// Admin is a pool of the superuser's.
	Admin *pgxpool.Pool

	// mu is held while a script that may change roles runs.
	mu sync.Mutex
	// done holds each script's text, and the starts of its server-wide statements that have run.
	done map[string][]int
}

// changesRoles also finds what a DO block or a function does.
var changesRoles = regexp.MustCompile(`(?i)\b(create|alter|drop)\s+(role|user|group)\b`)

// Load runs the script in a session of its own on the database at url. It is one
// transaction, unless it has its own, or a statement that cannot be in one.
func (l *Loader) Load(ctx context.Context, url string, script *Script) error {
	load := &loading{Script: script, admin: l.Admin}
	if slices.ContainsFunc(script.statements, func(st statement) bool {
		return st.isServerWide() || !st.is("insert") && changesRoles.MatchString(script.sql[st.Start:st.End])
	}) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.done == nil {
			l.done = map[string][]int{}
		}
		load.done = l.done[script.sql]
		defer func() { l.done[script.sql] = load.done }()
	}
	whole := !slices.ContainsFunc(script.statements, statement.controlsTransaction)
	err := load.runAll(ctx, url, whole)
	if whole && hasCode(err, activeTransaction, invalidTransactionEnd, unsafeEnumValue) {
		return load.runAll(ctx, url, false)
	}
	return err
}

// The error codes that a loading can mend.
const (
	activeTransaction     = "25001"
	invalidTransactionEnd = "2D000"
	unsafeEnumValue       = "55P04"
	duplicateObject       = "42710"
	uniqueViolation       = "23505"
)

func hasCode(err error, codes ...string) bool {
	problem, is := errors.AsType[*pgconn.PgError](err)
	return is && slices.Contains(codes, problem.Code)
}

// loading is one script on its way into one database.
type loading struct {
	*Script
	admin *pgxpool.Pool
	conn  *pgconn.PgConn
	done  []int
}

// runAll runs the statements in a new session, and as one transaction if whole is set.
func (load *loading) runAll(ctx context.Context, url string, whole bool) (err error) {
	if load.conn, err = pgconn.Connect(ctx, url); err != nil {
		return fmt.Errorf("%s: %w", load.path, err)
	}
	defer load.conn.Close(ctx)
	begin := "SET client_encoding = 'UTF8'"
	if whole {
		begin += "; BEGIN"
	}
	if err := load.exec(ctx, begin); err != nil {
		return fmt.Errorf("%s: %w", load.path, err)
	}
	var uncommitted []int
	for _, st := range load.statements {
		if slices.Contains(load.done, st.Start) || st.locksOut() {
			continue
		}
		if err := load.withRoles(ctx, st); err != nil {
			return load.locate(st, err)
		}
		if st.isServerWide() {
			uncommitted = append(uncommitted, st.Start)
		}
		if load.conn.TxStatus() == 'I' {
			load.done, uncommitted = append(load.done, uncommitted...), nil
		}
	}
	switch {
	case whole:
		err = load.exec(ctx, "COMMIT")
	case load.conn.TxStatus() != 'I':
		err = errors.New("the file ends inside a transaction; add a COMMIT")
	}
	if err != nil {
		return load.errorAt(len(strings.TrimRight(load.sql, "\n")), err)
	}
	load.done = append(load.done, uncommitted...)
	return nil
}

// locksOut finds a new password for the superuser, as pg_dumpall writes.
func (st statement) locksOut() bool {
	return st.is("alter") && strings.Trim(st.role(), `"`) == Superuser && st.has("password", "nologin")
}

func (load *loading) exec(ctx context.Context, sql string) error {
	return load.conn.Exec(ctx, sql).Close()
}

var missingRole = regexp.MustCompile(`^role "(.*)" does not exist$`)

// withRoles runs a statement. A dump names owners and grantees that it does not
// create, so a missing role is made. One that exists already is left as it is.
func (load *loading) withRoles(ctx context.Context, st statement) error {
	if st.rowsStart > 0 {
		_, err := load.conn.CopyFrom(ctx, strings.NewReader(st.rows), load.sql[st.Start:st.End])
		return err
	}
	if st.is("drop") || !st.has("owner", "grant", "revoke", "authorization", "policy", "role", "user", "group") {
		return load.exec(ctx, load.sql[st.Start:st.End])
	}
	for made := map[string]bool{}; ; {
		err := load.try(ctx, load.sql[st.Start:st.End])
		if st.is("create") && st.role() != "" && hasCode(err, duplicateObject, uniqueViolation) {
			return nil
		}
		problem, _ := errors.AsType[*pgconn.PgError](err)
		if problem == nil {
			return err
		}
		missing := missingRole.FindStringSubmatch(problem.Message)
		if missing == nil || made[missing[1]] {
			return err
		}
		made[missing[1]] = true
		_, makeErr := load.admin.Exec(ctx, "CREATE ROLE "+pgx.Identifier{missing[1]}.Sanitize())
		if makeErr != nil && !hasCode(makeErr, duplicateObject, uniqueViolation) {
			return err
		}
		if load.conn.TxStatus() != 'I' {
			// A transaction learns of a new role only when it takes a lock that it did not have.
			if err := load.exec(ctx, "SAVEPOINT racelab; SELECT FROM pg_catalog.pg_group; ROLLBACK TO racelab; RELEASE racelab"); err != nil {
				return err
			}
		}
	}
}

// try runs a statement whose failure leaves the transaction as it was.
func (load *loading) try(ctx context.Context, sql string) error {
	if load.conn.TxStatus() == 'I' {
		return load.exec(ctx, sql)
	}
	if err := load.exec(ctx, "SAVEPOINT racelab"); err != nil {
		return err
	}
	if err := load.exec(ctx, sql); err != nil {
		_ = load.exec(ctx, "ROLLBACK TO racelab; RELEASE racelab") // If this fails, so does all that follows.
		return err
	}
	return load.exec(ctx, "RELEASE racelab")
}

var copyLine = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)`)

// locate puts the line that the server points at, or else the statement's first, before an error.
func (load *loading) locate(st statement, err error) error {
	line := load.line(st.Start)
	if problem, is := errors.AsType[*pgconn.PgError](err); is {
		if row := copyLine.FindStringSubmatch(problem.Where); row != nil && st.rowsStart > 0 {
			number, _ := strconv.Atoi(row[1])
			line = load.line(st.rowsStart) + number - 1
		} else if text := []rune(strings.TrimSpace(load.sql[st.Start:st.End])); problem.Position > 0 {
			line += strings.Count(string(text[:min(int(problem.Position)-1, len(text))]), "\n")
		}
	}
	return fmt.Errorf("%s:%d: %w", load.path, line, err)
}
