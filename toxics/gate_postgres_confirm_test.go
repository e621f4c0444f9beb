package toxics_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// newConfirmingPgLab is a lab whose gate asks the observer what wrote.
func newConfirmingPgLab(t *testing.T) pgLab {
	lab := newPgLab(t, "")
	lab.database.ConfirmWrites()
	lab.gatedURL = Must(lab.database.LocalURL(lab.Ctx, "confirmed"))(t)
	return lab
}

const counter = `CREATE TABLE counter (id int PRIMARY KEY, n int); INSERT INTO counter VALUES (1, 0);
	CREATE FUNCTION bump(step int DEFAULT 1) RETURNS void LANGUAGE sql AS 'UPDATE counter SET n = n + step';`

// last runs statements, which " / " parts, each by itself, and returns the last one's call.
func (lab pgLab) last(t *testing.T, conn *pgx.Conn, statements string, extended bool) (last history.Operation) {
	for sql := range strings.SplitSeq(statements, " / ") {
		if extended && !strings.Contains(sql, ";") {
			conn.PgConn().ExecParams(lab.Ctx, sql, nil, nil, nil, nil).Read()
		} else {
			_ = conn.PgConn().Exec(lab.Ctx, sql).Close() // The history has the error.
		}
	}
	for op := range lab.History(t).Operations() {
		last = op
	}
	return last
}

func TestPostgresStoreSaysWhatWrote(t *testing.T) {
	t.Parallel()
	lab := newConfirmingPgLab(t)
	Check(t, lab.database.Exec(lab.Ctx, counter+"CREATE UNLOGGED TABLE cache (n int)"))
	conn := lab.connect(t, lab.gatedURL)
	const changed, unchanged, nothing = "changed", "unchanged", "nothing"
	for _, extended := range []bool{false, true} {
		for _, c := range [][2]string{
			{`UPDATE counter SET "n" = "n" + 1 / UPDATE counter SET "n" = "n" + 1`, changed},
			{"SELECT bump()", changed},
			{"SELECT bump(0)", unchanged},
			{"SELECT * FROM counter FOR UPDATE", nothing},
			{"UPDATE counter SET n = 1 WHERE false", unchanged},
			{"UPDATE counter SET n = 7 / INSERT INTO counter VALUES (1, 7) ON CONFLICT (id) DO UPDATE SET n = 7", unchanged},
			{"WITH w AS (UPDATE counter SET n = n + 1) SELECT 1", changed},
			{"DEALLOCATE ALL / PREPARE p AS UPDATE counter SET n = n + 1 / EXECUTE p", changed},
			{"BEGIN / SELECT bump()", nothing},
			{"COMMIT", changed},
			{"BEGIN / UPDATE counter SET n = n / COMMIT", unchanged},
			{"BEGIN / SELECT 1 / COMMIT", nothing},
			{"BEGIN / SELECT bump() / ROLLBACK", nothing},
			{"BEGIN / SELECT bump() / SELECT 1/0 / COMMIT", nothing},
			{"BEGIN; SELECT bump(); COMMIT; SELECT 1/0", changed},
			{"DO $$BEGIN PERFORM bump(); COMMIT; RAISE 'late'; END$$", changed},
			{"CREATE INDEX ON counter (n)", changed},
			{"DO $$BEGIN PERFORM bump(0); CREATE INDEX ON counter (n); END$$", changed},
			{"INSERT INTO cache VALUES (1)", changed},
			{"SET synchronous_commit = off / SELECT bump()", changed},
		} {
			result := lab.last(t, conn, c[0], extended).Result
			got := map[[2]bool]string{{true, false}: changed, {true, true}: unchanged, {}: nothing}[[2]bool{result.Committed, result.Unchanged}]
			NewWithT(t).Expect(got).To(Equal(c[1]), c[0])
		}
	}
}

func TestPostgresReplyOfAWritingSelectCanBeLost(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newConfirmingPgLab(t)
	Check(t, lab.database.Exec(lab.Ctx, counter))
	conn := lab.connect(t, lab.gatedURL)
	lost := lab.Gate.LoseReply(toxics.Match{Verb: "select", Took: func(_ int, r history.Return) bool { return r.Committed && !r.Unchanged }})
	Must(conn.Exec(lab.Ctx, "SELECT 1"))(t)
	Must(conn.Exec(lab.Ctx, "SELECT bump($1)", 0))(t)
	g.Expect(conn.Exec(lab.Ctx, "SELECT bump($1)", 1)).Error().To(HaveOccurred())
	g.Expect(lost.Done(lab.Ctx)).To(HaveField("Result", And(HaveField("Lost", true), HaveField("Committed", true))))
}

func TestPostgresReadIsNotCreditedWithAWriteBesideIt(t *testing.T) {
	t.Parallel()
	lab := newConfirmingPgLab(t)
	reader, writer := lab.connect(t, lab.gatedURL), lab.connect(t, lab.directURL)
	Must(writer.Exec(lab.Ctx, "BEGIN; LOCK items; INSERT INTO items VALUES ('a')"))(t)
	read := reader.PgConn().Exec(lab.Ctx, "SELECT * FROM items")
	NewWithT(t).Eventually(func() (waits bool, err error) {
		err = writer.QueryRow(lab.Ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE pid = $1 AND NOT granted)", reader.PgConn().PID()).Scan(&waits)
		return waits, err
	}).WithContext(lab.Ctx).Should(BeTrue())
	Must(writer.Exec(lab.Ctx, "COMMIT"))(t)
	Check(t, read.Close())
	NewWithT(t).Expect(lab.Calls(t, "select")).To(ConsistOf(HaveField("Result.Committed", false)))
}

func TestPostgresCallsMayConflictAsTheirIsolationAllows(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newPgLab(t, "")
	const (
		update, add              = "UPDATE items SET body = 'b'", "INSERT INTO items VALUES (random())"
		repeatable, serializable = "BEGIN ISOLATION LEVEL REPEATABLE READ / ", "START TRANSACTION ISOLATION LEVEL SERIALIZABLE / "
		byDefault                = "SET default_transaction_isolation = 'serializable' / "
	)
	conn := lab.connect(t, lab.gatedURL)
	for statements, want := range map[string]bool{
		update: false, "BEGIN / " + update + " / COMMIT": false,
		repeatable + update: true, repeatable + "DELETE FROM items": true, repeatable + "SELECT FROM items FOR KEY SHARE": true,
		repeatable + add + " ON CONFLICT DO NOTHING": true, repeatable + add: false, repeatable + "TABLE items": false,
		repeatable + update + " / COMMIT": false, repeatable + "COMMIT AND CHAIN / " + update: true, repeatable + "SELECT 1/0 / " + update: false,
		serializable + add: false, serializable + add + " / COMMIT": true, serializable + add + " / ROLLBACK": false,
		serializable + "COMMIT": false, serializable + "COMMIT / " + update: false,
		"BEGIN / SET TRANSACTION ISOLATION LEVEL SERIALIZABLE / " + add + " / END":           true,
		"BEGIN / SET LOCAL transaction_isolation = 'repeatable read' / " + update:            true,
		"BEGIN ISOLATION LEVEL SERIALIZABLE; " + add + "; COMMIT":                            true,
		"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE / " + add:   true,
		"SELECT set_config('default_transaction_isolation', 'serializable', false) / " + add: true,
		byDefault + add: true, byDefault + "RESET ALL / " + add: false, "BEGIN / " + byDefault + "ROLLBACK / " + add: false,
		byDefault + "BEGIN ISOLATION LEVEL READ COMMITTED / " + add + " / COMMIT": false,
	} {
		for _, extended := range []bool{false, true} {
			g.Expect(lab.last(t, conn, statements, extended).MayConflict).To(Equal(want), statements)
			lab.last(t, conn, "ROLLBACK / DISCARD ALL", extended)
		}
	}
	g.Expect(lab.last(t, lab.connect(t, lab.gatedURL+"&options=-c%20default_transaction_isolation%3Dserializable"), add, true).MayConflict).To(BeTrue())
	Check(t, lab.database.Exec(lab.Ctx, "ALTER DATABASE "+conn.Config().Database+" SET default_transaction_isolation = 'repeatable read'"))
	g.Expect(lab.last(t, lab.connect(t, lab.gatedURL), update, true).MayConflict).To(BeTrue())
}
