package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// Finding is one kind of damage from one place in the program, with the plans that show it.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID string `json:"id"`
	// Related are the ids of other damage that seems to have the same cause.
	Related []string      `json:"related,omitempty"`
	Level   history.Level `json:"level"`
	// Check names the check that is broken.
	Check string `json:"check"`
	// Summary names the damaged object and field, and the fault.
	Summary string `json:"summary"`
	// Scenarios are ids. The first speaks for all.
	Scenarios []string `json:"scenarios"`
	// Plan is the path of the first one's plan, under the output folder.
	Plan string `json:"plan,omitempty"`
	// Source is the line of the first of Sites that has one.
	Source *Source `json:"source,omitempty"`
	Sites  []Site  `json:"sites,omitempty"`
	Story  Story   `json:"story,omitzero"`
	// Differences are those from the reference, with the gravest first.
	Differences []string `json:"differences,omitempty"`
	// Evidence, if set, stands for that of the first scenario's violation.
	Evidence []invariants.Evidence `json:"evidence,omitempty"`
	// Parting has the run's writes beside its reference's, from where they part.
	Parting []ComparedRow `json:"parting,omitempty"`
	// Known is set if the config lists it.
	Known *Known `json:"known,omitempty"`
	// Config is the path of racelab.yaml in its repository.
	Config string `json:"config,omitempty"`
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
// alone. The gravest, and then the earliest that was located, speaks for the others.
func unite(findings []Finding, scenarios []Scenario) []Finding {
	places := map[string]int{}
	for i, s := range slices.Backward(scenarios) {
		places[s.ID] = i - len(scenarios) // An unknown id comes last.
	}
	inOrder := func(a, b string) int { return cmp.Or(places[a]-places[b], compareIDs(a, b)) }
	findings = slices.Clone(findings)
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.ID)
	}
	for i := range findings {
		findings[i].ID = findingid.Place(findings[i].ID, ids)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(compareLevels(a, b), min(len(b.Sites), 1)-min(len(a.Sites), 1), inOrder(a.first(), b.first()), strings.Compare(a.ID, b.ID),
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
		return len(s.Warnings) > 0 && !listed[listing{s.ID, history.LevelWarning}] && !listed[listing{s.ID, history.LevelError}]
	}
}

// findingTotals counts the findings, to follow the count of plans.
func (r Results) findingTotals() string {
	if len(r.Findings) == 0 {
		return ""
	}
	counts, known := map[history.Level]int{}, 0
	for _, f := range r.Findings {
		counts[f.Level]++
		if f.Known != nil {
			known++
		}
	}
	totals := fmt.Sprintf("; findings: %s, %s", shorten.Count(counts[history.LevelError], "error"), shorten.Count(counts[history.LevelWarning], "warning"))
	if known > 0 {
		totals += fmt.Sprintf(", of which %d known", known)
	}
	return totals
}

func (f Finding) heading() string {
	heading := fmt.Sprintf("%s %s: %s", f.Level, f.ID, f.Summary)
	if f.Known != nil {
		return "known " + heading
	}
	return heading
}

// spokenBy returns the first finding for which the scenario speaks, or nil.
func (r Results) spokenBy(s Scenario) *Finding {
	for i, f := range r.Findings {
		if f.first() == s.ID && f.Plan == s.Plan && len(f.shownBy(s)) > 0 {
			return &r.Findings[i]
		}
	}
	return nil
}

// details gives the evidence of the first plan, and names the others.
func (f Finding) details(scenarios []Scenario) string {
	lines := []string{"check: " + f.Check, "plans: " + shorten.List(f.Scenarios, 5)}
	if f.Known != nil {
		lines = append(lines, "known: "+f.Known.Reason)
	}
	if story := f.Story.String(); story != "" {
		lines = append(lines, story)
	}
	for _, site := range f.Sites {
		lines = append(lines, site.String())
	}
	if runs := f.runs(scenarios); len(runs) > 0 {
		s := scenarios[runs[0]]
		for _, v := range f.shownBy(s) {
			if f.Evidence != nil {
				v.Summary, v.Evidence = f.Summary, f.Evidence
			}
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
