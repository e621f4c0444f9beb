package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// KeepsRestored holds if the programs keep each claim and password that a restore brings back. Another generated value is a warning.
//
//   - Level: error
//   - Fix: Adopt a child that exists.
//   - Real bug: https://github.com/clastix/kamaji/issues/270
type KeepsRestored struct {
	Run
	Generated []Generated `json:"generated,omitempty"`
	// Round is the restore's.
	Round int `json:"round"`
}

// Name is "keeps-restored".
func (KeepsRestored) Name() string { return "keeps-restored" }

// For implements [Check].
func (KeepsRestored) For(in Input) []Check {
	return only(in.Oracle.Restores && in.Oracle.Round < len(in.Settled), KeepsRestored{in.Run, in.Generated, in.Oracle.Round})
}

// Check implements [Check].
func (k KeepsRestored) Check(_ context.Context, h *history.History) (*Violation, error) {
	round, err := k.stretchOf(h, k.Round)
	if err != nil {
		return nil, err
	}
	read, by, left := k.reader(h), authors(h), map[string]*history.Event{}
	for _, o := range objectsAfter(h.Events[:round.From]) {
		left[o.event.Change.Key] = o.event
	}
	for _, e := range h.Events[round.From:round.To] {
		if e.Change == nil || e.Change.Store != history.Kubernetes {
			continue
		}
		key := e.Change.Key
		op, seen := by[version{key, e.Change.Revision}]
		switch {
		case e.Change.Deleted && !k.isDeletedByActor(h, key, Stretch{round.From, e.Seq}):
			delete(left, key)
		case seen && isUser(op):
			left[key] = e
		case left[key] != nil:
			if v := k.loss(read, left[key], e); v != nil {
				return v, nil
			}
		}
	}
	return nil, nil
}

func (k KeepsRestored) isDeletedByActor(h *history.History, key string, within Stretch) bool {
	return slices.ContainsFunc(h.Events[within.From:within.To], func(e *history.Event) bool {
		return e.Call != nil && e.Call.Key == key && strings.HasPrefix(e.Call.Verb, "delete") && k.Actors.IsWork(*e.Call)
	})
}

// loss returns nil unless a change takes away what an earlier version held.
func (k KeepsRestored) loss(read state.Reader, restored, change *history.Event) *Violation {
	before, shown := read(*restored.Change)
	evidence := []Evidence{cite(restored, "the restore leaves it"), cite(change, "it is lost")}
	switch {
	case !shown:
		return nil
	case change.Change.Deleted && isClaim(before.Identity):
		return &Violation{Summary: fmt.Sprintf("After a restore, %s is deleted.", before.Identity), Evidence: evidence, Damage: "claim"}
	case change.Change.Deleted: // What takes its place is judged.
		return nil
	}
	after, _ := read(*change.Change)
	for _, field := range k.Generated {
		if was := before.Value(field.Path); field.Identity != before.Identity || !strings.HasPrefix(field.Path, "data") || was == "" || was == after.Value(field.Path) {
			continue
		}
		v := &Violation{
			Summary:  fmt.Sprintf("After a restore, the generated %s of %s is replaced.", field.Path, field.Identity),
			Evidence: evidence, Damage: field.Kind + " " + field.Path,
		}
		if password.MatchString(field.Path) {
			return v
		}
		return v.warning("An owner may have chosen to renew it.")
	}
	return nil
}
