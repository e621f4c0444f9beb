// Package check holds what explore demands of every run. Each check is pure, and
// its JSON is a part of the history format: a history declares the checks with
// their parameters, so that it can be judged again by itself.
package check

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Check is a property of a history.
type Check interface {
	Name() string
	// For returns the checks of this kind that apply to a run, if any.
	For(Input) []Check
	// Check returns the first violation, or nil. An error means that it could not decide.
	Check(context.Context, *history.History) (*Violation, error)
}

// all returns a zero value of each check. Of several that a run breaks, the first names the finding.
func all() []Check {
	return []Check{
		&Authorized{},
		&KeepsRunning{},
		&NoPanic{},
		&KeepsData{},
		&RollsInTurn{},
		&GetsHealthy{},
		&KeepsOrder{},
		&MatchesReference{},
		&MatchesFreshInstall{},
		&NoExtraChurn{},
		&KeepsClaims{},
		&KeepsGenerated{},
		&KeepsRestored{},
		&KeepsOthersChanges{},
		&Always{},
		&Eventually{},
		&AnswersRight{},
		&StepsSucceed{},
		&Recovers{},
		&StopsWriting{},
		&CleansUp{},
		&RunsAgree{},
		&UpgradesInPlace{},
		&RepairsDrift{},
		&SurvivesPods{},
		&PathIndependent{},
		&Coexists{},
		&EndsAlike{},
		&SharesFields{},
		&MissesNothing{},
		&TakesEffect{},
		&HonestStatus{},
		&HotLoop{},
		&StaysPut{},
	}
}

// Names lists the checks.
func Names() []string {
	var names []string
	for _, c := range all() {
		names = append(names, c.Name())
	}
	return names
}

// Zero returns the named check, to read its parameters into, or nil.
func Zero(name string) Check {
	if at := slices.Index(Names(), name); at >= 0 {
		return all()[at]
	}
	return nil
}

// Off is the level of a check that is not made.
const Off history.Level = "off"

// Levels overrides the levels of checks, by name.
type Levels map[string]history.Level

// Declare returns the events that make the checks of a run a part of its history.
func Declare(in Input) []history.Event {
	var events []history.Event
	for _, kind := range all() {
		events = append(events, DeclareOne(kind, in)...)
	}
	return events
}

// DeclareOne is Declare for one kind of check.
func DeclareOne(kind Check, in Input) []history.Event {
	level := in.Levels[kind.Name()]
	if level == Off {
		return nil
	}
	var events []history.Event
	for _, c := range kind.For(in) {
		events = append(events, history.Event{Check: &history.Check{
			Invariant: c.Name(), Parameters: json.RawMessage(history.ValueOf(c)), Level: level, Until: in.until(c), Binding: IsBinding(c.Name()),
		}})
	}
	return events
}

// until returns the position of the first event that a check does not see, or 0. The
// probe is no step of the user's, and a pod that was struck rightly leaves traces.
func (in Input) until(c Check) int {
	switch {
	case isAmong(c.Name(), Authorized{}, KeepsRunning{}, NoPanic{}, Recovers{}, MissesNothing{}):
		return 0
	case in.Restarted > 0:
		return in.Restarted
	case in.Probe != nil:
		return in.Probe.Began
	case isAmong(c.Name(), Always{}, KeepsClaims{}, SurvivesPods{}, HonestStatus{}, KeepsData{}):
		return 0
	}
	return in.Disrupted
}

// IsBinding reports whether a check reads neither a reference nor the end of a run.
// It then counts in any run, however that has ended.
func IsBinding(name string) bool {
	return isAmong(name, Authorized{}, KeepsRunning{}, NoPanic{}, Always{})
}

// IsComparison reports whether a check compares with a reference, so that a further
// run without a fault may show its violation to be none.
func IsComparison(name string) bool {
	return isAmong(name, MatchesReference{}, MatchesFreshInstall{}, NoExtraChurn{}, RepairsDrift{}, PathIndependent{}, EndsAlike{}, Coexists{}, AnswersRight{})
}

func isAmong(name string, kinds ...Check) bool {
	return slices.ContainsFunc(kinds, func(kind Check) bool { return kind.Name() == name })
}

// Find makes one kind of check, which the history need not declare, and returns its
// first violation. A check that cannot decide gives none.
func Find(ctx context.Context, kind Check, in Input, h *history.History) *Violation {
	if in.Levels[kind.Name()] == Off {
		return nil
	}
	for _, c := range kind.For(in) {
		if found, _ := c.Check(ctx, h); found != nil {
			return found
		}
	}
	return nil
}

// Violation is a broken check, with its proof.
type Violation struct {
	Summary  string
	Evidence []Evidence
	// Damage is equal for violations that show the same thing in different runs.
	Damage string
	// Warning marks what an owner may have chosen.
	Warning bool
	// Differences are all that a comparison found, at the moment At.
	Differences []state.Difference
	At          state.Settled
}

// Evidence is an event, by position, and its part in a violation.
type Evidence struct {
	Event int
	Text  string
}

func cite(e *history.Event, format string, args ...any) Evidence {
	return Evidence{Event: e.Seq, Text: fmt.Sprintf(format, args...)}
}

// withFaults puts the faults that fired among the events ahead of the evidence.
func withFaults(events []*history.Event, evidence ...Evidence) []Evidence {
	var faults []Evidence
	for _, e := range events {
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			faults = append(faults, cite(e, "fault: %s", events[e.Fault.Plan].Fault.Text))
		}
	}
	return append(faults, evidence...)
}

func only(applies bool, c Check) []Check {
	if applies {
		return []Check{c}
	}
	return nil
}
