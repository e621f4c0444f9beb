package explore

import (
	"path/filepath"
	"time"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Result is the outcome of an exploration or a replay.
type Result struct {
	// Results has one scenario for each plan, the problems and the coverage, as results.json does.
	reports.Results
	// Findings has one entry for each cause, errors first. A warning is
	// among them under [Options.Strict], and otherwise among Warnings. Results.Findings
	// has them all, and the known ones, in the form that results.json does.
	Findings, Warnings []Finding
	// Known has those that the config lists, which are in neither.
	Known   []Finding
	Elapsed time.Duration

	isStrict bool
	// isPart tells that some plans were not run.
	isPart bool
}

// Finding is a group of plans that show like damage from one place in the program.
// The first speaks for all.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID string
	// Related are the ids of other damage that seems to have the same cause.
	Related []string
	Level   history.Level
	// Check names the check that is broken. Summary names the damage and the fault.
	Check, Summary string
	// Source is the line of the first of Sites that has one, or nil.
	Source *reports.Source
	Sites  []reports.Site
	Story  reports.Story
	// Differences are those from the reference, with the gravest first.
	Differences []string
	// Known is set if the config lists it.
	Known *reports.Known
	// Plans are ids.
	Plans []string
	// Fault and Steps are those of the shortened plan, in plain words.
	Fault      string
	Steps      []string
	Violations []invariants.Violation
	Reproduced reports.Reproduced
	// Random tells what went another way in a replay that did not show the damage.
	Random string
	// Dir holds plan.yaml, history.html and the logs. It is empty without Options.Out.
	Dir string
	// Spec is a Ginkgo test that fails until the bug is fixed, and Test a plain one.
	Spec, Test string
}

// Passed reports whether there is neither a finding nor a problem.
func (r Result) Passed() bool { return r.Format != 0 && r.Standing(r.isStrict) == reports.Pass }

// FindNothing matches a [Result] that passed.
func FindNothing() types.GomegaMatcher {
	return gcustom.MakeMatcher(func(r Result) (bool, error) { return r.Passed(), nil }).
		WithTemplate("Expected the exploration {{.To}} find nothing:\n{{.Actual}}")
}

// specPath and testPath are under testdata, so that `go test ./...` passes over them.
func (f Finding) specPath() string { return filepath.Join(f.Dir, "testdata", "race_test.go") }
func (f Finding) testPath() string { return filepath.Join(f.Dir, "testdata", "plain_test.go") }
