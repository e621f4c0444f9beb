package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// Comparison is a reference, with its masks, and the moments of a history that
// must agree with it.
type Comparison struct {
	Setting   state.Setting   `json:"setting"`
	Reference state.Reference `json:"reference"`
	// Settled[i] is compared with the reference's state i.
	Settled []state.Settled `json:"settled"`
}

// comparison reports false unless the named check is the run's oracle.
func (in Input) comparison(oracle Check) (Comparison, bool) {
	if in.Reference == nil || len(in.Settled) == 0 || in.Oracle.Name() != oracle.Name() {
		return Comparison{}, false
	}
	reference := *in.Reference
	reference.Steps = slices.Clone(reference.Steps)
	clear(reference.Steps[:min(in.ComparedFrom, len(reference.Steps))])
	return Comparison{in.Setting, reference, in.Settled}, true
}

// mismatch is the first moment at which a run differs.
type mismatch struct {
	state.Settled
	differences []state.Difference
	// events lead up to the moment.
	events []*history.Event
	run    *state.Run
	masks  state.Masks
}

// first returns nil if diff finds nothing at any moment.
func (c Comparison) first(h *history.History, diff func(round int, view state.View) []state.Difference) (*mismatch, error) {
	if len(c.Settled) == 0 || len(c.Settled) > len(c.Reference.Steps) {
		return nil, errors.New("the settled steps do not fit the reference")
	}
	run, from := state.NewRun(c.Setting), 0
	for i, settled := range c.Settled {
		if settled.Events == 0 && i > 0 {
			continue
		}
		if settled.Events <= 0 || settled.Events < from || settled.Events > len(h.Events) {
			return nil, fmt.Errorf("step %d is not within the history", settled.Step)
		}
		for _, e := range h.Events[from:settled.Events] {
			if e.Change != nil {
				run.Apply(*e.Change)
			}
		}
		if from = settled.Events; len(c.Reference.Steps[i]) == 0 {
			continue
		}
		if differences := diff(i, run.View(c.Reference.Masks)); len(differences) > 0 {
			return &mismatch{settled, differences, h.Events[:from], run, c.Reference.Masks}, nil
		}
	}
	return nil, nil
}

// violation cites, for each difference, the last change to the item. For an item
// that never came, it cites the last event. It is nil if m is.
func (m *mismatch) violation(comparedWith string) *Violation {
	if m == nil {
		return nil
	}
	const most = 8
	summary := fmt.Sprintf("%s, compared with %s, %s", m.Settled, comparedWith, m.differences[0])
	if len(m.differences) > 1 {
		summary += fmt.Sprintf(", and %d more", len(m.differences)-1)
	}
	evidence := withFaults(m.events)
	for _, d := range m.differences[:min(len(m.differences), most)] {
		keys, about := m.run.KeysOf(d.Identity, m.masks), m.events[len(m.events)-1]
		for _, e := range m.events {
			if e.Change != nil && e.Change.Store == d.Store && slices.Contains(keys, e.Change.Key) {
				about = e
			}
		}
		evidence = append(evidence, cite(about, "%s", d))
	}
	return &Violation{Summary: summary + ".", Evidence: evidence, Damage: state.Signature(m.differences), Differences: m.differences, At: m.Settled}
}

// warning makes a violation, if there is one, a warning that says why.
func (v *Violation) warning(why string) *Violation {
	if v != nil {
		v.Summary, v.Warning = v.Summary+" "+why, true
	}
	return v
}
