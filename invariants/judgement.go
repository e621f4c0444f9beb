package invariants

import (
	"slices"
	"strings"
)

// Verdict is how a scenario ended.
type Verdict string

// The verdicts.
const (
	Held     Verdict = "held"
	Violated Verdict = "violated"
	// Inconclusive means that a planned fault never fired, no work succeeded,
	// the history was cut off, or a check could not decide.
	Inconclusive Verdict = "inconclusive"
	// Error means that the harness could not run the scenario.
	Error Verdict = "error"
	// Skipped means that the scenario did not apply.
	Skipped Verdict = "skipped"
)

// Judgement is the verdict on a history.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	// Reason explains a verdict that is neither Held nor Violated.
	Reason string `json:"reason,omitempty"`
	// Checked names the invariants that were checked.
	Checked    []string    `json:"checked,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
	// Warnings are the violations that an owner may have chosen. They leave the verdict as it is.
	Warnings []Violation `json:"warnings,omitempty"`
	Faults   FaultCount  `json:"faults"`
	Calls    CallCount   `json:"calls"`
}

// FaultCount counts a history's faults.
type FaultCount struct {
	Planned int `json:"planned"`
	Fired   int `json:"fired"`
}

// CallCount counts a history's calls by outcome.
type CallCount struct {
	OK      int `json:"ok"`
	Failed  int `json:"failed"`
	Unknown int `json:"unknown"`
}

// Broken returns the names of the violated invariants.
func (j Judgement) Broken() []string {
	names := []string{}
	for _, v := range j.Violations {
		if !slices.Contains(names, v.Invariant) {
			names = append(names, v.Invariant)
		}
	}
	return names
}

// String gives the verdict with its reason or its evidence, on several lines.
func (j Judgement) String() string {
	lines := []string{strings.TrimSuffix(string(j.Verdict)+": "+j.Reason, ": ")}
	for _, v := range j.Violations {
		lines = append(lines, v.String())
	}
	for _, v := range j.Warnings {
		lines = append(lines, "warning: "+v.String())
	}
	return strings.Join(lines, "\n")
}
