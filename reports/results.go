// Package reports turns verdicts into results.json, junit.xml, results.sarif, a
// terminal table and a page that shows each race. [Results.Standing] says whether they pass.
package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// Format is the version of results.json that this release writes.
const Format = 1

var verdicts = []invariants.Verdict{invariants.Violated, invariants.Held, invariants.Skipped, invariants.Inconclusive, invariants.Error}

// Results is the content of results.json.
type Results struct {
	Format    int        `json:"format"`
	Seed      int64      `json:"seed"`
	Runtime   string     `json:"runtime"`
	Scenarios []Scenario `json:"scenarios"`
	// Seeds lists the seeds of merged runs, if they differ.
	Seeds []int64 `json:"seeds,omitempty"`
	// Findings groups the plans of an exploration by the damage that they show.
	Findings []Finding `json:"findings,omitzero"`
	// Unseen are the config's known findings that did not show.
	Unseen []Known `json:"unseen,omitempty"`
	// Problems tell why an exploration proves too little to pass.
	Problems []Problem `json:"problems,omitzero"`
	Coverage Coverage  `json:"coverage,omitzero"`
	// Shards are the shares of a search that the results have.
	Shards []Shard `json:"shards,omitempty"`
}

// explored reports whether the results are of plans alone.
func (r Results) explored() bool {
	return (len(r.Scenarios) > 0 || r.Coverage.Pruned != nil || len(r.Problems) > 0) && !slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return !s.isPlan() })
}

// totals counts the scenarios by how they ended.
func (r Results) totals() string {
	all, expected := map[invariants.Verdict]int{}, map[invariants.Verdict]int{}
	surprises := 0
	for _, s := range r.Scenarios {
		all[s.Verdict]++
		if s.Surprise() {
			surprises++
		} else {
			expected[s.Verdict]++
		}
	}
	if r.explored() {
		return fmt.Sprintf("%s: %d violated, %d held, %d skipped, %d inconclusive, %s", shorten.Count(len(r.Scenarios), "plan"), all[invariants.Violated],
			all[invariants.Held], all[invariants.Skipped], all[invariants.Inconclusive], shorten.Count(all[invariants.Error], "error")) + r.findingTotals() + r.problemTotals()
	}
	return fmt.Sprintf("%d caught as expected, %d held, %d skipped; surprises: %d",
		expected[invariants.Violated], expected[invariants.Held], expected[invariants.Skipped], surprises)
}

// runtimeAndSeed names the runtime and the seed.
func (r Results) runtimeAndSeed() string {
	if len(r.Seeds) > 1 {
		return fmt.Sprintf("runtime %s, seeds %s", r.Runtime, strings.Trim(fmt.Sprint(r.Seeds), "[]"))
	}
	return fmt.Sprintf("runtime %s, seed %d", r.Runtime, r.Seed)
}

// arranged returns the scenarios by race, and then in the suite's order.
func arranged(scenarios []Scenario) []Scenario {
	sorted := append([]Scenario{}, scenarios...)
	slices.SortStableFunc(sorted, func(a, b Scenario) int {
		raceA, _, _ := a.parts()
		raceB, _, _ := b.parts()
		return cmp.Or(strings.Compare(raceA, raceB), a.Order-b.Order)
	})
	return sorted
}
