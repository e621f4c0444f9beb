// Package triage turns the plans that went wrong into findings: it groups them by
// their damage, shrinks one of each group, and replays it.
package triage

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Entry is a plan with all that is known of it.
type Entry struct {
	pattern.Candidate
	trial.Outcome
	// Dir holds its history. It is empty if the plan never began.
	Dir string
	// Pinned is the plan as it is handed to the user.
	Pinned     plan.Plan
	Reproduced reports.Reproduced
	// Random tells what differed in a replay that did not show the damage.
	Random string
}

// Damage is equal for runs that show the same thing.
type Damage struct {
	Level       history.Level
	Check, What string
}

// ID is the same from run to run.
func (d Damage) ID() string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(d.Check+"\x00"+d.What)))
}

// Damages returns a run's first error, since the others tend to follow from it,
// or else its warnings.
func Damages(j invariants.Judgement) []Damage {
	if len(j.Violations) > 0 {
		return []Damage{{history.LevelError, j.Violations[0].Invariant, j.Violations[0].Damage}}
	}
	var damages []Damage
	for _, w := range j.Warnings {
		damages = append(damages, Damage{history.LevelWarning, w.Invariant, w.Damage})
	}
	return damages
}

// Finding is the entries that show one damage. The first speaks for all.
type Finding struct {
	Damage
	Entries []*Entry
}

// Violations returns those of the first entry that are part of the finding.
func (f Finding) Violations() []invariants.Violation {
	first := f.Entries[0]
	if f.Level == history.LevelError {
		return first.Violations
	}
	return slices.DeleteFunc(slices.Clone(first.Warnings), func(w invariants.Violation) bool { return w.Invariant != f.Check || w.Damage != f.What })
}

// Group returns the findings, errors first, and otherwise in the order of the entries.
func Group(entries []*Entry) []Finding {
	var findings []Finding
	for _, e := range entries {
		for _, damage := range Damages(e.Judgement) {
			at := slices.IndexFunc(findings, func(f Finding) bool { return f.Damage == damage })
			if at < 0 {
				at, findings = len(findings), append(findings, Finding{Damage: damage})
			}
			findings[at].Entries = append(findings[at].Entries, e)
		}
	}
	for _, f := range findings {
		// No fault is the simplest cause, and the steadiest plan makes the best test.
		best := slices.Index(f.Entries, slices.MinFunc(f.Entries, func(a, b *Entry) int {
			return cmp.Or(cmp.Compare(min(len(a.Pinned.Faults), 1), min(len(b.Pinned.Faults), 1)), cmp.Compare(b.Reproduced.Hits, a.Reproduced.Hits), cmp.Compare(b.Reproduced.Runs, a.Reproduced.Runs))
		}))
		first := f.Entries[best]
		copy(f.Entries[1:], f.Entries[:best])
		f.Entries[0] = first
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) })
	return findings
}
