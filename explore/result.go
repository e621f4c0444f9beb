package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"

	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Result is the outcome of an exploration or a replay.
type Result struct {
	// Results has one scenario for each plan, as results.json does.
	reports.Results
	// Findings has one entry for each kind of damage.
	Findings []Finding
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int
	// Notes tell what weakened the exploration.
	Notes []string
	// Problems tell why it proves too little to pass.
	Problems []string
	Elapsed  time.Duration
}

// Finding is a group of plans that show the same damage. The first speaks for all.
type Finding struct {
	// Plans are ids.
	Plans []string
	// Fault and Steps are those of the shortened plan, in plain words.
	Fault      string
	Steps      []string
	Violations []invariants.Violation
	Reproduced reports.Reproduced
	// Dir holds plan.yaml, history.html and the logs. It is empty without Options.Out.
	Dir string
	// Spec is a Ginkgo test that fails until the race is fixed.
	Spec string
}

// Passed reports whether there is neither a finding nor a problem.
func (r Result) Passed() bool { return r.Format != 0 && len(r.Findings)+len(r.Problems) == 0 }

// FindNothing matches a [Result] that passed.
func FindNothing() types.GomegaMatcher {
	return gcustom.MakeMatcher(func(r Result) (bool, error) { return r.Passed(), nil }).
		WithTemplate("Expected the exploration {{.To}} find nothing:\n{{.Actual}}")
}

func (x *explorer) report(surveys []survey) (Result, error) {
	r := Result{Results: reports.Results{Format: reports.Format, Runtime: x.host.Runtime()}, Pruned: map[string]int{}, Elapsed: time.Since(x.began)}
	var entries []*entry
	for _, s := range surveys {
		entries, r.Notes = append(entries, s.entries...), append(r.Notes, s.notes...)
		for reason, count := range s.pruned {
			r.Pruned[reason] += count
		}
	}
	var errs []error
	for _, e := range entries {
		scenario, err := x.scenarioOf(e)
		r.Scenarios, errs = append(r.Scenarios, scenario), append(errs, err)
	}
	for _, group := range byDamage(entries) {
		finding, err := x.findingOf(group)
		r.Findings, errs = append(r.Findings, finding), append(errs, err)
	}
	r.Problems = x.problemsOf(entries)
	if x.options.Out != "" {
		errs = append(errs, reports.Write(x.out, r.Results))
	}
	return r, errors.Join(errs...)
}

func (x *explorer) scenarioOf(e *entry) (reports.Scenario, error) {
	s := reports.Scenario{
		ID: e.id, Order: e.order, Subject: x.subject(), Runtime: x.host.Runtime(), Expect: invariants.Held, Seconds: e.seconds,
	}
	s.Record(e.Judgement, nil)
	s.Observations = []string{e.Fault.String() + "."}
	if e.ran {
		s.History = path.Join(e.id, "history.jsonl")
	}
	if !e.isViolated() {
		return s, nil
	}
	s.Plan, s.Reproduced = path.Join(e.id, "plan.yaml"), &e.reproduced
	dir := filepath.Join(x.out, e.id)
	s.Rerun = "racelab replay " + shellWord(filepath.Join(dir, "plan.yaml"))
	plan := e.pinned
	plan.Config = configPaths(dir, x.config.Path)
	text, err := plan.Marshal()
	if err != nil {
		return s, err
	}
	return s, os.WriteFile(filepath.Join(dir, "plan.yaml"), text, 0o644)
}

// configPaths finds the config after the project was moved with dir, or dir alone.
func configPaths(dir, config string) []string {
	dir, _ = filepath.Abs(dir)
	relative, err := filepath.Rel(dir, config)
	if err != nil {
		return []string{config}
	}
	return []string{relative, config}
}

func shellWord(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-", r)
	}) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

func (x *explorer) findingOf(group []*entry) (Finding, error) {
	// The steadiest plan makes the best test.
	first := slices.MaxFunc(group, func(a, b *entry) int { return cmp.Compare(a.reproduced.Hits, b.reproduced.Hits) })
	f := Finding{Plans: []string{first.id}, Fault: first.pinned.Fault.String(), Violations: first.Violations, Reproduced: first.reproduced}
	for _, e := range group {
		f.Plans = withOnce(f.Plans, e.id)
	}
	for _, step := range first.pinned.Steps {
		f.Steps = append(f.Steps, step.String())
	}
	var err error
	if f.Spec, err = specOf(first.pinned, x.config.Path); err != nil || x.options.Out == "" {
		return f, err
	}
	f.Dir = filepath.Join(x.out, first.id)
	if err := os.MkdirAll(filepath.Dir(f.specPath()), 0o750); err != nil {
		return f, err
	}
	return f, os.WriteFile(f.specPath(), []byte(f.Spec), 0o644)
}

// specPath is under testdata, so that `go test ./...` passes over it.
func (f Finding) specPath() string { return filepath.Join(f.Dir, "testdata", "race_test.go") }

func (x *explorer) problemsOf(entries []*entry) []string {
	var problems []string
	var judged, unfired int
	byReason := map[string][]string{}
	for _, e := range entries {
		switch {
		case e.Verdict == invariants.Error || e.Verdict == invariants.Inconclusive:
			reason := string(e.Verdict) + ": " + e.Reason
			byReason[reason] = append(byReason[reason], e.id)
		case e.Verdict != invariants.Skipped:
			judged++
		case e.Reason == neverFired:
			unfired++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		problems = append(problems, few(byReason[reason])+": "+reason)
	}
	switch {
	case float64(unfired) > x.config.MaxSkipped*float64(judged+unfired):
		problems = append(problems, fmt.Sprintf("the fault never fired in %d of %d plans, which is more than maxSkipped (%g) allows", unfired, judged+unfired, x.config.MaxSkipped))
	case judged == 0 && len(problems) == 0 && (x.options.Shards <= 1 || slices.ContainsFunc(entries, func(e *entry) bool { return e.cut })):
		problems = append(problems, "no plan ran, so nothing was shown")
	}
	return problems
}

func few(ids []string) string {
	if len(ids) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:3], ", "), len(ids)-3)
	}
	return strings.Join(ids, ", ")
}

// String is the report for a terminal.
func (r Result) String() string {
	var out strings.Builder
	for i, f := range r.Findings {
		fmt.Fprintf(&out, "\nFinding %d of %d: %s\n", i+1, len(r.Findings), f)
	}
	counts, skipped := map[invariants.Verdict]int{}, map[string][]string{}
	for _, s := range r.Scenarios {
		if counts[s.Verdict]++; s.Verdict == invariants.Skipped {
			skipped[s.Reason] = append(skipped[s.Reason], s.ID)
		}
	}
	out.WriteString("\n")
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(&out, "skipped, since %s: %s\n", reason, strings.Join(skipped[reason], ", "))
	}
	pruned := 0
	for _, reason := range slices.Sorted(maps.Keys(r.Pruned)) {
		pruned += r.Pruned[reason]
		fmt.Fprintf(&out, "pruned %d, since %s\n", r.Pruned[reason], reason)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "note: %s\n", note)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&out, "PROBLEM: %s\n", problem)
	}
	fmt.Fprintf(&out, "%d plans in %s: %d held, %d violated, %d skipped, %d undecided; %d pruned; findings: %d\n",
		len(r.Scenarios), r.Elapsed.Round(time.Second), counts[invariants.Held], counts[invariants.Violated], counts[invariants.Skipped],
		counts[invariants.Error]+counts[invariants.Inconclusive], pruned, len(r.Findings))
	return terminal.Printable(out.String())
}

// String tells the finding in plain words.
func (f Finding) String() string {
	lines := []string{f.Plans[0]}
	for i, step := range f.Steps {
		lines = append(lines, fmt.Sprintf("%d. %.200s", i+1, step))
	}
	lines = append(lines, f.Fault+".", "")
	for _, violation := range f.Violations {
		lines = append(lines, strings.Split(violation.String(), "\n")...)
	}
	lines = append(lines, "", fmt.Sprintf("Reproduced in %d of %d replays.", f.Reproduced.Hits, f.Reproduced.Runs))
	if len(f.Plans) > 1 {
		lines = append(lines, "The same damage: "+strings.Join(f.Plans[1:], ", "))
	}
	if f.Dir != "" {
		lines = append(lines, "Diagram:  "+filepath.Join(f.Dir, "history.html"),
			"Replay:   racelab replay "+shellWord(filepath.Join(f.Dir, "plan.yaml")), "Its test: "+f.specPath())
	}
	return strings.ReplaceAll(strings.Join(lines, "\n  "), "\n  \n", "\n\n")
}
