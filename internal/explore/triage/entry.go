// Package triage turns the plans that went wrong into findings: it groups them by
// their cause, shrinks one of each group, and replays it.
package triage

import (
	"cmp"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/findingid"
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
	// Explanations has one for each damage that the workload does not have without a fault.
	Explanations map[Damage]*Explanation
}

// Explanation is what is known of the cause of one damage.
type Explanation struct {
	ID string
	cause.Cause
	// Sites are only looked for in an entry that may speak for its finding.
	Sites []reports.Site
}

// ViolationsOf returns those that are part of a damage, which the entry must have.
func (e *Entry) ViolationsOf(d Damage) []invariants.Violation {
	if d.Level == history.LevelError {
		return e.Violations
	}
	return slices.DeleteFunc(slices.Clone(e.Warnings), func(w invariants.Violation) bool { return w.Invariant != d.Check || w.Damage != d.What })
}

// Damage is equal for runs that show the same thing.
type Damage struct {
	Level       history.Level
	Check, What string
}

// ID is that of a damage of whose cause nothing is known.
func (d Damage) ID() string { return findingid.New(d.Check+" "+d.What, "any") }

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

// Finding is the entries that have one cause. The first speaks for all, and Damage is its.
type Finding struct {
	Damage
	Entries []*Entry
	id      string
}

// ID is the same from run to run, and from shard to shard.
func (f Finding) ID() string { return cmp.Or(f.id, f.Explanation().ID) }

// Violations returns those of the first entry that are part of the finding.
func (f Finding) Violations() []invariants.Violation { return f.Entries[0].ViolationsOf(f.Damage) }

// Explanation returns the first entry's.
func (f Finding) Explanation() Explanation {
	if x := f.Entries[0].Explanations[f.Damage]; x != nil {
		return *x
	}
	return Explanation{ID: f.Damage.ID(), Cause: cause.Cause{Summary: f.Violations()[0].Summary}}
}

// Group returns the findings, errors first, and otherwise in the order of the entries.
func Group(entries []*Entry) []Finding {
	var singles []Finding
	var ids []string
	for _, e := range entries {
		for _, damage := range Damages(e.Judgement) {
			f := Finding{Damage: damage, Entries: []*Entry{explainer(e, damage, entries)}}
			singles, ids = append(singles, Finding{damage, []*Entry{e}, f.ID()}), append(ids, f.ID())
		}
	}
	var order []string
	byID := map[string][]Finding{}
	for _, f := range singles {
		id := findingid.Place(f.id, ids)
		if byID[id] == nil {
			order = append(order, id)
		}
		byID[id] = append(byID[id], f)
	}
	var findings []Finding
	for _, id := range order {
		f := slices.MinFunc(byID[id], compareSpeakers)
		for _, other := range byID[id] {
			if !slices.Contains(f.Entries, other.Entries[0]) {
				f.Entries = append(slices.Clip(f.Entries), other.Entries[0])
			}
		}
		f.id = id
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) })
	return findings
}

// explainer returns the entry itself or, for a warning that its workload has without
// any fault, the one that shows that.
func explainer(e *Entry, damage Damage, entries []*Entry) *Entry {
	if e.Explanations[damage] == nil {
		if at := slices.IndexFunc(entries, func(other *Entry) bool { return other.Workload == e.Workload && other.Explanations[damage] != nil }); at >= 0 {
			return entries[at]
		}
	}
	return e
}

// compareSpeakers puts the gravest first. Then no fault is the simplest cause, the
// steadiest plan makes the best test, and the most lines tell the most.
func compareSpeakers(f, g Finding) int {
	a, b := f.Entries[0], g.Entries[0]
	return cmp.Or(
		cmp.Compare(f.Level, g.Level), cmp.Compare(min(len(a.Pinned.Faults), 1), min(len(b.Pinned.Faults), 1)),
		cmp.Compare(b.Reproduced.Hits, a.Reproduced.Hits), cmp.Compare(b.Reproduced.Runs, a.Reproduced.Runs),
		cmp.Compare(len(g.Explanation().Sites), len(f.Explanation().Sites)),
	)
}
