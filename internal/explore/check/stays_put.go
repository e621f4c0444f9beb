package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// StaysPut holds if no program changes a field and changes it back within one step. Status and metadata may come and go.
//
//   - Level: warning
//   - Fix: Work out the whole object, and write it once.
type StaysPut struct{ Run }

// Name is "stays-put".
func (StaysPut) Name() string { return "stays-put" }

// For implements [Check].
func (StaysPut) For(in Input) []Check { return []Check{StaysPut{in.Run}} }

// Check implements [Check].
func (s StaysPut) Check(_ context.Context, h *history.History) (*Violation, error) {
	type field struct{ uid, path string }
	type departure struct {
		from  string
		event *history.Event
	}
	read, by := s.reader(h), authors(h)
	last, left, caughtUp := map[string]state.Item{}, map[field]departure{}, map[field]int{}
	for _, e := range h.Events {
		// Whatever others do may give cause to go back.
		if e.Call != nil && e.Call.Commits && s.Actors.Of(e.Call.Client) == "" || e.Note != nil && e.Note.Kind == history.Step {
			clear(left)
			clear(caughtUp)
		}
		if e.Change == nil || e.Change.Store != history.Kubernetes {
			continue
		}
		uid := model.ObjectOf(e.Change.Record).Metadata.UID
		item, shown := read(*e.Change)
		before, existed := last[uid]
		last[uid] = item
		if op, seen := by[version{e.Change.Key, e.Change.Revision}]; !shown || !existed || !seen || !s.Actors.IsWork(*op.Call) {
			continue
		}
		for _, d := range state.Changes(before, item) {
			earlier, hasLeft := left[field{uid, d.Path}]
			switch {
			case strings.HasPrefix(d.Path, "status") || strings.HasPrefix(d.Path, "metadata"):
			case caughtUp[field{uid, d.Path}] < s.stepsOwed(e.Seq): // Each of those may ask for one change.
				caughtUp[field{uid, d.Path}]++
			case !hasLeft:
				left[field{uid, d.Path}] = departure{d.Want, e}
			case earlier.from == d.Got:
				return (&Violation{
					Summary:  fmt.Sprintf("%s of %s is changed, and changed back, within one step.", d.Path, item.Identity),
					Evidence: withFaults(h.Events[:e.Seq], cite(earlier.event, "it stops being %.200s", d.Got), cite(e, "it is that again, after %.200s", d.Want)),
					Damage:   item.Kind + " " + d.Path,
				}).warning("An owner may have chosen that detour."), nil
			}
		}
	}
	return nil, nil
}

// stepsOwed counts the steps that a fault ran into that of a position.
func (s StaysPut) stepsOwed(position int) (owed int) {
	for round := s.roundAt(position); round > 1 && s.Settled[round-1].Events == 0; round-- {
		owed++
	}
	return owed
}
