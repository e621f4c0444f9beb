package invariants

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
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
	for _, v := range j.Warnings {
		lines = append(lines, "warning: "+v.String())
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
func Declare(invariant Invariant) history.Event {
	return history.Event{Check: &history.Check{Invariant: invariant.Name(), Parameters: json.RawMessage(history.ValueOf(invariant))}}
}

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
		if j.check(ctx, h, nil, func(c history.Check) bool { return c.Binding }); len(j.Violations) > 0 {
			j.Verdict, j.Reason = Violated, ""
		}
		return j
	} else if end != nil && end.Inconclusive != "" {
		j.Verdict, j.Reason = Inconclusive, end.Inconclusive
		return j
	}

	doubts = append(doubts, j.check(ctx, h, slices.Clone(own), func(history.Check) bool { return true })...)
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

func (j *Judgement) check(ctx context.Context, h *history.History, own []Invariant, counts func(history.Check) bool) (doubts []string) {
	upTo := map[int]*history.History{0: h}
	for _, e := range h.Events {
		if e.Check == nil || !counts(*e.Check) {
			continue
		}
		name, until := e.Check.Invariant, e.Check.Until
		if !slices.Contains(j.Checked, name) {
			j.Checked = append(j.Checked, name)
		}
		var violation *Violation
		var warns bool
		var err error
		if upTo[until] == nil {
			upTo[until], err = endedAt(h, until)
		}
		switch i := slices.IndexFunc(own, func(o Invariant) bool { return o.Name() == name }); {
		case err != nil:
		case i >= 0:
			violation, err = own[i].Check(ctx, upTo[until])
			own = slices.Delete(own, i, i+1)
		default:
			violation, warns, err = checkStored(ctx, *e.Check, upTo[until])
		}
		if err != nil {
			doubts = append(doubts, name+": "+err.Error())
		} else if violation != nil {
			violation.Invariant = name
			j.add(*violation, e.Check.Level == history.LevelWarning || warns && e.Check.Level != history.LevelError)
		}
	}
	return doubts
}

func (j *Judgement) add(v Violation, warns bool) {
	slices.SortStableFunc(v.Evidence, func(a, b Evidence) int { return a.Event - b.Event })
	if warns {
		j.Warnings = append(j.Warnings, v)
	} else {
		j.Violations = append(j.Violations, v)
	}
}

// endedAt returns the history with an end marker in place of the event at a position.
func endedAt(h *history.History, position int) (*history.History, error) {
	if position < 1 || position >= len(h.Events) {
		return nil, fmt.Errorf("event %d is not within the history", position)
	}
	var events []history.Event
	for _, e := range h.Events[1:position] {
		events = append(events, *e)
	}
	return history.New(h.Header(), append(events, history.Event{At: h.Events[position].At, End: &history.End{}})...)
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
