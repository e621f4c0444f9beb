package judge

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Entry is a plan, with the run that stands for it.
type Entry struct {
	*pattern.Candidate
	// Record is nil if there is no such run.
	Record *ledger.Record
	// Later are checks of that run which only later runs made possible.
	Later []history.Check
	Ended ledger.Ending
	invariants.Judgement
	// Suspicion is damage that a run showed, about which the witnesses have yet to be heard.
	Suspicion string

	// Pinned is the plan as it is handed to the user.
	Pinned     plan.Plan
	Reproduced reports.Reproduced
	// Random tells what differed in a run that did not show the damage.
	Random string

	// damages are those that it counts for, and base is what its run is to be compared with.
	damages []Damage
	base    *baseline.Baseline
}

// NotRun is the reason of a plan that has no run yet.
const NotRun = "the search ended before it was judged"

func entryOf(c *pattern.Candidate, record *ledger.Record) *Entry {
	return &Entry{Candidate: c, Record: record, Ended: record.Ended, Judgement: record.Judgement, Pinned: c.Plan}
}

func unjudged(c *pattern.Candidate, ended ledger.Ending, verdict invariants.Verdict, reason string) *Entry {
	return &Entry{Candidate: c, Ended: ended, Judgement: invariants.Judgement{Verdict: verdict, Reason: reason}, Pinned: c.Plan}
}

func pending(c *pattern.Candidate) *Entry { return unjudged(c, ledger.Cut, invariants.Skipped, NotRun) }

// IsJudged reports whether its run held or was violated.
func (e *Entry) IsJudged() bool {
	return e.Verdict == invariants.Held || e.Verdict == invariants.Violated
}

// IsPending reports whether it lacks a run.
func (e *Entry) IsPending() bool { return e.Ended == ledger.Cut && !e.IsJudged() }

// ViolationsOf returns the one that is a damage of the entry's and, after an error, the other errors.
func (e *Entry) ViolationsOf(d Damage) []invariants.Violation {
	isOther := func(v invariants.Violation) bool { return v.Invariant != d.Check || v.Damage != d.What }
	own := slices.DeleteFunc(slices.Concat(e.Violations, e.Warnings), isOther)
	if d.Level == history.LevelError {
		return append(own, slices.DeleteFunc(slices.Clone(e.Violations), func(v invariants.Violation) bool { return !isOther(v) })...)
	}
	return own
}

// Damage is equal for runs that show the same thing.
type Damage struct {
	Level       history.Level
	Check, What string
}

func (d Damage) isError() bool      { return d.Level == history.LevelError }
func (d Damage) isComparison() bool { return check.IsComparison(d.Check) }

// damagesOf returns all that a run shows, errors first.
func damagesOf(j invariants.Judgement) (damages []Damage) {
	for _, v := range j.Violations {
		damages = append(damages, Damage{history.LevelError, v.Invariant, v.Damage})
	}
	for _, w := range j.Warnings {
		damages = append(damages, Damage{history.LevelWarning, w.Invariant, w.Damage})
	}
	return damages
}

// leading returns the first error, since the others tend to follow from it, or else the warnings.
func leading(damages []Damage) []Damage {
	if len(damages) > 0 && damages[0].isError() {
		return damages[:1]
	}
	return damages
}

// bindingDamages returns the errors of a run that count whatever it was made for.
func bindingDamages(r *ledger.Request, j invariants.Judgement) []Damage {
	return slices.DeleteFunc(damagesOf(j), func(d Damage) bool {
		return !d.isError() || !check.IsBinding(d.Check) || r.MadeUp && d.Check == check.Always{}.Name()
	})
}

func without(damages, others []Damage) []Damage {
	return slices.DeleteFunc(slices.Clone(damages), func(d Damage) bool { return slices.Contains(others, d) })
}
