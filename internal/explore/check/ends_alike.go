package check

import (
	"context"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// EndsAlike holds if odd metadata, a restore or admission leaves as many items, and as many Ready, as the plain case. Names and other
// values may differ.
//
//   - Level: warning
//   - Fix: Shorten and hash long names, or decline the object in its status.
//   - Real bug: https://github.com/redpanda-data/redpanda/issues/1011
type EndsAlike struct {
	Comparison
	// Round is the first to be judged.
	Round int `json:"round"`
}

// Name is "ends-alike".
func (EndsAlike) Name() string { return "ends-alike" }

// For implements [Check].
func (e EndsAlike) For(in Input) []Check {
	comparison, applies := in.comparison(e)
	return only(applies, EndsAlike{comparison, in.Oracle.Round})
}

// Check implements [Check].
func (e EndsAlike) Check(_ context.Context, h *history.History) (*Violation, error) {
	found, err := e.first(h, func(round int, view state.View) []state.Difference {
		if round < e.Round {
			return nil
		}
		return nearest(e.Reference.Steps[round], func(want state.View) []state.Difference { return lacking(want, view) })
	})
	return found.violation("the plain case").warning("No status says why. An owner may have chosen not to support that."), err
}

// nearest returns the fewest differences from any of the right states.
func nearest(views []state.View, diff func(want state.View) []state.Difference) (fewest []state.Difference) {
	for i, want := range views {
		if differences := diff(want); i == 0 || len(differences) < len(fewest) {
			fewest = differences
		}
	}
	return fewest
}

func lacking(want, got state.View) []state.Difference {
	declines := func(item state.Item) bool { return refusalOf(item) != "" }
	if len(identitiesOf(got, declines)) > len(identitiesOf(want, declines)) {
		return nil
	}
	fewer := func(fits func(state.Item) bool) []state.Difference {
		wanted, found := identitiesOf(want, fits), identitiesOf(got, fits)
		return slices.DeleteFunc(unequalCounts(wanted, found), func(d state.Difference) bool {
			return d.Damage != state.Missing || countOfKind(found, d.Identity) > countOfKind(wanted, d.Identity)
		})
	}
	if missing := fewer(func(state.Item) bool { return true }); len(missing) > 0 {
		return missing
	}
	unready := fewer(saysReady)
	for i, d := range unready {
		unready[i] = state.Difference{Identity: d.Identity, Damage: state.Changed, Path: "status", Want: "Ready", Got: "not Ready"}
	}
	return unready
}

func identitiesOf(view state.View, fits func(state.Item) bool) (ids []state.Identity) {
	for _, item := range view.Items {
		if fits(item) {
			ids = append(ids, item.Identity)
		}
	}
	return ids
}

func countOfKind(ids []state.Identity, like state.Identity) (count int) {
	for _, id := range ids {
		if id.Store == like.Store && id.Group == like.Group && id.Kind == like.Kind {
			count++
		}
	}
	return count
}

func saysReady(item state.Item) bool {
	return slices.ContainsFunc(item.Fields, func(f state.Field) bool {
		word := strings.Trim(f.Value, `"`)
		if match := conditionStatus.FindStringSubmatch(f.Path); match != nil && word == "True" {
			word = match[2]
		} else if f.Path != "status.phase" && f.Path != "status.state" {
			return false
		}
		return slices.Contains(readiness, strings.ToLower(word))
	})
}
