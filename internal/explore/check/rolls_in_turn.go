package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// RollsInTurn holds if a step that restarts real pods never has more of them down at once than without a fault.
//
//   - Level: error
//   - Fix: Before each restart, read live that every member is healthy.
type RollsInTurn struct {
	Run
	// Most has that number for each round, or 0 for one that is no rolling change.
	Most []int `json:"most"`
	// Struck names the pods that a fault has taken down, and that do not count.
	Struck []string `json:"struck,omitempty"`
}

// Name is "rolls-in-turn".
func (RollsInTurn) Name() string { return "rolls-in-turn" }

// For implements [Check].
func (RollsInTurn) For(in Input) []Check {
	if in.RealPods == nil {
		return nil
	}
	r := RollsInTurn{in.Run, make([]int, len(in.RealPods.Usual)), in.RealPods.Struck}
	for i, usual := range in.RealPods.Usual {
		if usual != nil {
			r.Most[i] = usual.TakenDown
		}
	}
	return only(slices.ContainsFunc(r.Most, func(most int) bool { return most > 0 }), r)
}

// Check implements [Check].
func (r RollsInTurn) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := r.fits(h); err != nil {
		return nil, err
	}
	for i := 1; i < min(len(r.Settled), len(r.Most)); i++ {
		// Of two steps that overlap, the other may ask for pods to go.
		round := r.Settled[i]
		if r.Most[i] == 0 || round.Events <= round.Began || r.Settled[i-1].Events == 0 {
			continue
		}
		down := mostTakenDown(h.Events[:round.Events], round.Began, r.Struck)
		if len(down) <= r.Most[i] {
			continue
		}
		var evidence []Evidence
		for _, o := range down {
			evidence = append(evidence, cite(o.event, "%s is taken down", o))
		}
		return &Violation{
			Summary:  fmt.Sprintf("In step %d, %d pods are taken down at once, and at most %d without a fault.", round.Step, len(down), r.Most[i]),
			Evidence: withFaults(h.Events[:down[len(down)-1].event.Seq], evidence...), Damage: "too many",
		}, nil
	}
	return nil, nil
}

// mostTakenDown returns the deletions that were in force when most were, from a position on. One
// counts if its pod was Ready, and until a new pod has turned Ready.
func mostTakenDown(events []*history.Event, from int, spared []string) (most []object) {
	var down []object
	// isUp has each pod that has been Ready, by its UID.
	isUp := map[string]bool{}
	for _, e := range events {
		if e.Change == nil || e.Change.Store != history.Kubernetes {
			continue
		}
		o := object{model.ObjectOf(e.Change.Record), e}
		wasUp, hasServed := isUp[o.Metadata.UID]
		switch isGoing := e.Change.Deleted || o.Metadata.DeletionTimestamp != ""; {
		case !isGoing && o.serves():
			if isUp[o.Metadata.UID] = true; !hasServed && len(down) > 0 {
				down = down[1:]
			}
		case wasUp:
			if isUp[o.Metadata.UID] = false; isGoing && e.Seq >= from && !slices.Contains(spared, o.Metadata.Name) {
				down = append(slices.Clip(down), o)
			}
		}
		if len(down) > len(most) {
			most = down
		}
	}
	return most
}
