package check

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Upgrade is when a new release took over from the previous one.
type Upgrade struct {
	// Began is a position at which neither release was running.
	Began int `json:"began"`
	// Round is the index of the settled step that ends it.
	Round int `json:"round"`
}

var errUpgradeOutside = errors.New("the upgrade is not within the history")

// MatchesFreshInstall holds if, from an upgrade on, the stores hold what they hold if the new release takes all the steps.
//
//   - Level: error
//   - Fix: Bring existing children up to date, and remove those that you have renamed.
//   - Real bug: https://github.com/opendatahub-io/opendatahub-operator/issues/746
//
// Two traces of the previous release are only warnings: a label or annotation that is no longer set, and the fields of a pod or Job
// that it made.
type MatchesFreshInstall struct {
	Comparison
	Upgrade Upgrade `json:"upgrade"`
}

// Name is "matches-fresh-install".
func (MatchesFreshInstall) Name() string { return "matches-fresh-install" }

// For implements [Check].
func (m MatchesFreshInstall) For(in Input) []Check {
	comparison, applies := in.comparison(m)
	if !applies || in.Upgrade == nil {
		return nil
	}
	return []Check{MatchesFreshInstall{comparison, *in.Upgrade}}
}

// Check implements [Check].
func (m MatchesFreshInstall) Check(_ context.Context, h *history.History) (*Violation, error) {
	if m.Upgrade.Began < 0 || m.Upgrade.Began > len(h.Events) {
		return nil, errUpgradeOutside
	}
	const fresh = "a fresh install of the new release"
	isLeftover := m.leftovers(h)
	found, err := m.first(h, func(round int, view state.View) []state.Difference {
		return slices.DeleteFunc(m.Reference.StateDiff(round, view), isLeftover)
	})
	if found != nil || err != nil {
		return found.violation(fresh), err
	}
	found, err = m.first(h, m.Reference.StateDiff)
	return found.violation(fresh).warning("An owner may have chosen to leave alone what the previous release made."), err
}

var (
	labelOrAnnotation = regexp.MustCompile(`(^|\.)metadata\.(labels|annotations)[.\[]`)
	// madeOnce has the kinds that are not edited but replaced, which an upgrade does well to avoid.
	madeOnce = []kind{{"", "Pod"}, {"batch", "Job"}}
)

// kind is one of Kubernetes' own.
type kind struct{ group, name string }

// leftovers spots the harmless traces of the previous release: a label that is no
// longer set, and the fields of a pod or Job that it made.
func (m MatchesFreshInstall) leftovers(h *history.History) func(state.Difference) bool {
	read, old := state.Replay(m.Setting, h.Events).Reader(m.Reference.Masks), map[state.Identity]bool{}
	for _, o := range objectsAfter(h.Events[:m.Upgrade.Began]) {
		item, _ := read(*o.event.Change)
		old[item.Identity] = true
	}
	return func(d state.Difference) bool {
		return old[d.Identity] && d.Damage == state.Changed &&
			(slices.Contains(madeOnce, kind{d.Group, d.Kind}) || d.Want == "nothing" && labelOrAnnotation.MatchString(d.Path))
	}
}
