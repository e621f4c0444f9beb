package invariants

import (
	"context"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
)

// Always holds if a CEL condition is true after every change to the stores. A
// state in which it reads a missing field is passed over, but a field that never
// existed leaves it undecided. The variables are objects, object (by kind and
// name), rows (by table), keys and services.
type Always struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
}

// Name is "always".
func (Always) Name() string { return "always" }

// Check implements [Invariant].
func (a Always) Check(ctx context.Context, h *history.History) (*Violation, error) {
	return fromCheck(check.Always{Title: a.Title, CEL: a.CEL}.Check(ctx, h))
}

// Eventually holds if a CEL condition, as for [Always], is true at the end. To
// read a missing field is to be false.
type Eventually struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
}

// Name is "eventually".
func (Eventually) Name() string { return "eventually" }

// Check implements [Invariant].
func (v Eventually) Check(ctx context.Context, h *history.History) (*Violation, error) {
	return fromCheck(check.Eventually(v).Check(ctx, h))
}

// KeepsRunning holds if no replica of the operator ends by itself. One that held
// a Lease, and was then paused or cut off, may: that is how a leader steps down.
//
// Deprecated: explore checks this by itself, and a lab fails when a program
// without MayExit ends.
type KeepsRunning struct {
	// Prefix starts the name of each replica.
	Prefix string `json:"prefix"`
}

// Name is "keeps-running".
func (KeepsRunning) Name() string { return "keeps-running" }

// Check implements [Invariant].
func (k KeepsRunning) Check(ctx context.Context, h *history.History) (*Violation, error) {
	return fromCheck(check.KeepsRunning{Prefix: k.Prefix}.Check(ctx, h))
}

func fromCheck(found *check.Violation, err error) (*Violation, error) {
	if found == nil {
		return nil, err
	}
	v := &Violation{Summary: found.Summary, Damage: found.Damage}
	for _, e := range found.Evidence {
		v.Evidence = append(v.Evidence, Evidence(e))
	}
	return v, err
}
