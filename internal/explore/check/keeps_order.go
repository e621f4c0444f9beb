package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// KeepsOrder holds if no program only reorders a list in a pod template, which restarts the pods.
//
//   - Level: error
//   - Fix: Sort what comes from a map.
//   - Real bug: https://github.com/stacklok/toolhive/issues/5063
//
// An actor's first answer to another's write is exempt.
type KeepsOrder struct{ Run }

// Name is "keeps-order".
func (KeepsOrder) Name() string { return "keeps-order" }

// For implements [Check].
func (KeepsOrder) For(in Input) []Check { return []Check{KeepsOrder{in.Run}} }

// Check implements [Check].
func (k KeepsOrder) Check(_ context.Context, h *history.History) (*Violation, error) {
	read, by := k.reader(h), authors(h)
	// last has each template, and asked counts the writes of others to which it has yet to answer.
	last, asked := map[string]held{}, map[string]int{}
	for _, e := range h.Events {
		if e.Call != nil && e.Call.Commits && k.Actors.Of(e.Call.Client) == "" {
			for key := range last {
				asked[key]++
			}
		}
		if e.Change == nil || !strings.Contains(e.Change.Key, ".apps/") {
			continue
		}
		key := e.Change.Key
		item, shown := read(*e.Change)
		before, existed := last[key]
		if last[key] = (held{item, e}); e.Change.Deleted || !shown || templateOf(item.Identity) == "" {
			delete(last, key)
			continue
		}
		op, seen := by[version{key, e.Change.Revision}]
		changes := slices.DeleteFunc(state.Changes(before.Item, item), func(d state.Difference) bool { return !strings.HasPrefix(d.Path, templateOf(item.Identity)) })
		switch {
		case !existed || !seen || !k.Actors.IsWork(*op.Call) || len(changes) == 0:
		case asked[key] > 0:
			asked[key]--
		case slices.Equal(fieldsBelow(before.Item, "spec.template."), fieldsBelow(item, "spec.template.")):
			return &Violation{
				Summary:  fmt.Sprintf("%s of %s gets another order, and so its pods restart, although no step asks for that.", changes[0].Path, item.Identity),
				Evidence: withFaults(h.Events[:e.Seq], cite(before.event, "the order is %.200s", changes[0].Want), cite(e, "it is %.200s", changes[0].Got)),
				Damage:   item.Kind + " " + changes[0].Path,
			}, nil
		}
	}
	return nil, nil
}

func fieldsBelow(item state.Item, prefix string) []state.Field {
	return slices.DeleteFunc(slices.Clone(item.Fields), func(f state.Field) bool { return !strings.HasPrefix(f.Path, prefix) })
}
