package explore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
)

// The test binary is also a small service on Postgres, with awkward habits, and
// its client. The service gives each order one invoice.
func TestMain(m *testing.M) {
	url := os.Getenv("POSTGRES_URL")
	if len(os.Args) != 3 || !slices.Contains([]string{"order", "serve", "call", "ledger", "notes"}, os.Args[1]) {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	database, err := pgxpool.New(ctx, url)
	switch {
	case err != nil:
	case os.Args[1] == "order":
		_, err = database.Exec(ctx, "INSERT INTO orders VALUES ($1)", os.Args[2])
	case os.Args[1] == "call":
		err = callLedger(ctx, os.Args[2])
	case os.Args[1] == "ledger":
		err = serveLedger(database, os.Args[2])
	case os.Args[1] == "notes":
		err = serveNotes(database, os.Args[2])
	default:
		err = serve(ctx, database, os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, database *pgxpool.Pool, design string) error {
	period := 20 * time.Millisecond
	if design == "late-read" {
		return serveOnce(ctx, database)
	}
	if design == "timer" {
		period = 1500 * time.Millisecond
	}
	for ; ; time.Sleep(period) {
		if err := invoice(ctx, database, design); err != nil && design == "brittle" {
			return err
		}
		if design == "heartbeat" {
			_, _ = database.Exec(ctx, "UPDATE invoices SET at = now()")
		}
	}
}

// serveOnce bills the first order. After a pause it reads once more, and gives up if that fails.
func serveOnce(ctx context.Context, database *pgxpool.Pool) error {
	for billed := false; !billed; time.Sleep(20 * time.Millisecond) {
		tag, err := database.Exec(ctx, "UPDATE orders SET billed = true WHERE NOT billed")
		billed = err == nil && tag.RowsAffected() > 0
	}
	time.Sleep(600 * time.Millisecond)
	if _, err := database.Exec(ctx, "SELECT count(*) FROM invoices"); err != nil {
		return err
	}
	time.Sleep(time.Hour)
	return nil
}

func invoice(ctx context.Context, database *pgxpool.Pool, design string) error {
	rows, _ := database.Query(ctx, "SELECT item FROM orders WHERE NOT billed")
	items, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(items) == 0 {
		return err
	}
	time.Sleep(200 * time.Millisecond) // It asks a tax office, say.
	const insert, mark = "INSERT INTO invoices (item, code) VALUES ($1, $2)", "UPDATE orders SET billed = true WHERE item = $1"
	if design == "two-commits" {
		if _, err = database.Exec(ctx, insert, items[0], rand.Text()); err == nil {
			_, err = database.Exec(ctx, mark, items[0])
		}
		return err
	}
	return pgx.BeginFunc(ctx, database, func(tx pgx.Tx) error {
		if _, err = tx.Exec(ctx, insert, items[0], rand.Text()); err == nil {
			_, err = tx.Exec(ctx, mark, items[0])
		}
		return err
	})
}

func exploreService(t *testing.T, design, extra string, options explore.Options) explore.Result {
	t.Helper()
	labtest.NeedPostgres(t)
	g, dir := NewWithT(t), t.TempDir()
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "schema.sql"), []byte(`
		CREATE TABLE orders (item text PRIMARY KEY, billed bool DEFAULT false);
		CREATE TABLE invoices (id serial PRIMARY KEY, item text, code text, at timestamptz DEFAULT now());`), 0o600)).To(Succeed())
	options.Config, options.Runtime = filepath.Join(dir, "racelab.yaml"), "process"
	g.Expect(os.WriteFile(options.Config, fmt.Appendf(nil, `
operator: {command: [%[1]q, serve, %s], env: {POSTGRES_URL: "${POSTGRES_URL}"}}
postgres: {init: [schema.sql]}
settle: {patience: 1s, deadline: 4s, timeout: 20s}
workloads: [{name: order, steps: [{exec: [%[1]q, order, tea]}]}]
%[3]s`, self, design, extra), 0o600)).To(Succeed())
	options.Progress = t.Output()
	result, err := explore.Run(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	return result
}

func TestAwkwardButSoundServicesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	for design, extra := range map[string]string{
		"polling":   "invariants: [{always: 'size(rows.invoices) <= rows.orders.filter(o, o.billed).size()'}]",
		"timer":     "",
		"heartbeat": "ignore: [{kind: invoices, path: at}]\npatterns: [partition, latency]",
	} {
		t.Run(design, func(t *testing.T) {
			t.Parallel()
			result := exploreService(t, design, extra, explore.Options{})
			NewWithT(t).Expect(result).To(explore.FindNothing())
		})
	}
}

func TestFlawedServicesAreCaught(t *testing.T) {
	t.Parallel()
	for design, damage := range map[string]string{
		"two-commits": "invoices row * should not be there (2 instead of 1)",
		"brittle":     "operator exited by itself",
		"heartbeat":   "never stops writing: at of invoices row",
	} {
		t.Run(design, func(t *testing.T) {
			t.Parallel()
			result := exploreService(t, design, "patterns: [lost-reply]", explore.Options{})
			NewWithT(t).Expect(result.Findings).To(ConsistOf(And(
				HaveField("String()", ContainSubstring(damage)), HaveField("Reproduced.Hits", 3))), result.String())
		})
	}
}

func TestAFaultWaitsForAReadThatComesAfterTheStateIsRight(t *testing.T) {
	t.Parallel()
	result := exploreService(t, "late-read", "patterns: [failed-read]", explore.Options{})
	NewWithT(t).Expect(result.Findings).To(ConsistOf(HaveField("String()", ContainSubstring("operator exited by itself"))), result.String())
}

func TestABudgetListsWhatItCut(t *testing.T) {
	t.Parallel()
	g, result := NewWithT(t), exploreService(t, "polling", "", explore.Options{Budget: time.Millisecond})
	g.Expect(result.String()).To(And(ContainSubstring("the budget ran out: order/crash/1, order/lost-reply/1"), MatchRegexp(`judged 0 of \d+ plans`)))
	g.Expect(result.String()).To(MatchRegexp(`\n[01] plans? in .* 0 skipped, .*; \d+ plans left, which would take about .*\n$`))
	g.Expect(result.Passed()).To(BeFalse())
}
