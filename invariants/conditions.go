package invariants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Always holds if a CEL condition is true after every change to the stores. A
// state in which it reads a missing field is passed over. The variables are
// objects, object (by kind and name), rows (by table) and keys.
type Always struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
}

// Name is "always".
func (Always) Name() string { return "always" }

// Check implements [Invariant].
func (a Always) Check(ctx context.Context, h *history.History) (*Violation, error) {
	condition, err := state.Compile(a.CEL)
	if err != nil {
		return nil, err
	}
	run, decided, doubt := state.NewRun(state.Setting{}), false, errors.New("no store changed")
	changes := inCommitOrder(h)
	for i, e := range changes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		run.Apply(*e.Change)
		if i+1 < len(changes) && areAtomic(*e.Change, *changes[i+1].Change) {
			continue
		}
		holds, err := condition.Holds(run)
		if err == nil && !holds {
			evidence := append(firedFaults(h.Events[:e.Seq]), cite(e, "this change to %s made it false", e.Change.Key))
			return violation(fmt.Sprintf("%q stopped being true.", cmp.Or(a.Title, a.CEL)), evidence...), nil
		}
		decided, doubt = decided || err == nil, cmp.Or(err, doubt)
	}
	if !decided {
		return nil, fmt.Errorf("%q could never be evaluated: %w", cmp.Or(a.Title, a.CEL), doubt)
	}
	return nil, nil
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

// Eventually holds if a CEL condition, as for [Always], is true at the end. To
// read a missing field is to be false.
type Eventually struct {
	Title string `json:"title,omitempty"`
	CEL   string `json:"cel"`
}

// Name is "eventually".
func (Eventually) Name() string { return "eventually" }

// Check implements [Invariant].
func (v Eventually) Check(_ context.Context, h *history.History) (*Violation, error) {
	condition, err := state.Compile(v.CEL)
	if err != nil {
		return nil, err
	}
	if h.End() == nil {
		return nil, errUnfinished
	}
	run, last := state.NewRun(state.Setting{}), h.Events[0]
	for _, last = range append(h.Events[:1:1], inCommitOrder(h)...) {
		if last.Change != nil {
			run.Apply(*last.Change)
		}
	}
	holds, err := condition.Holds(run)
	if holds {
		return nil, nil
	}
	evidence := append(firedFaults(h.Events), cite(last, "after this last change: %v", cmp.Or(err, errors.New("it is false"))))
	return violation(fmt.Sprintf("%q is not true in the end.", cmp.Or(v.Title, v.CEL)), evidence...), nil
}

type stopsWriting struct{ state.StopsWriting }

func (s stopsWriting) Check(_ context.Context, h *history.History) (*Violation, error) {
	run := state.NewRun(s.Setting)
	var burst []*history.Event
	var touched string
	for _, e := range h.Events {
		if e.Change == nil {
			continue
		}
		if what := run.Touches(*e.Change, s.Ignore); what != "" && e.Seq >= s.Since {
			if len(burst) > 0 && e.At-burst[len(burst)-1].At >= s.Pause {
				burst = nil
			}
			burst, touched = append(burst, e), what
		}
		run.Apply(*e.Change)
	}
	if len(burst) < 2 {
		return nil, nil
	}
	first, last := burst[0], burst[len(burst)-1]
	if last.At-first.At < s.Limit || h.Events[len(h.Events)-1].At-last.At >= s.Pause {
		return nil, nil
	}
	evidence := append(firedFaults(h.Events), cite(first, "the writes begin"), cite(last, "write %d, %s later, changes %s", len(burst), (last.At-first.At).Round(time.Second), touched))
	return violation(fmt.Sprintf("The operator never stops writing: %s keeps changing.", touched), evidence...), nil
}
