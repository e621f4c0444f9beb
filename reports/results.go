// Package reports turns verdicts into results.json, junit.xml, a terminal table
// and a page that shows each race.
package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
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

// Scenario is one run of one scenario or plan.
type Scenario struct {
	// ID is "race/schedule/subject", or "workload/pattern/n" for a plan.
	ID string `json:"id"`
	// Order is the scenario's place in the whole suite, whatever part of it ran.
	// It lets separate runs merge into the matrix of one.
	Order int `json:"order,omitempty"`
	// Run counts the repeats of a scenario, from 1.
	Run int `json:"run,omitempty"`
	// Subject says whether a reference operator or a stock release was tested.
	Subject string `json:"subject,omitempty"`
	Seed    int64  `json:"seed"`
	Runtime string `json:"runtime,omitempty"`
	// Expect is the verdict that passes. If it is "violated", ExpectViolated
	// names the invariant that must be among the violated.
	Expect         invariants.Verdict `json:"expect"`
	ExpectViolated string             `json:"expectViolated,omitempty"`
	invariants.Judgement
	Violated []string `json:"violated"`
	// Observations are what the scenario points out beside its verdict.
	Observations []string `json:"observations,omitempty"`
	Seconds      float64  `json:"seconds"`
	// History and Plan are paths under the output folder.
	History    string      `json:"history,omitempty"`
	Plan       string      `json:"plan,omitempty"`
	Reproduced *Reproduced `json:"reproduced,omitempty"`
	// Rerun is the command that runs it again.
	Rerun string `json:"rerun,omitempty"`
	// Known is the id of the known finding that its violation belongs to.
	Known string `json:"known,omitempty"`
}

// Reproduced counts the replays of a finding.
type Reproduced struct {
	Runs int `json:"runs"`
	Hits int `json:"hits"`
}

// Record sets the scenario's verdict, and its observations if h is not nil.
func (s *Scenario) Record(judgement invariants.Judgement, h *history.History) {
	s.Judgement, s.Violated, s.Observations = judgement, judgement.Broken(), nil
	if h == nil {
		return
	}
	for _, e := range h.Events {
		if e.Note != nil && e.Note.Kind == history.Observation {
			s.Observations = append(s.Observations, e.Note.Text)
		}
	}
}

// Surprise reports whether the scenario ran and did not end as expected.
func (s Scenario) Surprise() bool {
	switch s.Verdict {
	case invariants.Skipped:
		return false
	case invariants.Held:
		return s.Expect != invariants.Held
	case invariants.Violated:
		return s.Known == "" && (s.Expect != invariants.Violated || s.Faults.Fired < s.Faults.Planned ||
			s.ExpectViolated != "" && !slices.Contains(s.Violated, s.ExpectViolated))
	default:
		return true
	}
}

// Outcome is the scenario's end in a few words, such as "caught, as expected".
func (s Scenario) Outcome() string {
	switch {
	case s.Surprise() && s.isPlan():
		return strings.ToUpper(string(s.Verdict))
	case s.Surprise():
		return "SURPRISE: " + string(s.Verdict)
	case s.Known != "":
		return "known"
	case s.Verdict == invariants.Violated:
		return "caught, as expected"
	case s.warned():
		return "held, with " + count(len(s.Warnings), "warning")
	default:
		return string(s.Verdict)
	}
}

// warned reports whether warnings are all that the scenario has to show.
func (s Scenario) warned() bool {
	return s.Verdict == invariants.Held && !s.Surprise() && len(s.Warnings) > 0
}

// replays is such as "2 of 3 replays", or "" if there was none.
func (s Scenario) replays() string {
	if s.Reproduced == nil || s.Reproduced.Runs == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s", s.Reproduced.Hits, count(s.Reproduced.Runs, "replay"))
}

// parts splits the id into race, schedule and subject.
func (s Scenario) parts() (race, schedule, subject string) {
	race, rest, _ := strings.Cut(s.ID, "/")
	schedule, subject, _ = strings.Cut(rest, "/")
	return race, schedule, subject
}

// isPlan tells a plan of explore, which has a number where a scenario has a subject.
func (s Scenario) isPlan() bool {
	_, _, subject := s.parts()
	_, err := strconv.ParseUint(subject, 10, 32)
	return err == nil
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
		if all[s.Verdict]++; s.Surprise() {
			surprises++
		} else {
			expected[s.Verdict]++
		}
	}
	if r.explored() {
		return fmt.Sprintf("%s: %d violated, %d held, %d skipped, %d inconclusive, %s", count(len(r.Scenarios), "plan"), all[invariants.Violated],
			all[invariants.Held], all[invariants.Skipped], all[invariants.Inconclusive], count(all[invariants.Error], "error")) + r.findingTotals() + r.problemTotals()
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

func (s Scenario) validate() error {
	if !slices.Contains(verdicts, s.Verdict) {
		return fmt.Errorf("%q is no verdict", s.Verdict)
	}
	return checkLocal(s.History, s.Plan)
}

func (r Results) checkPaths() error {
	for _, s := range r.Scenarios {
		if err := checkLocal(s.History, s.Plan); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	for _, f := range r.Findings {
		if err := checkLocal(f.Plan); err != nil {
			return fmt.Errorf("finding %s: %w", f.ID, err)
		}
	}
	return nil
}

func checkLocal(names ...string) error {
	for _, name := range names {
		if name != "" && !filepath.IsLocal(name) {
			return fmt.Errorf("%q lies outside the output folder", name)
		}
	}
	return nil
}

// Load reads the results.json in dir.
func Load(dir string) (Results, error) {
	path := filepath.Join(dir, "results.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return Results{}, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var version struct{ Format int }
	var results Results
	switch err = json.Unmarshal(data, &version); {
	case err != nil:
	case version.Format < 1:
		err = errors.New("these are no racelab results: they name no format")
	case version.Format > Format:
		err = fmt.Errorf("results format %d is newer than format %d, which this racelab reads; upgrade racelab", version.Format, Format)
	default:
		err = json.Unmarshal(data, &results)
	}
	if err != nil {
		return Results{}, fmt.Errorf("%s: %w", path, err)
	}
	for i, s := range results.Scenarios {
		if err := s.validate(); err != nil {
			return Results{}, fmt.Errorf("%s: scenario %d (%s): %w", path, i+1, s.ID, err)
		}
	}
	for i, f := range results.Findings {
		if err := f.validate(); err != nil {
			return Results{}, fmt.Errorf("%s: finding %d (%s): %w", path, i+1, f.ID, err)
		}
	}
	if len(results.Problems) == 0 {
		results.Problems = nil
	}
	if len(results.Findings) == 0 {
		results.Findings = nil
	}
	return results, nil
}
