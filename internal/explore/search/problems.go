package search

import (
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// Problems tells why the entries prove too little to pass, if they do.
func Problems(entries []*triage.Entry, maxSkipped float64, isShard bool) []string {
	var problems []string
	var judged, unfired, inapplicable, cut int
	byReason := map[string][]string{}
	for _, e := range entries {
		switch {
		case e.Verdict == invariants.Error || e.Verdict == invariants.Inconclusive:
			reason := string(e.Verdict) + ": " + e.Reason
			byReason[reason] = append(byReason[reason], e.ID)
		case e.Verdict != invariants.Skipped:
			judged++
		case e.Reason == trial.ErrBudget.Error():
			cut++
		case len(e.Plan.Faults) > 1 || e.Invalid != "" || e.Reason == trial.Refused || e.Reason == endsAsMerged: // No more was expected of these.
		case e.Reason == trial.NeverFired:
			unfired++
		default:
			inapplicable++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		problems = append(problems, shorten.List(byReason[reason], 3)+": "+reason)
	}
	switch {
	case float64(unfired) > maxSkipped*float64(judged+unfired):
		problems = append(problems, fmt.Sprintf("the fault never fired in %d of %d plans, which is more than maxSkipped (%g) allows", unfired, judged+unfired, maxSkipped))
	case inapplicable > judged:
		problems = append(problems, fmt.Sprintf("%d of %d plans could not take their steps", inapplicable, judged+inapplicable))
	case judged == 0 && len(problems) == 0 && (!isShard || cut > 0):
		problems = append(problems, "no plan ran, so nothing was shown")
	}
	return problems
}
