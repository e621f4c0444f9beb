package controller

import (
	"fmt"
	"slices"
)

// Bug is a seeded one. With none, the operator is correct.
type Bug string

// The bugs. Each needs members that really run.
const (
	// LateRemoval deletes a member's pod, and then removes the member. A crash between the two leaves a voter that is gone.
	LateRemoval Bug = "late-removal"
	// LostQuorum stops all the members that a scale-down gives up, before it removes any.
	LostQuorum Bug = "lost-quorum"
	// TwoAtOnce knows only from its memory that a member is being restarted.
	TwoAtOnce Bug = "two-at-once"
	// StuckLearner promotes only a learner that it remembers to have added.
	StuckLearner Bug = "stuck-learner"
	// OldVolume keeps a removed member's claim, and gives it to the next of that name.
	OldVolume Bug = "old-volume"
)

// Bugs lists them all.
var Bugs = []Bug{LateRemoval, LostQuorum, TwoAtOnce, StuckLearner, OldVolume}

// Validate refuses a name that is no bug's.
func (b Bug) Validate() error {
	if b != "" && !slices.Contains(Bugs, b) {
		return fmt.Errorf("unknown bug %q: use one of %v", b, Bugs)
	}
	return nil
}
