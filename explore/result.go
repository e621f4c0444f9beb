package explore

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Result is the outcome of an exploration or a replay.
type Result struct {
	// Results has one scenario for each plan, as results.json does.
	reports.Results
	// Findings has one entry for each kind of damage, errors first. A warning is
	// among them under [Options.Strict], and otherwise among Warnings.
	Findings, Warnings []Finding
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int
	// Coverage tells what was varied, and what was left uncompared.
	Coverage []string
	// Notes tell what weakened the exploration.
	Notes []string
	// Problems tell why it proves too little to pass.
	Problems []string
	Elapsed  time.Duration
}

// Finding is a group of plans that show the same damage. The first speaks for all.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID    string
	Level history.Level
	// Check names the check that is broken. Summary names the damage and the fault.
	Check, Summary string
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
	// Spec is a Ginkgo test that fails until the bug is fixed.
	Spec string
}

// Passed reports whether there is neither a finding nor a problem.
func (r Result) Passed() bool { return r.Format != 0 && len(r.Findings)+len(r.Problems) == 0 }

// FindNothing matches a [Result] that passed.
func FindNothing() types.GomegaMatcher {
	return gcustom.MakeMatcher(func(r Result) (bool, error) { return r.Passed(), nil }).
		WithTemplate("Expected the exploration {{.To}} find nothing:\n{{.Actual}}")
}

// String is the report for a terminal.
func (r Result) String() string {
	var out strings.Builder
	for i, f := range r.Findings {
		fmt.Fprintf(&out, "\nFinding %d of %d: %s\n", i+1, len(r.Findings), f)
	}
	for i, f := range r.Warnings {
		fmt.Fprintf(&out, "\nWarning %d of %d: %s\n", i+1, len(r.Warnings), f)
	}
	counts, skipped := map[invariants.Verdict]int{}, map[string][]string{}
	for _, s := range r.Scenarios {
		if counts[s.Verdict]++; s.Verdict == invariants.Skipped {
			skipped[s.Reason] = append(skipped[s.Reason], s.ID)
		}
	}
	out.WriteString("\n")
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(&out, "skipped, since %s: %s\n", reason, search.Few(skipped[reason]))
	}
	pruned := 0
	for _, reason := range slices.Sorted(maps.Keys(r.Pruned)) {
		pruned += r.Pruned[reason]
		fmt.Fprintf(&out, "pruned %d, since %s\n", r.Pruned[reason], reason)
	}
	for _, line := range slices.Concat(r.Coverage, r.depths()) {
		fmt.Fprintln(&out, line)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "note: %s\n", note)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&out, "PROBLEM: %s\n", problem)
	}
	fmt.Fprintf(&out, "%d plans in %s: %d held, %d violated, %d skipped, %d undecided; %d pruned; findings: %d",
		len(r.Scenarios), r.Elapsed.Round(time.Second), counts[invariants.Held], counts[invariants.Violated], counts[invariants.Skipped],
		counts[invariants.Error]+counts[invariants.Inconclusive], pruned, len(r.Findings))
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&out, ", warnings: %d", len(r.Warnings))
	}
	return terminal.Printable(out.String() + "\n")
}

// depths tells how far the search got with one fault, and with two.
func (r Result) depths() []string {
	var proposed, cut [2]int
	for _, s := range r.Scenarios {
		if _, patterns, _ := strings.Cut(s.ID, "/"); !strings.Contains(patterns, "reference") {
			depth := min(strings.Count(patterns, "+"), 1)
			if proposed[depth]++; s.Reason == trial.ErrBudget.Error() {
				cut[depth]++
			}
		}
	}
	var parts []string
	for depth, name := range []string{"one fault", "a second fault in the recovery"} {
		if proposed[depth] > 0 {
			parts = append(parts, fmt.Sprintf("%d of %d plans with %s", proposed[depth]-cut[depth], proposed[depth], name))
		}
	}
	if len(r.Scenarios) < 2 || parts == nil {
		return nil
	}
	return []string{"reached " + strings.Join(parts, ", and ")}
}

// String tells the finding in plain words.
func (f Finding) String() string {
	lines := []string{fmt.Sprintf("%s (%s %s)", f.Plans[0], f.Level, f.ID)}
	for i, step := range f.Steps {
		lines = append(lines, fmt.Sprintf("%d. %.200s", i+1, step))
	}
	lines = append(lines, f.Fault+".", "")
	for _, violation := range f.Violations {
		lines = append(lines, strings.Split(violation.String(), "\n")...)
	}
	if lines = append(lines, ""); f.Reproduced.Runs == 0 {
		lines = append(lines, "There was no time left to replay it.")
	} else {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("Reproduced in %d of %d replays. %s", f.Reproduced.Hits, f.Reproduced.Runs, f.Random)))
	}
	if len(f.Plans) > 1 {
		lines = append(lines, "The same damage: "+search.Few(f.Plans[1:]))
	}
	if f.Dir != "" {
		lines = append(lines, "Diagram:  "+filepath.Join(f.Dir, "history.html"),
			"Replay:   "+replayCommand(f.Dir, f.Level == history.LevelWarning), "Its test: "+f.specPath())
	}
	return strings.ReplaceAll(strings.Join(lines, "\n  "), "\n  \n", "\n\n")
}

// specPath is under testdata, so that `go test ./...` passes over it.
func (f Finding) specPath() string { return filepath.Join(f.Dir, "testdata", "race_test.go") }
