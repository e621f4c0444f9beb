package invariants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

type matchesReference struct{ state.MatchesReference }

func (m matchesReference) Check(_ context.Context, h *history.History) (*Violation, error) {
	return compareSettled(m.Comparison, h, m.Reference.StateDiff)
}

type noExtraChurn struct{ state.NoExtraChurn }

func (n noExtraChurn) Check(_ context.Context, h *history.History) (*Violation, error) {
	return compareSettled(n.Comparison, h, n.Reference.ChurnDiff)
}

func compareSettled(c state.Comparison, h *history.History, diff func(int, state.View) []state.Difference) (*Violation, error) {
	if len(c.Settled) == 0 || len(c.Settled) > len(c.Reference.Steps) {
		return nil, errors.New("the settled steps do not fit the reference")
	}
	run, from := state.NewRun(c.Setting), 0
	for i, settled := range c.Settled {
		if settled.Events == 0 && i > 0 {
			continue
		}
		if settled.Events <= 0 || settled.Events < from || settled.Events > len(h.Events) || len(c.Reference.Steps[i]) == 0 {
			return nil, fmt.Errorf("step %d is not within the history and the reference", settled.Step)
		}
		for _, e := range h.Events[from:settled.Events] {
			if e.Change != nil {
				run.Apply(*e.Change)
			}
		}
		from = settled.Events
		if differences := diff(i, run.View(c.Reference.Masks)); len(differences) > 0 {
			return explainDifferences(c, h.Events[:from], run, settled, differences), nil
		}
	}
	return nil, nil
}

// explainDifferences cites, for each, the last change to the item. For an item
// that never came, it cites the last event.
func explainDifferences(c state.Comparison, events []*history.Event, run *state.Run, settled state.Settled, differences []state.Difference) *Violation {
	const most = 8
	summary := fmt.Sprintf("%s, compared with a run without faults, %s", settled, differences[0])
	if len(differences) > 1 {
		summary += fmt.Sprintf(", and %d more", len(differences)-1)
	}
	evidence := firedFaults(events)
	for _, d := range differences[:min(len(differences), most)] {
		keys, about := run.KeysOf(d.Identity, c.Reference.Masks), events[len(events)-1]
		for _, e := range events {
			if e.Change != nil && e.Change.Store == d.Store && slices.Contains(keys, e.Change.Key) {
				about = e
			}
		}
		evidence = append(evidence, cite(about, "%s", d))
	}
	return violation(summary+".", evidence...)
}

func firedFaults(events []*history.Event) []Evidence {
	var evidence []Evidence
	for _, e := range events {
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			evidence = append(evidence, cite(e, "fault: %s", events[e.Fault.Plan].Fault.Text))
		}
	}
	return evidence
}

// KeepsRunning holds if no replica of the operator ends by itself. One that held
// a Lease, and was then paused or cut off, may: that is how a leader steps down.
type KeepsRunning struct {
	// Prefix starts the name of each replica.
	Prefix string `json:"prefix"`
}

// Name is "keeps-running".
func (KeepsRunning) Name() string { return "keeps-running" }

// Check implements [Invariant].
func (k KeepsRunning) Check(_ context.Context, h *history.History) (*Violation, error) {
	led, deposed := map[string]bool{}, map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Return != nil && e.Return.Committed && h.Events[e.Return.Call].Call.Kind == "leases.coordination.k8s.io":
			led[h.Events[e.Return.Call].Call.Client] = true
		case e.Fault != nil && e.Fault.Phase == history.Fired:
			fault := h.Events[e.Fault.Plan].Fault
			for _, part := range fault.Parts {
				deposed[part] = deposed[part] || led[part] && (fault.Kind == "pause" || fault.Kind == "partition")
			}
		case e.Process == nil || !strings.HasPrefix(e.Process.Name, k.Prefix):
		case e.Process.State == history.Started:
			led[e.Process.Name], deposed[e.Process.Name] = false, false
		case e.Process.State == history.Exited && !deposed[e.Process.Name]:
			evidence := append(firedFaults(h.Events[:e.Seq]), cite(e, "its last output:\n%s", e.Process.Log))
			return violation(fmt.Sprintf("%s exited by itself, with status %d.", e.Process.Name, e.Process.Status), evidence...), nil
		}
	}
	return nil, nil
}
