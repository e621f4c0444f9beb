package toxics_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// pgLab is a database with one table, reached through the gate and past it.
type pgLab struct {
	Site
	database            *fixtures.Postgres
	gatedURL, directURL string
}

func newPgLab(t *testing.T, runtime string) pgLab {
	NeedPostgres(t)
	site := NewSite(t, runtime)
	database := Must(site.Postgres(site.Ctx))(t)
	Check(t, database.Exec(site.Ctx, "CREATE TABLE items (name text PRIMARY KEY, body text)"))
	return pgLab{site, database, Must(database.LocalURL(site.Ctx, "writer"))(t), database.AdminURL()}
}

func (lab pgLab) connect(t *testing.T, url string) *pgx.Conn {
	conn := Must(pgx.Connect(lab.Ctx, url))(t)
	t.Cleanup(func() { _ = conn.Close(lab.Ctx) })
	return conn
}

func (lab pgLab) names(t *testing.T) []string {
	rows, _ := lab.connect(t, lab.directURL).Query(lab.Ctx, "SELECT name FROM items ORDER BY name")
	return Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)
}

func sqlState(err error) string {
	if problem, ok := errors.AsType[*pgconn.PgError](err); ok {
		return problem.Code
	}
	return fmt.Sprint(err)
}

const insert = "INSERT INTO items (name) VALUES ($1)"

func postgresStore(mode string) func(*testing.T, string) store {
	return func(t *testing.T, runtime string) store {
		lab := newPgLab(t, runtime)
		pool := Must(pgxpool.New(lab.Ctx, lab.gatedURL+"&default_query_exec_mode="+mode))(t)
		t.Cleanup(func() { go pool.Close() }) // It waits for calls that a failed test left held.
		return store{
			Site: lab.Site,
			create: func(ctx context.Context, name string) error {
				_, err := pool.Exec(ctx, insert, name)
				return err
			},
			has: func(name string) bool { return slices.Contains(lab.names(t), name) },
			failure: func(err error) toxics.Failure {
				return map[string]toxics.Failure{"40001": toxics.Conflict, "57014": toxics.ServerError}[sqlState(err)]
			},
		}
	}
}

// converse uses most of the protocol, and returns all that it was told.
func converse(ctx context.Context, conn *pgx.Conn) (told []string) {
	note := func(values ...any) { told = append(told, fmt.Sprint(values...)) }
	query := func(sql string, args ...any) {
		rows, _ := conn.Query(ctx, sql, args...)
		note(pgx.CollectRows(rows, pgx.RowToMap))
	}
	for _, name := range []string{"a", "b", "a"} {
		note(conn.Exec(ctx, insert, name))
	}
	note(conn.Exec(ctx, "UPDATE items SET body = $1", strings.Repeat("é", 1<<19)))
	query("SELECT * FROM items ORDER BY name")
	query("SELECT n, ARRAY[n], NULL, 'NaN'::float8, int4multirange(int4range(0, n)) FROM generate_series(1, $1::int) n", 1000)
	query("SELEC")
	_, err := conn.Prepare(ctx, "named", "SELECT $1::int + 1")
	note(err)
	query("named", 1)

	batch := &pgx.Batch{}
	for _, name := range []string{"c", "a", "d"} {
		batch.Queue(insert, name)
	}
	note(conn.SendBatch(ctx, batch).Close())
	note(conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"name"}, pgx.CopyFromRows([][]any{{"e"}, {"f"}})))
	for _, name := range []string{"g", "a"} {
		note(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			note(tx.Exec(ctx, insert, name))
			return nil
		}))
	}
	var copied strings.Builder
	note(conn.PgConn().CopyTo(ctx, &copied, "COPY (SELECT name FROM items ORDER BY name) TO STDOUT"))
	note(conn.Exec(ctx, "LISTEN bell; NOTIFY bell, 'ding'"))
	bell, err := conn.WaitForNotification(ctx)
	note(copied.String(), err, err == nil && bell.Payload == "ding")
	return told
}

func TestPostgresAnswersAreTheSameThroughTheGate(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"cache_statement", "describe_exec", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			lab, twin := newPgLab(t, ""), newPgLab(t, "")
			got := converse(lab.Ctx, lab.connect(t, lab.gatedURL+"&default_query_exec_mode="+mode))
			want := converse(lab.Ctx, twin.connect(t, twin.directURL+"&default_query_exec_mode="+mode))
			g.Expect(got).To(Equal(want))
			g.Expect(lab.names(t)).To(Equal([]string{"a", "b", "e", "f", "g"}))

			var committed []string
			for op := range lab.History(t).Operations() {
				if op.Result.Committed {
					committed = append(committed, op.Verb+" "+op.Kind)
				}
			}
			g.Expect(committed).To(Equal([]string{"insert items", "insert items", "update items", "copy items", "commit items"}))
		})
	}
}

func TestPostgresValuesAreRecordedAsSent(t *testing.T) {
	t.Parallel()
	lab := newPgLab(t, "")
	conn := lab.connect(t, lab.gatedURL)
	Must(conn.Exec(lab.Ctx, "SELECT $1::bigint AS n, $2::jsonb AS j, $3::text AS password", int64(1<<60+1), `{"n": 1152921504606846977}`, nil))(t)
	op := lab.Calls(t, "select")[0]
	NewWithT(t).Expect(op.Input.String()).To(Equal(`[1152921504606846977,{"n":1152921504606846977},null]`))
	NewWithT(t).Expect(op.Result.Output.String()).To(ContainSubstring(`{"j":{"n":1152921504606846977},"n":1152921504606846977,"password":null}`))
}

func TestPostgresTransactionsMeetTrapsAsTheyWouldRealFailures(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newPgLab(t, "")
	conn := lab.connect(t, lab.gatedURL)
	transact := func(name string) (inserting, committing error) {
		tx := Must(conn.Begin(lab.Ctx))(t)
		_, inserting = tx.Exec(lab.Ctx, insert, name)
		return inserting, tx.Commit(lab.Ctx)
	}

	lab.Gate.Fail(toxics.Match{Verb: "insert", Kind: "items", Statement: "values"}, toxics.ServerError)
	inserting, committing := transact("statement fails")
	g.Expect(sqlState(inserting)).To(Equal("57014"))
	g.Expect(committing).To(MatchError(pgx.ErrTxCommitRollback))

	lab.Gate.Fail(writes, toxics.Conflict)
	inserting, committing = transact("commit fails")
	g.Expect([]string{sqlState(inserting), sqlState(committing)}).To(Equal([]string{"<nil>", "40001"}))
	g.Expect(conn.PgConn().TxStatus()).To(Equal(byte('I')))

	lost := lab.Gate.LoseReply(writes)
	_, committing = transact("reply is lost")
	g.Expect(committing).To(HaveOccurred())
	g.Expect(lost.Done(lab.Ctx)).To(HaveField("Verb", "commit"))
	g.Expect(lab.names(t)).To(Equal([]string{"reply is lost"}))
}

func TestPostgresCommitsAreNeverRecordedAsFailed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newPgLab(t, "")
	conn := lab.connect(t, lab.gatedURL)
	_, err := conn.Exec(lab.Ctx, "BEGIN; INSERT INTO items VALUES ('a'); COMMIT; SELECT 1/0")
	g.Expect(sqlState(err)).To(Equal("22012"))
	Must(conn.Exec(lab.Ctx, "WITH i AS (INSERT INTO items VALUES ('b') RETURNING name) SELECT * FROM i WHERE false"))(t)
	g.Expect(lab.names(t)).To(HaveLen(2))
	g.Expect(slices.Collect(lab.History(t).Operations())).To(HaveEach(And(
		HaveField("Result.Committed", true), HaveField("Result.Outcome", Not(Equal(history.Failed))))))
}

func TestPostgresLocksAreFreedWhenAHeldClientLeaves(t *testing.T) {
	t.Parallel()
	lab := newPgLab(t, "")
	tx := Must(lab.connect(t, lab.gatedURL).Begin(lab.Ctx))(t)
	Must(tx.Exec(lab.Ctx, insert, "a"))(t)
	hold := lab.Gate.Hold(writes)
	ctx, leave := context.WithCancel(lab.Ctx)
	go func() {
		_, _ = hold.Reached(lab.Ctx)
		leave()
	}()
	NewWithT(t).Expect(tx.Commit(ctx)).NotTo(Succeed())
	Must(lab.connect(t, lab.directURL).Exec(lab.Ctx, insert, "a"))(t)
}

// libpq does this for a COPY with parameters. The server ignores the first Sync.
func TestPostgresTrapsStayInStepAfterAnExtendedCopy(t *testing.T) {
	t.Parallel()
	lab := newPgLab(t, "")
	conn := lab.connect(t, lab.gatedURL)
	exchange := func(last byte, messages ...pgproto3.FrontendMessage) {
		for _, message := range messages {
			conn.PgConn().Frontend().Send(message)
		}
		Check(t, conn.PgConn().Frontend().Flush())
		for Must(Must(conn.PgConn().ReceiveMessage(lab.Ctx))(t).Encode(nil))(t)[0] != last {
			continue
		}
	}
	exchange('G', &pgproto3.Parse{Query: "COPY items (name) FROM STDIN"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{})
	exchange('Z', &pgproto3.CopyData{Data: []byte("a\n")}, &pgproto3.CopyDone{}, &pgproto3.Sync{})

	lab.Gate.Fail(writes, toxics.Conflict)
	NewWithT(t).Expect(conn.Exec(lab.Ctx, "DELETE FROM items")).Error().To(WithTransform(sqlState, Equal("40001")))
	var name string
	Check(t, conn.QueryRow(lab.Ctx, "SELECT name FROM items").Scan(&name))
	NewWithT(t).Expect(lab.Calls(t, "copy")).To(ConsistOf(HaveField("Result.Committed", true)))
}

func TestPsqlWorksThroughTheGate(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	binary, lab := NeedCommand(t, "psql"), newPgLab(t, "")
	psql := func(url, script string) string {
		// With "prefer", psql first asks for TLS.
		cmd := exec.CommandContext(lab.Ctx, binary, "-X", strings.Replace(url, "sslmode=disable", "sslmode=prefer", 1))
		cmd.Env, cmd.Stdin = []string{"PATH=/usr/bin:/bin"}, strings.NewReader(script)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	const load, look = "COPY items (name) FROM STDIN;\n%s\n\\.\n", "\\d items\nSELECT * FROM items;\nSELECT 1/0;"
	g.Expect(psql(lab.gatedURL, fmt.Sprintf(load, "a"))).To(Equal("COPY 1\n"))
	g.Expect(psql(lab.gatedURL, look)).To(And(Equal(psql(lab.directURL, look)), ContainSubstring("(1 row)")))
	lab.Gate.LoseReply(writes)
	g.Expect(psql(lab.gatedURL, fmt.Sprintf(load, "b"))).To(ContainSubstring("connection"))
	g.Expect(lab.names(t)).To(Equal([]string{"a", "b"}))
}
