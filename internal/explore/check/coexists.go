package check

import (
	"context"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Coexists holds if a second instance gets all that it gets alone, and takes nothing from the first.
//
//   - Level: warning
//   - Fix: Put the name and namespace into children's names, or decline the instance in its status.
//   - Real bug: https://github.com/Kuadrant/authorino-operator/issues/348
//
// Both may share an item, as long as that names each wherever it would alone. An instance whose status is not what it is alone has said
// that something is different, which is how a singleton passes.
type Coexists struct {
	// Comparison has the first instance alone before Round, and the second alone from there on.
	Comparison
	Round int `json:"round"`
	// Marks are the words by which a value names the first, and the second.
	Marks [2]string `json:"marks"`
}

// Name is "coexists".
func (Coexists) Name() string { return "coexists" }

// For implements [Check].
func (c Coexists) For(in Input) []Check {
	comparison, applies := in.comparison(c)
	if !applies || in.Oracle.Round < 1 {
		return nil
	}
	comparison.Reference.Steps[in.Oracle.Round-1] = in.Reference.Steps[in.Oracle.Round-1]
	return []Check{Coexists{comparison, in.Oracle.Round, in.Oracle.Marks}}
}

// Check implements [Check].
func (c Coexists) Check(_ context.Context, h *history.History) (*Violation, error) {
	found, err := c.first(h, func(round int, view state.View) []state.Difference {
		if round < max(c.Round, 1) {
			return nil
		}
		ofSecond := c.denied(round, view, c.Marks[1])
		if round > c.Round { // The first is gone.
			return ofSecond
		}
		return append(c.denied(round-1, view, c.Marks[0]), ofSecond...)
	})
	return found.violation("each instance alone").warning("No status says why. An owner may have chosen to serve only one."), err
}

// denied returns what the instance with the mark has in a round of the reference, and lacks in the view.
func (c Coexists) denied(round int, view state.View, mark string) []state.Difference {
	differences := c.Reference.StateDiff(round, view)
	saysSo := slices.ContainsFunc(differences, func(d state.Difference) bool {
		return isCustomGroup(d.Group) && d.IsInStatus() && d.Got != "nothing" && (conditionStatus.MatchString(d.Path) || slices.Contains(tellingFields, d.Path) || refusal.MatchString(d.Got))
	})
	if saysSo {
		return nil
	}
	return slices.DeleteFunc(differences, func(d state.Difference) bool {
		isTaken := d.IsOfField() && !d.IsInStatus() && mentions([]byte(d.Want), mark) && !mentions([]byte(d.Got), mark)
		return d.Damage != state.Missing && !isTaken
	})
}

var tellingFields = []string{"status.phase", "status.state", "status.reason", "status.message"}
