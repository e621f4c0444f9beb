package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// Recovers holds if the programs watch again after the last fault, and serve one more step, the probe.
//
//   - Level: error
//   - Fix: List again when a watch ends.
//   - Real bug: https://github.com/projectcalico/kube-controllers/issues/54
type Recovers struct {
	Actors     traffic.Actors    `json:"actors"`
	Recoveries []settle.Recovery `json:"recoveries,omitempty"`
	Probe      *Probe            `json:"probe,omitempty"`
}

// Probe is one more step, which every run without a fault served.
type Probe struct {
	Text  string `json:"text"`
	Began int    `json:"began"`
	// Writes tells that an actor wrote something in answer to it.
	Writes bool `json:"writes,omitempty"`
}

// Name is "recovers".
func (Recovers) Name() string { return "recovers" }

// For implements [Check].
func (Recovers) For(in Input) []Check {
	return only(in.Reference != nil && (len(in.Recoveries) > 0 || in.Probe != nil), &Recovers{in.Actors, in.Recoveries, in.Probe})
}

// Check implements [Check].
func (r Recovers) Check(_ context.Context, h *history.History) (*Violation, error) {
	end := h.Events[len(h.Events)-1]
	for _, recovery := range r.Recoveries {
		missing := slices.Clone(recovery.Watches)
		for op := range h.Operations() {
			if op.Verb == "watch" && op.Began.Seq >= recovery.Since {
				missing = slices.DeleteFunc(missing, func(w traffic.Watch) bool { return w == r.Actors.WatchOf(*op.Call) })
			}
		}
		if len(missing) > 0 {
			return &Violation{
				Summary:  fmt.Sprintf("After the fault, %s does not watch %s.", traffic.Title(recovery.Actor), cmp.Or(missing[0].Kind, missing[0].Store)),
				Evidence: withFaults(h.Events, cite(end, "the watch that it opens without a fault is still missing")),
				Damage:   recovery.Actor + " watches",
			}, nil
		}
	}
	if r.Probe == nil {
		return nil, nil
	}
	served, wrote := r.Probe.Outcome(h, r.Actors)
	if served && (wrote || !r.Probe.Writes) {
		return nil, nil
	}
	return &Violation{
		Summary:  fmt.Sprintf("After the fault the state is right, but a further step (%s) is not served.", r.Probe.Text),
		Evidence: withFaults(h.Events, cite(end, "without a fault, that step has had its answer by now")),
		Damage:   "serves",
	}, nil
}

// Outcome reports whether the probe's step succeeded, and whether an actor has written since it began.
func (p Probe) Outcome(h *history.History, actors traffic.Actors) (served, wrote bool) {
	last, found := lastAttempt(h, Stretch{p.Began, len(h.Events)})
	for op := range h.Operations() {
		wrote = wrote || op.Began.Seq >= p.Began && actors.IsWork(*op.Call) && traffic.Changed(*op.Result)
	}
	return found && last.Result.Outcome == history.OK, wrote
}
