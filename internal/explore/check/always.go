package check

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Always holds if each `always` condition is true after every commit. A state in which it reads a missing field is passed over.
//
//   - Level: error
//   - Fix: Make the write conditional on what it was decided from.
//   - Real bug: https://github.com/kubernetes/kubernetes/issues/43233
type Always struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
	// Audited tells that the condition's fields were looked for in other runs, so
	// that this one need not have them.
	Audited bool `json:"audited,omitempty"`
}

// Name is "always".
func (Always) Name() string { return "always" }

// For implements [Check].
func (Always) For(in Input) (checks []Check) {
	for _, a := range in.Always {
		checks = append(checks, a)
	}
	return checks
}

// Check implements [Check].
func (a Always) Check(ctx context.Context, h *history.History) (*Violation, error) {
	condition, err := state.Compile(a.CEL)
	if err != nil {
		return nil, err
	}
	title, audit := cmp.Or(a.Title, a.CEL), condition.NewAudit()
	for e, run := range Commits(h) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if holds, err := audit.Holds(run); err == nil && !holds {
			return &Violation{
				Summary:  fmt.Sprintf("%q stopped being true.", title),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "this change to %s made it false", e.Change.Key)),
				Damage:   title,
			}, nil
		}
	}
	if err := audit.Err(); err != nil && !a.Audited {
		return nil, fmt.Errorf("%q %w", title, err)
	}
	return nil, nil
}

// Commits yields the state after each commit, with the commit's last change.
func Commits(h *history.History) iter.Seq2[*history.Event, *state.Run] {
	return func(yield func(*history.Event, *state.Run) bool) {
		run, changes := state.NewRun(state.Setting{}), inCommitOrder(h)
		for i, e := range changes {
			run.Apply(*e.Change)
			if (i+1 == len(changes) || !areAtomic(*e.Change, *changes[i+1].Change)) && !yield(e, run) {
				return
			}
		}
	}
}

// areAtomic reports whether no reader could see one change without the other.
func areAtomic(a, b history.Change) bool {
	return a.Store == b.Store && cmp.Or(a.Transaction, a.Revision) != 0 && cmp.Or(a.Transaction, a.Revision) == cmp.Or(b.Transaction, b.Revision)
}

// inCommitOrder returns the changes, with those of Kubernetes sorted among
// themselves: each kind has its own watch, so they may be recorded out of order.
func inCommitOrder(h *history.History) []*history.Event {
	sorted := slices.SortedStableFunc(h.Changes(history.Kubernetes, ""), func(a, b *history.Event) int {
		return cmp.Compare(a.Change.Revision, b.Change.Revision)
	})
	var changes []*history.Event
	for _, e := range h.Events {
		if e.Change != nil && e.Change.Store == history.Kubernetes {
			e, sorted = sorted[0], sorted[1:]
		}
		if e.Change != nil {
			changes = append(changes, e)
		}
	}
	return changes
}
