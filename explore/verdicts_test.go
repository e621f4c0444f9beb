package explore_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
)

// ledger is a service that should add one row for each request. Its design says
// what it does about an error.
type ledger struct {
	database *pgxpool.Pool
	design   string
	failed   atomic.Bool
}

func serveLedger(database *pgxpool.Pool, design string) error {
	l := &ledger{database: database, design: design}
	if _, err := os.MkdirTemp(".", "run-"); err != nil { // A test can count its starts.
		return err
	}
	return (&http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: l, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	add := func(ctx context.Context) error {
		_, err := l.database.Exec(ctx, "SELECT note('sale')")
		return err
	}
	switch {
	case l.design == "idle":
	case l.design == "reading":
		_, _ = l.database.Exec(r.Context(), "SELECT count(*) FROM event")
	case l.failed.Load():
		w.WriteHeader(http.StatusInternalServerError)
	case add(r.Context()) == nil:
	case l.design == "late":
		time.AfterFunc(time.Second, func() { _ = add(context.Background()) }) //nolint:contextcheck // It outlasts the request.
	case l.design == "slow":
		go wait.PollUntilContextCancel(context.Background(), 6*time.Second, false, func(ctx context.Context) (bool, error) { //nolint:contextcheck,errcheck // It outlasts the request.
			return add(ctx) == nil, nil
		})
	case l.design == "wedged":
		w.WriteHeader(http.StatusInternalServerError)
		l.failed.Store(true)
	case l.design == "deaf":
		l.failed.Store(true)
	case l.design == "moody" && os.Mkdir("failed", 0o700) != nil: // It is not the first to meet an error.
		w.Header().Set("Content-Length", "0") // It answers first, or the step would be taken again.
		_ = http.NewResponseController(w).Flush()
		os.Exit(1)
	case l.design == "moody":
		_ = add(r.Context())
	}
}

func callLedger(ctx context.Context, port string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:"+port, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func exploreLedger(t *testing.T, dir, design, extra string) explore.Result {
	t.Helper()
	return exploreLedgerWith(t, dir, design, "patterns: [lost-reply]\nsettle: {patience: 600ms, deadline: 2s, timeout: 8s}\n"+extra)
}

// exploreLedgerWith also makes sure that each stored history gives the reported verdict.
func exploreLedgerWith(t *testing.T, dir, design, keys string) explore.Result {
	t.Helper()
	labtest.NeedPostgres(t)
	g, config, out := NewWithT(t), filepath.Join(dir, "racelab.yaml"), filepath.Join(dir, "out")
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	// A table of this name is the user's, and a function may write.
	g.Expect(os.WriteFile(filepath.Join(dir, "schema.sql"), []byte(`CREATE TABLE event (id serial PRIMARY KEY, what text);
		CREATE FUNCTION note(text) RETURNS void LANGUAGE sql AS 'INSERT INTO event (what) VALUES ($1)';`), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(config, fmt.Appendf(nil, `
operator: {command: [%[1]q, ledger, %[2]s], env: {POSTGRES_URL: "${POSTGRES_URL}", PORT: "${PORT_1}"}, readyPort: "${PORT_1}"}
postgres: {init: [schema.sql]}
references: 2
workloads: [{name: w, steps: [{exec: [%[1]q, call, "${PORT_1}"]}]}]
%[3]s`, self, design, keys), 0o600)).To(Succeed())
	result, err := explore.Run(t.Context(), explore.Options{Config: config, Out: out, Runtime: "process", Progress: t.Output()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Log(result)
	for _, s := range result.Scenarios {
		h, err := history.Load(filepath.Join(out, s.History))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(invariants.Judge(t.Context(), h).Verdict).To(Equal(s.Verdict), s.ID)
	}
	return result
}

func TestAFaultsDamageIsFoundHoweverItShows(t *testing.T) {
	t.Parallel()
	for design, check := range map[string]string{"wedged": "steps-succeed", "deaf": "recovers"} {
		t.Run(design, func(t *testing.T) {
			t.Parallel()
			NewWithT(t).Expect(exploreLedger(t, t.TempDir(), design, "").Findings).To(ConsistOf(And(HaveField("Check", check), HaveField("Reproduced.Hits", 3))))
		})
	}
}

func TestALateRetryIsWaitedForAndARerunLeavesNothingOfIt(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	found := exploreLedger(t, dir, "late", "").Findings
	g.Expect(found).To(ConsistOf(HaveField("Summary", ContainSubstring("event row * should not be there"))))
	plan := filepath.Join(found[0].Dir, "plan.yaml")
	g.Expect(plan).To(BeARegularFile())

	g.Expect(exploreLedger(t, dir, "trusting", "")).To(explore.FindNothing())
	g.Expect(os.Stat(plan)).Error().To(MatchError(fs.ErrNotExist))
}

func TestASlowRetryIsAFindingOnlyPastADeadlineThatTheUserSet(t *testing.T) {
	t.Parallel()
	for settle, want := range map[string]OmegaMatcher{
		"{patience: 600ms}":               BeEmpty(),
		"{patience: 600ms, deadline: 2s}": ConsistOf(HaveField("Summary", ContainSubstring("event row * is missing"))),
	} {
		t.Run(settle, func(t *testing.T) {
			t.Parallel()
			g, result := NewWithT(t), exploreLedgerWith(t, t.TempDir(), "slow", "patterns: [failed-write]\nsettle: "+settle)
			g.Expect(result.Problems).To(BeEmpty())
			g.Expect(result.Findings).To(want)
		})
	}
}

func TestAReplayWithOtherDamageIsNoHitAndItsExitCounts(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(exploreLedger(t, t.TempDir(), "moody", "").Findings).To(ConsistOf(
		And(HaveField("Check", "matches-reference"), HaveField("Reproduced.Hits", 0), HaveField("Random", Not(BeEmpty()))),
		HaveField("Check", "keeps-running")))
}

func TestASearchIsResumedOnlyWithTheSameInputs(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	first := exploreLedger(t, dir, "late", "")
	starts := func() []string {
		found, _ := filepath.Glob(filepath.Join(dir, "run-*"))
		return found
	}
	before := starts()
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: filepath.Join(dir, "out"), Runtime: "process", Resume: true}
	again, err := explore.Run(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(again.Results.Findings).To(Equal(first.Results.Findings))
	g.Expect(starts()).To(Equal(before), "every run had ended")

	g.Expect(os.WriteFile(filepath.Join(dir, "schema.sql"), []byte("CREATE TABLE event (id int)"), 0o600)).To(Succeed())
	g.Expect(explore.Run(t.Context(), options)).Error().To(MatchError(ContainSubstring("the script schema.sql has changed")))
	g.Expect(filepath.Join(first.Findings[0].Dir, "history.jsonl")).To(BeARegularFile(), "a refusal removes nothing")
}

func TestWhatProvesNothingIsNoPass(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ design, extra, problem string }{
		{"idle", "", "the operator wrote nothing"},
		{"reading", "", "no plan ran"},
		{"trusting", "invariants: [{name: sales, always: \"rows.event.all(e, e.reason == 'sale')\"}]", "reason"},
	} {
		t.Run(c.design, func(t *testing.T) {
			t.Parallel()
			g, result := NewWithT(t), exploreLedger(t, t.TempDir(), c.design, c.extra)
			g.Expect(result.Findings).To(BeEmpty())
			g.Expect(result.Problems).To(ContainElement(ContainSubstring(c.problem)))
		})
	}
}
