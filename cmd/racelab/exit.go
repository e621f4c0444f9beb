package main

import (
	"fmt"

	"github.com/racelab/racelab/reports"
)

// exitStatus is the error of a command that has already said all there is to
// say. Any other error is printed, and ends in exitUndecided.
type exitStatus int //nolint:errname // Its first job is to be a status.

//nolint:errname // As above.
const (
	exitPassed    exitStatus = 0
	exitViolated  exitStatus = 1
	exitUndecided exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitFor returns what a command that produced these results should return.
func exitFor(results reports.Results, strict bool) error {
	if standing := results.Standing(strict); standing != reports.Pass {
		return exitStatus(standing)
	}
	return nil
}
