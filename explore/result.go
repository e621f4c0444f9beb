package explore

import (
	"cmp"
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
	// Findings has one entry for each cause, errors first. A warning is
	// among them under [Options.Strict], and otherwise among Warnings.
	Findings, Warnings []Finding
	// Known has those that the config lists, which are in neither.
	Known []Finding
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int
	// Coverage tells what was varied, and what was left uncompared.
	Coverage []string
	// Notes tell what weakened the exploration.
	Notes []string
	// Problems tell why it proves too little to pass.
	Problems []string
	Elapsed  time.Duration

	// isPart tells that some plans were not run.
	isPart bool
}

// Finding is a group of plans that show like damage from one place in the program.
// The first speaks for all.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID    string
	Level history.Level
	// Check names the check that is broken. Summary names the damage and the fault.
	Check, Summary string
	// Source is the line of the first of Sites that has one, or nil.
	Source *reports.Source
	Sites  []reports.Site
	Story  reports.Story
	// Differences are those from the reference, with the one that caused the others first.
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
	for _, f := range r.Known {
		fmt.Fprintf(&out, "\n%s: %s\n  %s\n", f.name(), f.Summary, cmp.Or(f.Known.Reason, "The config gives no reason."))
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
	for _, known := range r.Unseen {
		if r.isPart {
			fmt.Fprintf(&out, "note: the known finding %s no longer shows in the plans that ran, which are not all\n", known.ID)
		} else {
			fmt.Fprintf(&out, "note: %s\n", known.Unseen())
		}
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
	if len(r.Known) > 0 {
		fmt.Fprintf(&out, ", known: %d", len(r.Known))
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

func (f Finding) name() string {
	if f.Known != nil {
		return fmt.Sprintf("known %s %s", f.Level, f.ID)
	}
	return fmt.Sprintf("%s %s", f.Level, f.ID)
}

// String tells the finding in plain words.
func (f Finding) String() string {
	paragraphs := []string{fmt.Sprintf("%s (%s, %s)\n%s", f.Plans[0], f.name(), f.Check, f.Summary), f.Story.String()}
	for _, site := range f.Sites {
		paragraphs = append(paragraphs, site.String())
	}
	var steps []string
	for i, step := range f.Steps {
		steps = append(steps, fmt.Sprintf("Step %d: %.200s", i+1, step))
	}
	paragraphs = append(paragraphs, strings.Join(steps, "\n"), f.evidence(), f.whatNext())
	text := strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n", "\n  "), "\n  \n", "\n\n")
}

// evidence lists the differences beyond the summary's, and what else broke.
func (f Finding) evidence() string {
	const most = 7
	var lines []string
	violations := f.Violations
	if len(f.Differences) > 0 {
		violations = violations[1:]
		for _, d := range f.Differences[1:min(len(f.Differences), most+1)] {
			lines = append(lines, "Also: "+d)
		}
		if more := len(f.Differences) - 1 - most; more > 0 {
			lines = append(lines, fmt.Sprintf("Its page lists %d more.", more))
		}
	}
	for _, violation := range violations {
		if len(f.Differences) > 0 {
			lines = append(lines, fmt.Sprintf("Also (%s): %s", violation.Invariant, violation.Summary))
		} else {
			for line := range strings.SplitSeq(violation.String(), "\n") {
				lines = append(lines, fmt.Sprintf("%.400s", line)) // A logged stack is one long line.
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (f Finding) whatNext() string {
	lines := []string{"There was no time left to replay it."}
	if f.Reproduced.Runs > 0 {
		lines[0] = strings.TrimSpace(fmt.Sprintf("Reproduced in %d of %d replays. %s", f.Reproduced.Hits, f.Reproduced.Runs, f.Random))
	}
	if len(f.Plans) > 1 {
		lines = append(lines, "The same cause: "+search.Few(f.Plans[1:]))
	}
	if f.Dir != "" {
		lines = append(lines, "Page:      "+filepath.Join(f.Dir, "history.html"),
			"Replay:    "+replayCommand(f.Dir, f.Level == history.LevelWarning),
			fmt.Sprintf("Its test:  %s (for Ginkgo, %s)", f.testPath(), filepath.Base(f.specPath())))
	}
	level := ""
	if f.Level == history.LevelWarning {
		level = "level: warning, "
	}
	return strings.Join(append(lines, fmt.Sprintf("Accept it: known: [{id: %q, %sreason: ...}]", f.ID, level)), "\n")
}

// specPath and testPath are under testdata, so that `go test ./...` passes over them.
func (f Finding) specPath() string { return filepath.Join(f.Dir, "testdata", "race_test.go") }
func (f Finding) testPath() string { return filepath.Join(f.Dir, "testdata", "plain_test.go") }
