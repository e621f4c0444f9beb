package suites

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/suite/settings"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

const (
	resultEntry = "racelab result"
	// patience bounds a scenario, beyond a soak's duration. Most take a second or two.
	patience = 3 * time.Minute
)

var (
	run      settings.Settings
	terminal io.Writer = os.Stdout
	// planned has an entry, with no verdict yet, for each run of each scenario.
	planned []reports.Scenario
	host    *fixtures.Host
)

func TestScenarios(t *testing.T) {
	chosen, err := configure(t.Context())
	stage := os.Getenv(settings.StageVariable)
	if err == nil && stage == settings.Prepare {
		pipe := os.NewFile(settings.RacesFD, "races")
		_, err = fmt.Fprintln(pipe, strings.Join(racesOf(chosen), " "))
		err = errors.Join(err, pipe.Close())
	}
	if err == nil && stage != settings.Run {
		ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGINT, syscall.SIGTERM)
		err = fixtures.Prepare(ctx, hostOptions(), programsOf(chosen)...)
		stop()
	}
	if stage == settings.Prepare {
		exitPrepared(len(chosen), err)
	}
	if err != nil {
		t.Fatal(err)
	}
	if stage == settings.Run {
		attach()
	} else {
		claimOutput(t, racesOf(chosen))
	}
	declareAll(chosen)
	RegisterFailHandler(Fail)
	RunSpecs(t, "racelab")
}

func configure(ctx context.Context) ([]scenario, error) {
	var err error
	if run, err = settings.Read(); err != nil {
		return nil, err
	}
	if !run.Seeded {
		run.Seed = GinkgoRandomSeed()
	}
	if !filepath.IsAbs(run.Out) {
		run.Out = filepath.Join("..", run.Out)
	}
	chosen, err := selected()
	if err != nil {
		return nil, err
	}
	var note string
	run.Runtime, note, err = runner.Choose(ctx, run.Runtime)
	if note != "" {
		fmt.Fprintln(terminal, note)
	}
	return chosen, err
}

func racesOf(chosen []scenario) []string {
	var names []string
	for _, s := range chosen {
		names = append(names, s.race.name)
	}
	return slices.Compact(names)
}

// claimOutput holds the output folder when no command behind make does.
func claimOutput(t *testing.T, races []string) {
	var folder *output.Folder
	t.Cleanup(func() { NewWithT(t).Expect(folder.Release()).To(Succeed()) })
	SynchronizedBeforeSuite(func() { folder = must(output.Claim(run.Out, races...)) }, func() {})
}

// exitPrepared leaves without the test runner's own verdict, since no test ran.
func exitPrepared(scenarios int, err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "racelab:", err)
		syscall.Exit(2)
	}
	fmt.Fprintf(terminal, "scenarios to run: %d (runtime %s, seed %d)\n", scenarios*run.Repeat, run.Runtime, run.Seed)
	syscall.Exit(0)
}

// attach takes up the files that the command behind make passes down.
func attach() {
	syscall.CloseOnExec(settings.TerminalFD)
	syscall.CloseOnExec(settings.LifelineFD)
	terminal = os.NewFile(settings.TerminalFD, "terminal")
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(settings.LifelineFD, "lifeline"))
		os.Exit(2) // Our servers die with us, and the next run removes the rest.
	}()
}

func hostOptions() fixtures.HostOptions {
	return fixtures.HostOptions{Runtime: run.Runtime, Progress: terminal}
}

// sharedHost starts this process's host on first use.
func sharedHost(ctx context.Context) (_ *fixtures.Host, err error) {
	if host == nil {
		host, err = fixtures.NewHost(ctx, hostOptions())
	}
	return host, err
}

func (s scenario) declare(repeat int) {
	result := reports.Scenario{
		ID: s.id(), Run: repeat, Subject: s.race.kind, Seed: run.Seed + int64(repeat-1), Runtime: run.Runtime,
		Order:  1 + slices.IndexFunc(scenarios, func(other scenario) bool { return other.id() == s.id() }),
		Expect: invariants.Held, ExpectViolated: s.violates, History: s.id() + "/history.jsonl",
	}
	result.Rerun = fmt.Sprintf("make %s FOCUS='^%s$' RUNTIME=%s SEED=%d", s.target(), regexp.QuoteMeta(s.id()), run.Runtime, result.Seed)
	if s.violates != held {
		result.Expect = invariants.Violated
	}
	text, labels, timeout := s.id(), Label(s.race.name), patience
	if run.Repeat > 1 {
		text, result.History = fmt.Sprintf("%s run %d", text, repeat), fmt.Sprintf("%s/run-%d/history.jsonl", s.id(), repeat)
	}
	if s.race.extended {
		labels = append(labels, "extended")
	}
	if s.schedule == soak {
		labels, timeout = append(labels, soak), patience+run.Duration
	}
	planned = append(planned, result)
	It(text, labels, SpecTimeout(timeout), func(ctx SpecContext) { s.play(ctx, result) })
}

// publish sends a result to the process that writes the report.
func publish(result reports.Scenario) {
	AddReportEntry(resultEntry, history.ValueOf(result).String(), ReportEntryVisibilityNever)
	work := ""
	if run.Set == settings.Soak {
		work = fmt.Sprintf("; %d calls succeeded, %d faults fired", result.Calls.OK, result.Faults.Fired)
	}
	fmt.Fprintf(terminal, "%5.1fs  %-52s %s%s\n", result.Seconds, result.ID, result.Outcome(), work)
}

var _ = AfterSuite(func(ctx SpecContext) {
	if host != nil {
		Expect(host.Close(ctx)).To(Succeed())
	}
})

var _ = ReportAfterSuite("write the reports", func(report Report) {
	results := reports.Results{Seed: run.Seed, Runtime: run.Runtime}
	for _, spec := range report.SpecReports {
		for _, entry := range spec.ReportEntries {
			if entry.Name == resultEntry {
				var result reports.Scenario
				Expect(json.Unmarshal([]byte(entry.StringRepresentation()), &result)).To(Succeed())
				results.Scenarios = append(results.Scenarios, result)
			}
		}
	}
	slices.SortStableFunc(results.Scenarios, func(a, b reports.Scenario) int { return cmp.Or(a.Order-b.Order, a.Run-b.Run) })
	reports.Print(terminal, results)
	if missing := notRun(results.Scenarios); len(missing) > 0 && !report.SuiteSucceeded {
		fmt.Fprintf(terminal, "The run ended early, and %d scenarios did not run.\n", len(missing))
		results.Scenarios = append(results.Scenarios, missing...)
	}
	Expect(reports.Write(run.Out, results)).To(Succeed())
	fmt.Fprintln(terminal, "report:", must(filepath.Abs(filepath.Join(run.Out, "index.html"))))
	if report.SuiteSucceeded && !results.Passed() {
		fmt.Fprintln(terminal, "Every scenario was skipped, which is no pass.")
		Fail("every scenario was skipped")
	}
})

func notRun(finished []reports.Scenario) []reports.Scenario {
	var missing []reports.Scenario
	for _, result := range planned {
		if !slices.ContainsFunc(finished, func(other reports.Scenario) bool { return other.ID == result.ID && other.Run == result.Run }) {
			result.History = ""
			result.Record(invariants.Judgement{Verdict: invariants.Error, Reason: "the run ended before this scenario"}, nil)
			missing = append(missing, result)
		}
	}
	return missing
}
