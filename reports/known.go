package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/findingid"
)

// Known is a finding that the config lists, so that it is no cause for exit 1.
type Known struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
}

// hasNew reports whether some finding or run of that level is not known.
func (r Results) hasNew(level history.Level) bool {
	unexplained := r.unexplained()
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Level == level && f.Known == nil }) ||
		slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return level == history.LevelWarning && len(s.Warnings) > 0 && unexplained(s) })
}

// stillUnseen returns those that none of the findings matches, once each.
func stillUnseen(unseen []Known, findings []Finding) []Known {
	slices.SortStableFunc(unseen, func(a, b Known) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(slices.CompactFunc(unseen, func(a, b Known) bool { return a.ID == b.ID }), func(k Known) bool {
		return slices.ContainsFunc(findings, func(f Finding) bool { return findingid.Match(f.ID, k.ID) })
	})
}

// Unseen is the sentence for a known finding that did not show.
func (k Known) Unseen() string {
	name := k.ID
	if k.Reason != "" {
		name += " (" + k.Reason + ")"
	}
	return fmt.Sprintf("the known finding %s no longer shows; if it is fixed, remove it from known", name)
}
