package reports

import "github.com/racelab/racelab/history"

// Finding is one kind of damage, with the plans that show it.
type Finding struct {
	// ID is the same from run to run, and from shard to shard.
	ID    string        `json:"id"`
	Level history.Level `json:"level"`
	// Check names the check that is broken.
	Check string `json:"check"`
	// Summary names the damaged object and field, and the fault.
	Summary string `json:"summary"`
	// Scenarios are ids. The first speaks for all.
	Scenarios []string `json:"scenarios"`
	// Plan is the path of the first one's plan, under the output folder.
	Plan string `json:"plan,omitempty"`
}
