package reports

import (
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// Standing is what some results come to. Its number is the exit status of a command.
type Standing int

// The standings.
const (
	// Pass means that there is neither a new finding nor a problem.
	Pass Standing = iota
	// Fail means that something was violated that is neither expected nor known.
	Fail
	// Undecided means that the runs prove too little.
	Undecided
)

// Standing is the one definition of a pass. With strict, a warning that is not known fails too.
func (r Results) Standing(strict bool) Standing {
	has := func(fits func(Scenario) bool) bool { return slices.ContainsFunc(r.Scenarios, fits) }
	isEmptyShare := len(r.Shards) == 1 && r.Shards[0].Of > 1 // Another shard may have all the plans.
	switch {
	case has(func(s Scenario) bool { return s.Verdict == invariants.Violated && s.Surprise() }),
		r.hasNew(history.LevelError), strict && r.hasNew(history.LevelWarning):
		return Fail
	case len(r.Problems) > 0, has(Scenario.Surprise), !isEmptyShare && !has(func(s Scenario) bool { return s.Verdict != invariants.Skipped }):
		return Undecided
	}
	return Pass
}

// Passed reports whether their standing is a pass.
func (r Results) Passed() bool { return r.Standing(false) == Pass }

// Problem is a reason why the runs prove too little to pass.
type Problem struct {
	Summary string `json:"summary"`
	// Evidence is what else shows it.
	Evidence []string `json:"evidence,omitempty"`
	Remedy   string   `json:"remedy,omitempty"`
	// LacksShards marks the problem of a merge that a further merge may solve.
	LacksShards bool `json:"lacksShards,omitempty"`
}

func (p Problem) String() string {
	return strings.Join(slices.DeleteFunc(slices.Concat([]string{p.Summary}, p.Evidence, []string{p.Remedy}), func(line string) bool { return line == "" }), "\n  ")
}

// addProblems takes a folder's into a merge. Missing shards are left out, since the merge may have them.
func (r *Results) addProblems(problems []Problem) {
	for _, p := range problems {
		if !p.LacksShards && !slices.ContainsFunc(r.Problems, func(known Problem) bool { return known.Summary == p.Summary }) {
			r.Problems = append(r.Problems, p)
		}
	}
}

// problemTotals counts the problems, to follow the count of findings.
func (r Results) problemTotals() string {
	if len(r.Problems) == 0 {
		return ""
	}
	return "; " + shorten.Count(len(r.Problems), "problem")
}
