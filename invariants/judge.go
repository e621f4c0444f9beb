package invariants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Invariant is a property of a history. Its exported fields are its parameters,
// which a history stores as JSON.
type Invariant interface {
	// Name is in kebab case, such as "unique-allocation".
	Name() string
	// Check returns the first violation, or nil. An error means that it could not decide.
	Check(ctx context.Context, h *history.History) (*Violation, error)
}

// Violation is a broken invariant, with its proof.
type Violation struct {
	// Invariant is filled in by Judge.
	Invariant string `json:"invariant"`
	// Summary is one plain sentence on what broke.
	Summary string `json:"summary"`
	// Evidence is the few events that show it, in order.
	Evidence []Evidence `json:"evidence"`
	// Damage is equal for violations that show the same thing in different runs.
	// Only the checks of explore set it.
	Damage string `json:"damage,omitempty"`
}

// Evidence is an event, by position, and its part in a violation.
type Evidence struct {
	Event int    `json:"event"`
	Text  string `json:"text"`
}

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
	return strings.Join(lines, "\n")
}

// String gives the summary, and a line for each piece of evidence.
func (v Violation) String() string {
	text := v.Invariant + ": " + v.Summary
	for _, e := range v.Evidence {
		text += fmt.Sprintf("\n  #%-5d %s", e.Event, e.Text)
	}
	return text
}

// Declare returns the event that makes an invariant a part of a history.
func Declare(invariant Invariant) history.Event { return state.Declare(invariant) }

// Judge checks the invariants that the history declares. Those of this package
// are rebuilt from their parameters; a caller's own must be passed in.
func Judge(ctx context.Context, h *history.History, own ...Invariant) Judgement {
	j := Judgement{Calls: countCalls(h)}
	var doubts []string
	if h.End() == nil {
		doubts = append(doubts, "the history was cut off before its end")
	}
	for _, fault := range h.Faults() {
		if j.Faults.Planned++; fault.Fired != nil {
			j.Faults.Fired++
		} else {
			doubts = append(doubts, "a planned fault never fired: "+fault.Planned.Fault.Text)
		}
	}
	if end := h.End(); end != nil && end.Error+end.Skipped != "" {
		if j.Verdict, j.Reason = Skipped, cmp.Or(end.Error, end.Skipped); end.Error != "" {
			j.Verdict = Error
		}
		return j
	}

	doubts = append(doubts, j.check(ctx, h, slices.Clone(own))...)
	if len(j.Checked) == 0 {
		doubts = append(doubts, "the history declares no invariant")
	}
	if j.Calls.OK == 0 {
		doubts = append(doubts, "no call succeeded")
	}
	switch {
	case len(j.Violations) > 0:
		j.Verdict = Violated
	case len(doubts) > 0:
		j.Verdict, j.Reason = Inconclusive, strings.Join(doubts, "; ")
	default:
		j.Verdict = Held
	}
	return j
}

func (j *Judgement) check(ctx context.Context, h *history.History, own []Invariant) (doubts []string) {
	for _, e := range h.Events {
		if e.Check == nil {
			continue
		}
		name := e.Check.Invariant
		if !slices.Contains(j.Checked, name) {
			j.Checked = append(j.Checked, name)
		}
		var invariant Invariant
		var violation *Violation
		var err error
		if i := slices.IndexFunc(own, func(o Invariant) bool { return o.Name() == name }); i >= 0 {
			invariant = own[i]
			own = slices.Delete(own, i, i+1)
		} else {
			invariant, err = rebuild(*e.Check)
		}
		if err == nil {
			violation, err = invariant.Check(ctx, h)
		}
		if err != nil {
			doubts = append(doubts, name+": "+err.Error())
		} else if violation != nil {
			violation.Invariant = name
			slices.SortStableFunc(violation.Evidence, func(a, b Evidence) int { return a.Event - b.Event })
			j.Violations = append(j.Violations, *violation)
		}
	}
	return doubts
}

func countCalls(h *history.History) CallCount {
	var count CallCount
	for op := range h.Operations() {
		switch op.Result.Outcome {
		case history.OK:
			count.OK++
		case history.Failed:
			count.Failed++
		case history.Unknown:
			count.Unknown++
		}
	}
	return count
}

// errUnfinished is the doubt of an invariant about the end state.
var errUnfinished = errors.New("the final state was never read")

func violation(summary string, evidence ...Evidence) *Violation {
	return &Violation{Summary: summary, Evidence: evidence}
}

func cite(e *history.Event, format string, args ...any) Evidence {
	return Evidence{Event: e.Seq, Text: fmt.Sprintf(format, args...)}
}
