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
