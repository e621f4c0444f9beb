package toxics_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

type pgMessages = []pgproto3.FrontendMessage

// answers sends the messages, and returns all that the server says to them, less
// what differs between two databases.
func (lab pgLab) answers(t *testing.T, conn *pgx.Conn, messages pgMessages) (told []string) {
	owed := 0
	for _, message := range messages {
		conn.PgConn().Frontend().Send(message)
		switch message.(type) {
		case *pgproto3.Query, *pgproto3.Sync:
			owed++
		}
	}
	Check(t, conn.PgConn().Frontend().Flush())
	for owed > 0 {
		message := Must(conn.PgConn().ReceiveMessage(lab.Ctx))(t)
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			owed--
		case *pgproto3.NotificationResponse:
			message.PID = 0
		case *pgproto3.RowDescription:
			for i := range message.Fields {
				message.Fields[i].TableOID = 0
			}
		}
		told = append(told, string(Must(json.Marshal(message))(t)))
	}
	return told
}

func execute(sql string) pgMessages {
	return pgMessages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}}
}

func batchOf(statements ...string) (messages pgMessages) {
	for _, sql := range statements {
		messages = append(messages, execute(sql)...)
	}
	return append(messages, &pgproto3.Sync{})
}

const twinSchema = counter + `
	CREATE TABLE entry (id int GENERATED ALWAYS AS IDENTITY (START WITH 1000) PRIMARY KEY, body json);
	CREATE TABLE keyless (n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
	CREATE TABLE parted (n int UNIQUE INITIALLY DEFERRED) PARTITION BY HASH (n);
	CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '% %', TG_NAME, pg_trigger_depth(); RETURN NULL; END$$;
	CREATE TRIGGER z AFTER INSERT ON keyless FOR EACH ROW EXECUTE FUNCTION tell();
	LISTEN bell`

var twinStatements = []string{
	`INSERT INTO entry (body) VALUES ('{"a": "\u0000"}') RETURNING id`, "SELECT lastval()", "SELECT * FROM entry ORDER BY id",
	"INSERT INTO keyless VALUES (#), (#)", "UPDATE keyless SET n = n + 1 WHERE n < #", "DELETE FROM keyless WHERE n = #", "SELECT * FROM keyless ORDER BY n",
	"INSERT INTO parted VALUES (#)", "TRUNCATE parted", "SELECT bump(#)", "TABLE counter", "SELECT 1/#", "SELEC", "", "NOTIFY bell, '#'",
	"BEGIN", "BEGIN ISOLATION LEVEL SERIALIZABLE", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT s", "ROLLBACK TO s",
	"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET default_transaction_isolation = 'repeatable read'", "RESET ALL", "SHOW transaction_isolation",
	"SET session_replication_role = replica", "SET application_name = 'n#'",
	"CREATE TABLE IF NOT EXISTS t# AS SELECT 1 AS n", "UPDATE t# SET n = 2", "ALTER TABLE t# ADD PRIMARY KEY (n)", "DROP TABLE IF EXISTS t#",
	"SELECT name FROM pg_prepared_statements UNION ALL SELECT name FROM pg_cursors",
	"SELECT count(*) FROM pg_trigger UNION ALL SELECT count(*) FROM pg_publication UNION ALL SELECT count(*) FROM pg_namespace",
}

// drawCalls returns a few statements, in one of the ways that clients send them.
func drawCalls(random *rand.Rand) pgMessages {
	statements := make([]string, 1+random.IntN(2)*random.IntN(3))
	for i := range statements {
		statements[i] = strings.ReplaceAll(twinStatements[random.IntN(len(twinStatements))], "#", fmt.Sprint(random.IntN(3)))
	}
	switch random.IntN(6) {
	case 0, 1:
		return pgMessages{&pgproto3.Query{String: strings.Join(statements, ";")}}
	case 2: // Two batches in a pipeline.
		return append(batchOf(statements[0]), batchOf(statements[1:]...)...)
	case 3: // Whichever unnamed statement was parsed last, a row at a time.
		return pgMessages{&pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	}
	return batchOf(statements...)
}

func TestPostgresAnswersAreTheSameWithNoGateAndNoObserver(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newConfirmingPgLab(t)
	admin := lab.connect(t, lab.directURL)
	name := admin.Config().Database
	Must(admin.Exec(lab.Ctx, "CREATE DATABASE "+name+"_twin TEMPLATE template0"))(t) // It goes with the server.
	gated, twin := lab.connect(t, lab.gatedURL), lab.connect(t, strings.Replace(lab.directURL, name, name+"_twin", 1))
	Must(gated.Exec(lab.Ctx, twinSchema))(t)
	Must(twin.Exec(lab.Ctx, twinSchema))(t)

	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		messages := drawCalls(random)
		g.Expect(lab.answers(t, gated, messages)).To(Equal(lab.answers(t, twin, messages)), string(Must(json.Marshal(messages))(t)))
	}
	committed := 0
	for op := range lab.History(t).Operations() {
		if op.Result.Outcome == history.OK && op.Result.Committed {
			committed++
		}
	}
	g.Expect(committed).To(BeNumerically(">", 50), "too few of the calls did any work")
}

// The twin of a refused statement is one for which a trigger raises the error.
func TestPostgresRefusalsAreAnsweredAsRealFailuresAre(t *testing.T) {
	t.Parallel()
	lab, twin := newPgLab(t, ""), newPgLab(t, "")
	Check(t, twin.database.Exec(twin.Ctx, `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE SQLSTATE '40001'; END$$;
		CREATE TRIGGER now BEFORE INSERT ON items FOR EACH ROW WHEN (NEW.name = 'refused') EXECUTE FUNCTION refuse();
		CREATE CONSTRAINT TRIGGER later AFTER INSERT ON items INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.name = 'doomed') EXECUTE FUNCTION refuse()`))
	const refused, doomed, fine = "INSERT INTO items VALUES ('refused')", "INSERT INTO items VALUES ('doomed')", "INSERT INTO items VALUES (random())"
	const commit = "COMMIT -- refused"
	query := func(sql string) pgMessages { return pgMessages{&pgproto3.Query{String: sql}} }
	outline := func(lab pgLab, url string, exchanges []pgMessages) (told []string) {
		conn := lab.connect(t, url)
		for _, messages := range append(exchanges, query("ROLLBACK"), query("SELECT count(*) FROM items"), query("SELECT name FROM pg_prepared_statements")) {
			for _, text := range lab.answers(t, conn, messages) {
				if m := Must(history.Decode[struct{ Type, Severity, Code string }](history.Value(text)))(t); m.Type == "ErrorResponse" {
					text = m.Severity + " " + m.Code
				}
				told = append(told, text)
			}
		}
		return told
	}
	for name, exchanges := range map[string][]pgMessages{
		"the Parse stays": {
			{&pgproto3.Parse{Name: "s", Query: refused}, &pgproto3.Bind{PreparedStatement: "s"}, &pgproto3.Execute{}, &pgproto3.Sync{}},
			{&pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{}},
		},
		"the unnamed statement stays":    {batchOf(refused), {&pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{}}},
		"in the middle of a batch":       {batchOf(fine, refused, fine)},
		"after a BEGIN in its batch":     {batchOf("BEGIN", refused, "COMMIT"), batchOf(fine)},
		"after a BEGIN in its query":     {query("BEGIN ISOLATION LEVEL REPEATABLE READ; " + refused + "; COMMIT")},
		"before a Flush":                 {append(append(execute(refused), &pgproto3.Flush{}), batchOf(fine)...)},
		"in a pipeline":                  {append(batchOf(refused), batchOf(fine)...)},
		"after a savepoint":              {query("BEGIN; " + fine + "; SAVEPOINT s"), query(refused), query("ROLLBACK TO s; COMMIT")},
		"in a failed transaction":        {query("BEGIN; SELECT 1/0"), query(refused)},
		"a simple COMMIT":                {query("BEGIN; SET application_name = 'undone'; " + doomed), query(commit)},
		"a COMMIT at the end of a batch": {batchOf("BEGIN", doomed, commit), {&pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{}}},
	} {
		lab.Gate.Fail(toxics.Match{Statement: "refused"}, toxics.Conflict)
		NewWithT(t).Expect(outline(lab, lab.gatedURL, exchanges)).To(Equal(outline(twin, twin.directURL, exchanges)), name)
	}
}
