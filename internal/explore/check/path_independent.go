package check

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// PathIndependent holds if a spec that was reached by edits gives the state that
// it gives when it is applied fresh.
type PathIndependent struct{ Comparison }

// Name is "path-independent".
func (PathIndependent) Name() string { return "path-independent" }

// For implements [Check].
func (p PathIndependent) For(in Input) []Check {
	comparison, applies := in.comparison(p)
	return only(applies, PathIndependent{comparison})
}

// Check implements [Check].
func (p PathIndependent) Check(_ context.Context, h *history.History) (*Violation, error) {
	read := state.Replay(p.Setting, h.Events).Reader(p.Reference.Masks)
	edited, madeByOthers := map[state.Identity]bool{}, map[state.Identity]bool{}
	by := authors(h)
	for e := range h.Changes(history.Kubernetes, "") {
		item, _ := read(*e.Change)
		op, seen := by[version{e.Change.Key, e.Change.Revision}]
		if _, known := madeByOthers[item.Identity]; !known {
			madeByOthers[item.Identity] = !seen
		}
		edited[item.Identity] = edited[item.Identity] || seen && isUser(op)
	}
	found, err := p.first(h, func(round int, view state.View) []state.Difference {
		differences := p.Reference.StateDiff(round, view)
		if slices.ContainsFunc(differences, func(d state.Difference) bool { return edited[d.Identity] && isNoLongerTheSameRequest(d, view) }) &&
			(round < len(p.Reference.Steps)-1 || !p.endsWhereItBegan()) {
			return nil
		}
		// Kubernetes keeps the claims of a StatefulSet's former pods.
		return slices.DeleteFunc(differences, func(d state.Difference) bool {
			return d.Damage == state.Extra && d.Kind == "PersistentVolumeClaim" && d.Group == "" && madeByOthers[d.Identity]
		})
	})
	return found.violation("the same spec applied fresh").warning("An owner may have chosen a field that only counts at creation, or something that is retained."), err
}

// endsWhereItBegan reports whether the last step undoes the one before it. What
// was good before must be accepted again.
func (p PathIndependent) endsWhereItBegan() bool {
	steps := p.Reference.Steps
	return len(steps) > 3 && len(steps[len(steps)-3]) > 0 && len(p.Reference.StateDiff(len(steps)-1, steps[len(steps)-3][0])) == 0
}

var refusal = regexp.MustCompile(`(?i)error|fail|invalid|unsupported|not supported|reject|denied|immutable|cannot|can't|not allowed|forbidden|degraded|stalled`)

// isNoLongerTheSameRequest spots, in a difference of one of the user's objects, an
// edit that the operator declines in its status, or a spec that a webhook has
// completed from earlier values.
func isNoLongerTheSameRequest(d state.Difference, view state.View) bool {
	if !strings.HasPrefix(d.Path, "status") {
		return strings.HasPrefix(d.Path, "spec")
	}
	isFalse := strings.HasSuffix(d.Path, ".status") && d.Got == `"False"`
	if d.Got == "nothing" || isFalse {
		return isFalse && d.Want == `"True"` && !refusal.MatchString(d.Path)
	}
	if condition, _, isCondition := strings.Cut(d.Path, "]."); isCondition && refusal.MatchString(condition) {
		// "Degraded" declines nothing while it is false.
		return slices.ContainsFunc(view.Items, func(item state.Item) bool {
			return item.Identity == d.Identity && item.Value(condition+"].status") == `"True"`
		})
	}
	return refusal.MatchString(d.Got) || refusal.MatchString(d.Path)
}
