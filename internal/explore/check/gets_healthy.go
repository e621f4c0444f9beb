package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// GetsHealthy holds if real pods end each step as healthy as without a fault. With no fault, pods that have been healthy must be so
// again, and take writes again.
//
//   - Level: error
//   - Fix: Take the members from the database's own list on every pass.
type GetsHealthy struct {
	Run
	// Usual is nil for a run without a fault.
	Usual []*Usual `json:"usual,omitempty"`
	// Struck names the pods that a fault has struck. No write is to blame for one of those that stays down.
	Struck []string `json:"struck,omitempty"`
}

// Name is "gets-healthy".
func (GetsHealthy) Name() string { return "gets-healthy" }

// For implements [Check].
func (GetsHealthy) For(in Input) []Check {
	if in.RealPods == nil {
		return nil
	}
	return only(in.RealPods.IsOwn || in.RealPods.Usual != nil, GetsHealthy{in.Run, in.RealPods.Usual, in.RealPods.Struck})
}

// Check implements [Check].
func (g GetsHealthy) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := g.fits(h); err != nil {
		return nil, err
	}
	wasHealthy := false
	for i, settled := range g.Settled {
		if settled.Events == 0 {
			continue
		}
		var v *Violation
		events := h.Events[:settled.Events]
		now := HealthAfter(events)
		switch {
		case i < len(g.Usual) && g.Usual[i] != nil:
			v = now.shortfall(g.Usual[i])
		case g.Usual != nil || !wasHealthy:
		case len(now.unready) > 0:
			v = now.unreadyPod()
		case now.hasLostWrites():
			v = now.failedWrite()
		}
		if v != nil {
			v.Summary = fmt.Sprintf("%s, the pods do not get healthy again: %s.", settled, v.Summary)
			if !slices.ContainsFunc(now.unready, func(o object) bool { return slices.Contains(g.Struck, o.Metadata.Name) }) {
				v.Evidence = append(v.Evidence, g.lastMove(h, Stretch{settled.Began, settled.Events})...)
			}
			v.Evidence = withFaults(events, slices.Insert(v.Evidence, 0, cite(h.Events[settled.Began], "the step begins"))...)
			return v, nil
		}
		// The pods of the manifests say nothing of whether the operator's can run here.
		wasHealthy = wasHealthy || i > 0 && len(now.unready) == 0 && len(now.serving) > len(HealthAfter(h.Events[:g.Settled[0].Events]).serving)
	}
	return nil, nil
}

// lastMove cites the actors' last write in a stretch that is no status, if there is one.
func (r Run) lastMove(h *history.History, within Stretch) (evidence []Evidence) {
	for op := range h.Operations() {
		if within.holds(op.Began.Seq) && r.Actors.IsWork(*op.Call) && traffic.Changed(*op.Result) && op.Subresource != "status" {
			evidence = []Evidence{cite(op.Began, "the last write of %s", traffic.Title(r.Actors.Of(op.Client)))}
		}
	}
	return evidence
}
