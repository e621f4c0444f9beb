package main

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// exitStatus is the error of a command that has already said all there is to
// say. Any other error is printed, and ends in exitUndecided.
type exitStatus int //nolint:errname // Its first job is to be a status.

//nolint:errname // As above.
const (
	exitPassed    exitStatus = 0
	exitViolated  exitStatus = 1
	exitUndecided exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitFor returns what a command that produced these results should return.
// A violation that is not known outranks an error, and a run that judged nothing does not pass.
func exitFor(results reports.Results) error {
	has := func(verdicts ...invariants.Verdict) bool {
		return slices.ContainsFunc(results.Scenarios, func(s reports.Scenario) bool { return slices.Contains(verdicts, s.Verdict) })
	}
	switch {
	case slices.ContainsFunc(results.Scenarios, func(s reports.Scenario) bool { return s.Verdict == invariants.Violated && s.Known == "" }):
		return exitViolated
	case has(invariants.Error, invariants.Inconclusive), !has(invariants.Held, invariants.Violated):
		return exitUndecided
	}
	return nil
}

// exitForWarnings is what --strict adds: a warning counts as a violation.
func exitForWarnings(results reports.Results, strict bool, otherwise error) error {
	if strict && results.HasNew(history.LevelWarning) {
		return exitViolated
	}
	return otherwise
}
