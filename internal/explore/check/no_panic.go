package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// NoPanic holds if no program logs a panic or an uncaught exception, even one that it survives. A caught programming mistake in Python
// or Java is a warning.
//
//   - Level: error
//   - Fix: Check optional fields before use.
//   - Real bug: https://github.com/open-telemetry/opentelemetry-operator/pull/798
//
// controller-runtime and net/http survive a panic, and leave only that trace. A catch-all does the same for a mistake in Python or
// Java, but a log does not show how wide a catch is: hence the warning.
type NoPanic struct {
	// Kind limits the check to one [PanicKind], so that no panic hides another.
	Kind   string    `json:"kind,omitempty"`
	Starts []Stretch `json:"starts,omitempty"`
}

// Name is "no-panic".
func (NoPanic) Name() string { return "no-panic" }

// For implements [Check].
func (NoPanic) For(in Input) (checks []Check) {
	for _, kind := range in.Panics {
		checks = append(checks, NoPanic{Kind: kind, Starts: in.Starts})
	}
	if len(checks) < 2 {
		return []Check{NoPanic{Starts: in.Starts}}
	}
	return checks
}

// Check implements [Check].
func (n NoPanic) Check(_ context.Context, h *history.History) (*Violation, error) {
	var warning *Violation
	for _, e := range h.Events {
		if e.Process == nil || e.Process.State != history.Panicked || n.Kind != "" && n.Kind != PanicKind(e.Process.Log) {
			continue
		}
		message, _, _ := strings.Cut(e.Process.Log, "\n")
		violation := func(did string) *Violation {
			return &Violation{
				Summary:  fmt.Sprintf("%s %s: %.200s", e.Process.Name, did, message),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "its log:\n%s", e.Process.Log)),
				Damage:   PanicKind(message),
			}
		}
		switch fate, isException := fateOf(e.Process.Log); {
		case n.gaveUp(h, e.Process.Name, message):
			warning = violation("gave up its start").warning("(An owner may have chosen to end it so.)")
		case !isException:
			return violation("panicked"), nil
		case fate == uncaught || diedOf(h, e.Process.Name, message):
			return violation("did not catch an exception"), nil
		case fate == survived && warning == nil:
			warning = violation("logged an exception that points to a bug").warning("(An owner may have chosen to catch it.)")
		}
	}
	return warning, nil
}

// runtimeError matches the panics that Go itself raises.
var runtimeError = regexp.MustCompile(`^(runtime error|interface conversion|assignment to entry in nil map|(close of|send on) (nil|closed) channel)`)

// gaveUp reports whether a process ended with the message because a fault struck its
// start, as by panic(err) in main. A mistake such as a nil pointer is no such choice.
func (n NoPanic) gaveUp(h *history.History, process, message string) bool {
	if runtimeError.MatchString(message) || mistake.MatchString(message) {
		return false
	}
	at := slices.IndexFunc(h.Events, func(e *history.Event) bool {
		return e.Process != nil && e.Process.Name == process && e.Process.State == history.Exited && strings.Contains(e.Process.Log, message)
	})
	return at >= 0 && startWasStruck(h, h.Events[at], n.Starts)
}

// diedOf reports whether a process failed right after it logged the message, which may
// go on for some lines.
func diedOf(h *history.History, process, message string) bool {
	return slices.ContainsFunc(h.Events, func(e *history.Event) bool {
		if e.Process == nil || e.Process.Name != process || e.Process.State != history.Exited || e.Process.Status == 0 {
			return false
		}
		at := strings.LastIndex(e.Process.Log, message)
		return at >= 0 && strings.Count(e.Process.Log[at:], "\n") <= shownLines
	})
}
