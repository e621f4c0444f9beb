package invariants

import (
	"context"
	"encoding/json"
	"fmt"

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

// Declare returns the event that makes an invariant a part of a history.
func Declare(invariant Invariant) history.Event {
	return history.Event{Check: &history.Check{Invariant: invariant.Name(), Parameters: json.RawMessage(history.ValueOf(invariant))}}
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

// String gives the summary, and a line for each piece of evidence.
func (v Violation) String() string {
	text := v.Invariant + ": " + v.Summary
	for _, e := range v.Evidence {
		text += fmt.Sprintf("\n  #%-5d %s", e.Event, e.Text)
	}
	return text
}

// Evidence is an event, by position, and its part in a violation.
type Evidence struct {
	Event int    `json:"event"`
	Text  string `json:"text"`
}

func violation(summary string, evidence ...Evidence) *Violation {
	return &Violation{Summary: summary, Evidence: evidence}
}

func cite(e *history.Event, format string, args ...any) Evidence {
	return Evidence{Event: e.Seq, Text: fmt.Sprintf(format, args...)}
}
