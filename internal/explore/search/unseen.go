package search

import (
	"context"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/invariants"
)

const endsAsMerged = "it ends as if its two steps had been one, which is right too"

// excuseUnseenSpec takes back a difference that only tells how many specs the
// operator has seen, such as a revision number. No operator has to see them all.
func (w *workload) excuseUnseenSpec(ctx context.Context, e *triage.Entry, base *baseline.Baseline) {
	isOtherDamage := func(v invariants.Violation) bool {
		return v.Invariant != check.MatchesReference{}.Name() && v.Invariant != check.NoExtraChurn{}.Name()
	}
	if e.Verdict != invariants.Violated || e.DiffersAt < 0 || slices.ContainsFunc(e.Violations, isOtherDamage) {
		return
	}
	at := slices.IndexFunc(e.Plan.Faults, func(f plan.Fault) bool { return f.Through == f.Step+1 })
	if at >= 0 && w.endsAsMerged(ctx, e, base, e.Plan.Faults[at].Step) {
		endAnew(ctx, e, history.End{Skipped: endsAsMerged})
	}
}

func (w *workload) endsAsMerged(ctx context.Context, e *triage.Entry, base *baseline.Baseline, first int) bool {
	steps := e.Steps[:plan.Rounds(e.Steps)[e.DiffersAt].Last()]
	merged, creates, ok := plan.Merged(steps, first)
	if !ok {
		return false
	}
	deletes := steps[first].Delete != nil
	if deletes && !creates && base.Traces[plan.RoundOf(base.Rounds, first+1)].Finalized { // A finalizer gets to see the edit.
		return false
	}
	of := func(steps []plan.Step) *baseline.Baseline {
		if len(steps) == 0 {
			return w.base.Through(0)
		}
		return w.baselineOf(ctx, plan.Plan{Workload: e.Workload, Steps: steps, Partial: true}, false).Baseline
	}
	ended := state.Replay(e.Run.Setting, e.Run.History.Events[:e.Run.Settled[e.DiffersAt].Events])
	differences := base.Through(e.DiffersAt).DifferencesAtEnd(ended)
	if other := of(merged); len(differences) == 0 || other == nil || len(other.DifferencesAtEnd(ended)) > 0 {
		return false
	} else if creates || deletes {
		return true
	}
	// A flaw may show for one large edit too. So only what depends on the path without a fault may differ.
	steps, ok = plan.Fresh(steps)
	if !ok || of(steps) == nil {
		return false
	}
	byPath := base.Through(e.DiffersAt).DifferencesAtEnd(of(steps).End())
	return !slices.ContainsFunc(differences, func(d state.Difference) bool {
		return !slices.ContainsFunc(byPath, func(other state.Difference) bool {
			return d.Store == other.Store && d.Kind == other.Kind && d.Path == other.Path && d.Damage == other.Damage
		})
	})
}
