package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

// Finding is one kind of damage, with the plans that show it.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID    string        `json:"id"`
	Level history.Level `json:"level"`
	// Check names the check that is broken.
	Check string `json:"check"`
	// Summary names the damaged object and field, and the fault.
	Summary string `json:"summary"`
	// Scenarios are ids. The first speaks for all.
	Scenarios []string `json:"scenarios"`
	// Plan is the path of the first one's plan, under the output folder.
	Plan string `json:"plan,omitempty"`
}

func (f Finding) validate() error {
	switch {
	case f.ID == "":
		return errors.New("it has no id")
	case f.Level != history.LevelError && f.Level != history.LevelWarning:
		return fmt.Errorf("%q is no level", f.Level)
	}
	return checkLocal(f.Plan)
}

func compareLevels(a, b Finding) int {
	rank := map[history.Level]int{history.LevelWarning: 1}
	return rank[a.Level] - rank[b.Level]
}

// errorsFirst returns a copy that is never nil.
func errorsFirst(findings []Finding) []Finding {
	sorted := append([]Finding{}, findings...)
	slices.SortStableFunc(sorted, compareLevels)
	return sorted
}

// unite merges the findings of one id, in an order that depends on the scenarios
// alone. The gravest, and then the earliest, speaks for the others.
func unite(findings []Finding, scenarios []Scenario) []Finding {
	places := map[string]int{}
	for i, s := range slices.Backward(scenarios) {
		places[s.ID] = i - len(scenarios) // An unknown id comes last.
	}
	inOrder := func(a, b string) int { return cmp.Or(places[a]-places[b], compareIDs(a, b)) }
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(compareLevels(a, b), inOrder(a.first(), b.first()), strings.Compare(a.ID, b.ID),
			cmp.Compare(len(a.Plan), len(b.Plan)), strings.Compare(a.Plan, b.Plan), strings.Compare(a.Summary, b.Summary))
	})
	var united []Finding
	all := map[string][]string{}
	for _, f := range findings {
		if _, known := all[f.ID]; !known {
			united = append(united, f)
		}
		all[f.ID] = append(all[f.ID], f.Scenarios...)
	}
	for i, f := range united {
		others := slices.DeleteFunc(all[f.ID], func(id string) bool { return id == f.first() })
		slices.SortFunc(others, inOrder)
		united[i].Scenarios = append(append([]string{}, f.Scenarios[:min(len(f.Scenarios), 1)]...), slices.Compact(others)...)
	}
	return united
}

func (f Finding) first() string {
	if len(f.Scenarios) == 0 {
		return ""
	}
	return f.Scenarios[0]
}

// shownBy returns the violations and warnings of a run that are of the finding's check.
func (f Finding) shownBy(s Scenario) []invariants.Violation {
	return slices.DeleteFunc(slices.Concat(s.Violations, s.Warnings), func(v invariants.Violation) bool { return v.Invariant != f.Check })
}

// runs returns the position in scenarios of a run for each of the finding's ids
// that has one. Of several it takes the first that shows the finding.
func (f Finding) runs(scenarios []Scenario) []int {
	chosen := map[string]int{}
	for _, id := range f.Scenarios {
		chosen[id] = -1
	}
	for i, s := range scenarios {
		if at, listed := chosen[s.ID]; listed && (at < 0 || len(f.shownBy(scenarios[at])) == 0 && len(f.shownBy(s)) > 0) {
			chosen[s.ID] = i
		}
	}
	var runs []int
	for _, id := range f.Scenarios {
		if chosen[id] >= 0 {
			runs = append(runs, chosen[id])
		}
	}
	return runs
}

// unexplained returns a test for the scenarios that need a look, and that no
// finding speaks for.
func (r Results) unexplained() func(Scenario) bool {
	type listing struct {
		id    string
		level history.Level
	}
	listed := map[listing]bool{}
	for _, f := range r.Findings {
		for _, id := range f.Scenarios {
			listed[listing{id, f.Level}] = true
		}
	}
	return func(s Scenario) bool {
		if s.Surprise() {
			return s.Verdict != invariants.Violated || !listed[listing{s.ID, history.LevelError}]
		}
		return len(s.Warnings) > 0 && !listed[listing{s.ID, history.LevelWarning}]
	}
}

// findingTotals counts the findings, to follow the count of plans.
func (r Results) findingTotals() string {
	if len(r.Findings) == 0 {
		return ""
	}
	counts := map[history.Level]int{}
	for _, f := range r.Findings {
		counts[f.Level]++
	}
	return fmt.Sprintf("; findings: %s, %s", count(counts[history.LevelError], "error"), count(counts[history.LevelWarning], "warning"))
}

func (f Finding) heading() string { return fmt.Sprintf("%s %s: %s", f.Level, f.ID, f.Summary) }

// details gives the evidence of the first plan, and names the others.
func (f Finding) details(scenarios []Scenario) string {
	lines := []string{"check: " + f.Check, "plans: " + few(f.Scenarios)}
	if runs := f.runs(scenarios); len(runs) > 0 {
		s := scenarios[runs[0]]
		for _, v := range f.shownBy(s) {
			lines = append(lines, v.String())
		}
		if replays := s.replays(); replays != "" {
			lines = append(lines, "reproduced in "+replays)
		}
		if s.Rerun != "" {
			lines = append(lines, "run it again: "+s.Rerun)
		}
	}
	return strings.Join(lines, "\n")
}
