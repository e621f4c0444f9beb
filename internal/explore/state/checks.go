package state

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/racelab/racelab/history"
)

// Check is the name and the parameters of an invariant that only explore can
// declare. Package invariants checks it. Its JSON is a part of the history format.
type Check interface{ Name() string }

// Declare returns the event that makes a check a part of a history.
func Declare(check Check) history.Event {
	return history.Event{Check: &history.Check{Invariant: check.Name(), Parameters: json.RawMessage(history.ValueOf(check))}}
}

// Comparison is a reference, with its masks, and the moments of a history that
// must agree with it.
type Comparison struct {
	Setting   Setting   `json:"setting"`
	Reference Reference `json:"reference"`
	// Settled[i] is compared with the reference's state i.
	Settled []Settled `json:"settled"`
}

// Settled is the moment at which a step had run its course.
type Settled struct {
	// Step is 0 for the operator's start.
	Step int `json:"step"`
	// Events is the length that the history had. It is 0 for a step that the
	// operator never saw by itself.
	Events int `json:"events"`
}

func (s Settled) String() string {
	if s.Step == 0 {
		return "Before any step"
	}
	return fmt.Sprintf("After step %d", s.Step)
}

// MatchesReference holds if, after each step, the stores hold what they held in
// a run without faults.
type MatchesReference struct{ Comparison }

// Name is "matches-reference".
func (MatchesReference) Name() string { return "matches-reference" }

// NoExtraChurn holds if nothing was created or deleted more often than in a run
// without faults, even if the state matches in the end.
type NoExtraChurn struct{ Comparison }

// Name is "no-extra-churn".
func (NoExtraChurn) Name() string { return "no-extra-churn" }

// StopsWriting holds unless the stores change for a whole Limit without one Pause.
type StopsWriting struct {
	Setting Setting `json:"setting"`
	// Ignore selects changes that do not count.
	Ignore []Rule `json:"ignore,omitempty"`
	// Since is the position of the last step's event: earlier writes do not count.
	Since int           `json:"since"`
	Pause time.Duration `json:"pause"`
	Limit time.Duration `json:"limit"`
}

// Name is "stops-writing".
func (StopsWriting) Name() string { return "stops-writing" }
