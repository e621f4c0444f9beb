package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// SharesFields holds if what a rightful writer sets in a spec is still so when all has settled.
//
//   - Level: warning
//   - Fix: Write only the fields that you own.
//   - Real bug: https://github.com/VictoriaMetrics/operator/issues/1215
type SharesFields struct {
	Run
	// Round is that of the writer's patch.
	Round int `json:"round"`
}

// Name is "shares-fields".
func (SharesFields) Name() string { return "shares-fields" }

// For implements [Check].
func (s SharesFields) For(in Input) []Check {
	return only(in.Oracle.Check == s.Name() && in.Oracle.Round < len(in.Settled), SharesFields{in.Run, in.Oracle.Round})
}

// Check implements [Check].
func (s SharesFields) Check(_ context.Context, h *history.History) (*Violation, error) {
	round, err := s.stretchOf(h, s.Round)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(h.Events[round.From:round.To], func(e *history.Event) bool {
		return e.Call != nil && e.Call.Verb == "patch" && isUser(h.Operation(e.Seq))
	})
	if at < 0 {
		return nil, nil
	}
	read, patch := s.reader(h), h.Events[round.From+at]
	var last state.Item
	var made []state.Difference
	var undone *Violation
	for _, e := range h.Events[:round.To] {
		if e.Change == nil || e.Change.Store != history.Kubernetes || e.Change.Key != patch.Call.Key || e.Change.Deleted {
			continue
		}
		now, _ := read(*e.Change)
		if e.Seq > patch.Seq && len(made) == 0 {
			made = slices.DeleteFunc(state.Changes(last, now), func(d state.Difference) bool { return !strings.HasPrefix(d.Path, "spec") })
		}
		last = now
		if lost := slices.IndexFunc(made, func(d state.Difference) bool { return now.Value(d.Path) != d.Got }); lost < 0 {
			undone = nil
		} else if undone == nil {
			undone = &Violation{
				Summary:  fmt.Sprintf("Another writer sets %s of %s, and that is undone.", made[lost].Path, now.Identity),
				Evidence: []Evidence{cite(patch, "it is set"), cite(e, "it is undone")}, Damage: now.Kind + " " + made[lost].Path,
			}
		}
	}
	return undone.warning("An owner may have chosen to keep all of it to itself."), nil
}
