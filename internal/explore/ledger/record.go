package ledger

import (
	"errors"
	"path/filepath"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/invariants"
)

// Ending is how far a run came. It is no verdict.
type Ending string

// The endings.
const (
	// Finished means that every step ran its course.
	Finished Ending = "finished"
	// Stopped means that a step went wrong, so that later ones would only show what follows from that.
	Stopped Ending = "stopped"
	// Unfired means that the moment for a fault never came.
	Unfired Ending = "unfired"
	// Refused means that the server refused an edit that racelab made up.
	Refused Ending = "refused"
	// Inapplicable means that a fault would have changed what the steps mean.
	Inapplicable Ending = "inapplicable"
	// Cut means that the budget or the search ended first.
	Cut Ending = "cut"
	// Failed means that the run could not be made.
	Failed Ending = "failed"
)

// ErrCut, as the cause of a context's end, makes a run end as [Cut] with no error.
var ErrCut = errors.New("the budget ran out")

// Record is what one run showed. It is written once.
type Record struct {
	Key string  `json:"key"`
	Why Purpose `json:"why"`
	// ID names the scenario that the run was for.
	ID string `json:"id,omitempty"`
	// Number counts the runs in the order in which they ended, from 1.
	Number int    `json:"number"`
	Ended  Ending `json:"ended"`
	// Reason is why a run failed.
	Reason    string  `json:"reason,omitempty"`
	Seconds   float64 `json:"seconds"`
	Exclusive bool    `json:"exclusive,omitempty"`
	// Input is what the run knew beyond its events.
	Input check.Input `json:"input"`
	// Order and Leads are as in [baseline.Run].
	Order int                   `json:"order,omitempty"`
	Leads map[int]check.Stretch `json:"leads,omitempty"`
	// Kinds are those that the cluster served.
	Kinds []string `json:"kinds,omitempty"`
	// Reached is what an operator that was built with -cover has entered of its code.
	Reached reach.Set `json:"reached,omitempty"`
	// Located is all that a run to locate a call leaves.
	Located locate.Location `json:"located,omitzero"`
	// Accepted is all that a run to screen edits leaves: the server's answer to each that it was asked about, in order.
	Accepted []bool `json:"accepted,omitempty"`

	// History is set by whoever made the run, unless it never began. Read it with [Record.Run].
	History *history.History `json:"-"`
	// Dir holds the history and the logs. It is empty if there are none.
	Dir string `json:"-"`
	// Judgement is that of the checks that the history declares.
	Judgement invariants.Judgement `json:"-"`
}

// Run returns the record with its history, which it may have to read.
func (r *Record) Run() (run baseline.Run, err error) {
	run = baseline.Run{Run: r.Input.Run, History: r.History, Order: r.Order, Leads: r.Leads, Probe: r.Input.Probe}
	switch {
	case run.History != nil:
	case r.Dir == "":
		err = errors.New("the run has no history")
	default:
		run.History, err = history.Load(filepath.Join(r.Dir, historyFile))
	}
	return run, err
}

// HasHistory reports whether the run began.
func (r *Record) HasHistory() bool { return r.History != nil || r.Dir != "" }

// isFinal reports whether another try could add nothing.
func (r *Record) isFinal() bool { return r.Ended != Cut && r.Ended != Failed }
