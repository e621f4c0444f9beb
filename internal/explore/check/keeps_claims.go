package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// KeepsClaims holds if no program deletes a claim that is made again in the same step, or although the user has asked for nothing.
//
//   - Level: error
//   - Fix: Delete a claim only when its member goes for good.
type KeepsClaims struct {
	Run
	// Disrupted, unless it is 0, is the position at which a pod was struck after the last step.
	Disrupted int `json:"disrupted,omitempty"`
	// Drifts tells that another client's write comes after the last step.
	Drifts bool `json:"drifts,omitempty"`
}

const claims = "persistentvolumeclaims"

// Name is "keeps-claims".
func (KeepsClaims) Name() string { return "keeps-claims" }

// For implements [Check].
func (KeepsClaims) For(in Input) []Check {
	return []Check{KeepsClaims{in.Run, in.Disrupted, in.Oracle.Check == RepairsDrift{}.Name()}}
}

// Check implements [Check].
func (k KeepsClaims) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := k.fits(h); err != nil {
		return nil, err
	}
	if from := k.unasked(h); from > 0 {
		if v := k.deletion(h, Stretch{from, len(h.Events)}, func(object, []object) bool { return true }); v != nil {
			v.Summary += ", although no step asks for that."
			return v, nil
		}
	}
	isBack := func(claim object, after []object) bool {
		return slices.ContainsFunc(after, func(o object) bool { return o.event.Change.Key == claim.event.Change.Key && !o.is(claim) })
	}
	for i := 1; i < len(k.Settled); i++ {
		// Of two steps that overlap, one may give the claim up and the next ask for it.
		round := Stretch{k.Settled[i].Began, k.Settled[i].Events}
		if round.To == 0 || k.Settled[i-1].Events == 0 || userDeletes(h, round) {
			continue
		}
		if v := k.deletion(h, round, isBack); v != nil {
			v.Summary += " and made again, so what it held is lost."
			return v, nil
		}
	}
	return nil, nil
}

// unasked returns the position from which the actors answer a fault alone, or 0.
func (k KeepsClaims) unasked(h *history.History) int {
	if !k.Drifts {
		return min(k.Disrupted, len(h.Events))
	}
	return max(0, slices.IndexFunc(h.Events, func(e *history.Event) bool {
		return e.Call != nil && e.Call.Commits && e.Call.Client == traffic.OtherWriter
	}))
}

func userDeletes(h *history.History, within Stretch) bool {
	return slices.ContainsFunc(h.Events[within.From:max(within.From, within.To)], func(e *history.Event) bool {
		return e.Call != nil && e.Call.Client == traffic.User && strings.HasPrefix(e.Call.Verb, "delete")
	})
}

// deletion finds an actor's delete, within the stretch, of a claim from before it that is wanted.
func (k KeepsClaims) deletion(h *history.History, within Stretch, isWanted func(claim object, after []object) bool) *Violation {
	for op := range h.Operations() {
		if op.Kind != claims || !strings.HasPrefix(op.Verb, "delete") || !within.holds(op.Began.Seq) || !op.Result.Committed || !k.Actors.IsWork(*op.Call) {
			continue
		}
		after := objectsAfter(h.Events[:within.To])
		for _, claim := range objectsAfter(h.Events[:within.From]) {
			key := claim.event.Change.Key
			isHit := op.Store == history.Kubernetes && (key == op.Key || op.Prefix && strings.HasPrefix(key, op.Key))
			stays := slices.ContainsFunc(after, func(o object) bool { return o.is(claim) && o.Metadata.DeletionTimestamp == "" })
			if isHit && !stays && claim.Metadata.DeletionTimestamp == "" && isWanted(claim, after) {
				item, shown := k.reader(h)(*claim.event.Change)
				if !shown {
					continue
				}
				return &Violation{
					Summary:  fmt.Sprintf("%s is deleted", item.Identity),
					Evidence: withFaults(h.Events[:op.Began.Seq], cite(claim.event, "the claim is there"), cite(op.Began, "%s deletes it", op.Client)),
					Damage:   "deleted",
				}
			}
		}
	}
	return nil
}
